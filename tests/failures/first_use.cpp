// What happens once in a process: loading the plugins, starting oneTBB and its workers, the first
// message. Each point of failure gets a new process of this program.

#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <iostream>
#include <string>

#include "failures/failing_heap.hpp"
#include "support/tensors.hpp"

namespace {

using namespace ovl;

enum Outcome { kSurvived, kWrong, kNeverStruck };

std::atomic<bool> refuses_threads{false};

bool transposes_rightly() {
  const Tensor source = test::counting({400, 500});
  const Tensor result = source.transpose().clone();
  return *result[499][398].data<int>() == 398 * 500 + 499;
}

bool uses_the_plugin() {
  // After the loader has failed, only this tries again.
  Core().get_device("CPU");
  const Stream stream(StreamOptions{});
  test::counting({64, 64}).transpose().clone({}, stream);
  return stream.last_backend() == Backend::plugin;
}

Outcome fail_at(const std::string& what, std::size_t n) {
  bool right = true;
  refuses_threads = what == "threads";
  test::heap::fail_allocation(refuses_threads ? SIZE_MAX / 2 : n, false);
  try {
    right = transposes_rightly();
  } catch (const std::bad_alloc&) {
    right = !refuses_threads;
  } catch (const Exception& error) {
    right = !refuses_threads && error.code() == ErrorCode::out_of_memory;
  }
  const bool struck = test::heap::stop_failing();
  refuses_threads = false;
  return !right || !transposes_rightly() || !uses_the_plugin() ? kWrong
         : struck                                              ? kSurvived
                                                               : kNeverStruck;
}

/// Returns how many points went wrong.
int fail_at_each_point(char* program, std::string what) {
  int wrong = 0;
  for (std::size_t n = 1;; ++n) {
    std::string number = std::to_string(n);
    const std::array<char*, 4> arguments{program, what.data(), number.data(), nullptr};
    pid_t child = 0;
    int status = 0;
    if (posix_spawn(&child, program, nullptr, nullptr, arguments.data(), environ) != 0 ||
        waitpid(child, &status, 0) != child) {
      return wrong + 1;
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == kNeverStruck) {
      std::cout << what << ": " << n << " runs\n";
      return wrong;
    }
    if (status != 0) {
      std::cout << what << " " << n << ": wait status " << status << std::endl;
      if (++wrong == 20 || what == "threads") {
        return wrong;
      }
    }
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
[[gnu::visibility("default")]] int pthread_create(pthread_t* thread, const pthread_attr_t* options,
                                                  void* (*run)(void*), void* argument) noexcept {
  const auto real = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  return refuses_threads ? EAGAIN : real(thread, options, run, argument);
}

int main(int argc, char** argv) try {
  if (argc == 3) {
    return fail_at(argv[1], std::stoul(argv[2]));
  }
  return fail_at_each_point(argv[0], "memory") + fail_at_each_point(argv[0], "threads") != 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return kWrong;
}
