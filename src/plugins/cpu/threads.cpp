#include "plugins/cpu/threads.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <stdexcept>
#include <thread>

namespace ovl::cpu {

std::int64_t workers_for(const ovl_context& context, std::int64_t bytes) {
  // With less than this to read and write, a thread's share ends before the thread would have
  // woken.
  constexpr std::int64_t kLeastBytesPerWorker = std::int64_t{128} * 1024;
  const std::int64_t useful = std::min(bytes / kLeastBytesPerWorker, kMostWorkers);
  const std::int64_t asked =
      context.max_threads == 0 ? useful : std::min<std::int64_t>(context.max_threads, useful);
  if (asked <= 1) {
    return 1;
  }
  if (context.parallel_for == nullptr) {
    return std::min<std::int64_t>(asked, tbb::this_task_arena::max_concurrency());
  }
  static const std::int64_t cores = std::max(1U, std::thread::hardware_concurrency());
  return context.max_threads == 0 ? std::min(cores, asked) : asked;
}

void run_workers(const ovl_context& context, std::int64_t workers, ovl_task task, void* state) {
  const auto count = static_cast<std::size_t>(workers);
  if (context.parallel_for != nullptr) {
    if (context.parallel_for(context.parallel_for_state, count, task, state) != OVL_OK) {
      throw std::runtime_error("the stream's parallel_for failed.");
    }
    return;
  }
  // The caller may itself be a oneTBB task. While it waits here it must not start the engine's
  // other tasks, and cancelling those must not leave this copy half done.
  tbb::this_task_arena::isolate([&] {
    tbb::task_group_context group(tbb::task_group_context::isolated);
    tbb::parallel_for(
        std::size_t{0}, count, [=](std::size_t worker) { task(state, worker); },
        tbb::static_partitioner(), group);
  });
}

WorkQueue::WorkQueue(std::int64_t count, std::int64_t workers, bool divisible) : workers_(workers) {
  // Small enough that workers end together, large enough that dealing costs nothing.
  constexpr std::int64_t kRangesPerShare = 32;
  grain_ = divisible ? std::max<std::int64_t>(1, count / (workers * kRangesPerShare)) : count;
  for (std::int64_t worker = 0; worker < workers; ++worker) {
    Share& share = shares_[static_cast<std::size_t>(worker)];
    share.next.store(count * worker / workers, std::memory_order_relaxed);
    share.end = count * (worker + 1) / workers;
  }
}

bool WorkQueue::is_empty() const {
  return std::all_of(shares_.begin(), shares_.begin() + workers_, [](const Share& share) {
    return share.next.load(std::memory_order_relaxed) >= share.end;
  });
}

}  // namespace ovl::cpu
