// Threads are started for each call. That costs little beside a file's pages, leaves nothing behind
// for a fork or an exit to trip on, and keeps waits for a disk off the threads that compute.

#include "io/tasks.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace ovl::io {
namespace {

std::size_t thread_count(const Stream& stream) {
  const std::size_t asked = stream.options().max_threads;
  // Beyond this, the page cache is the limit, and each thread only holds more memory.
  constexpr std::size_t kMostThreads = 16;
  return std::clamp<std::size_t>(asked != 0 ? asked : std::thread::hardware_concurrency(), 1,
                                 kMostThreads);
}

}  // namespace

void run_tasks(const Stream& stream, std::size_t count,
               const std::function<void(std::size_t)>& task) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr error;
  std::size_t failed = count;
  const auto work = [&](std::size_t /*worker*/) {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        task(index);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        error = index < failed ? std::current_exception() : error;
        failed = std::min(failed, index);
      }
    }
  };
  const std::size_t workers = count <= 1 ? 1 : std::min(count, thread_count(stream));
  if (workers > 1 && stream.options().parallel_for) {
    stream.options().parallel_for(workers, work);
  }
  {
    // With both policies, a task whose thread cannot start is deferred rather than an error.
    std::vector<std::future<void>> others;
    for (std::size_t worker = 1; worker < workers && !stream.options().parallel_for; ++worker) {
      others.push_back(std::async(std::launch::async | std::launch::deferred, work, worker));
    }
    work(0);
  }
  if (error) {
    std::rethrow_exception(error);
  }
}

}  // namespace ovl::io
