// How the CPU plugin hands tasks to its helpers, for ThreadSanitizer.

#include <array>
#include <iostream>
#include <stdexcept>
#include <thread>

#include "plugins/cpu/crew.hpp"

namespace {

struct Job {
  std::size_t throwing;
  std::array<int, 4> runs{};
};

void run_task(void* state, std::size_t number) {
  Job& job = *static_cast<Job*>(state);
  ++job.runs.at(number);
  if (number == 0) {
    // Gives the helpers time to come.
    std::this_thread::yield();
  }
  if (number == job.throwing) {
    throw std::domain_error("from a task");
  }
}

}  // namespace

int main() {
  for (std::size_t turn = 0; turn < 8000; ++turn) {
    const ovl::cpu::Crew::Lease crew;
    const std::size_t workers = 2 + turn % 3;
    Job job{turn % 50};
    bool threw = false;
    try {
      crew->run(static_cast<std::int64_t>(workers), 1 << 19, run_task, &job);
    } catch (const std::domain_error&) {
      threw = true;
    }
    for (std::size_t number = 0; number < job.runs.size(); ++number) {
      const int wanted = number < workers ? 1 : 0;
      if (threw != (job.throwing < workers) ||
          (threw ? job.runs[number] > wanted : job.runs[number] != wanted)) {
        std::cerr << "Task " << number << " ran " << job.runs[number] << " times in turn " << turn
                  << ".\n";
        return 1;
      }
    }
  }
}
