#include "plugins/cpu/threads.hpp"

#include <oneapi/tbb/task_arena.h>

#include <stdexcept>
#include <thread>

#include "core/per_thread.hpp"

namespace ovl::cpu {
namespace {

std::int64_t threads_in_the_arena() {
  // If oneTBB runs out of memory as it starts, any later call to it may wait for ever.
  static const bool has_started = [] {
    try {
      return tbb::this_task_arena::max_concurrency() > 0;
    } catch (const std::exception&) {
      return false;
    }
  }();
  return has_started ? tbb::this_task_arena::max_concurrency() : 1;
}

}  // namespace

std::int64_t workers_for(const ovl_context& context, std::int64_t bytes) {
  const bool is_engines = context.parallel_for != nullptr;
  // Every further helper adds to the time that the caller takes to hand out the work.
  constexpr std::int64_t kFewWorkers = 4;
  const std::int64_t useful =
      std::min(std::max(bytes / kLargeShareBytes,
                        is_engines ? 0 : std::min(bytes / kLeastBytesPerWorker, kFewWorkers)),
               kMostWorkers);
  const std::int64_t asked =
      context.max_threads == 0 ? useful : std::min<std::int64_t>(context.max_threads, useful);
  if (asked <= 1) {
    return 1;
  }
  if (!is_engines) {
    return std::min(asked, threads_in_the_arena());
  }
  static const std::int64_t cores = std::max(1U, std::thread::hardware_concurrency());
  return context.max_threads == 0 ? std::min(cores, asked) : asked;
}

void run_workers(const ovl_context& context, std::int64_t workers, std::int64_t bytes_each,
                 ovl_task task, void* state) {
  if (context.parallel_for != nullptr) {
    if (context.parallel_for(context.parallel_for_state, static_cast<std::size_t>(workers), task,
                             state) != OVL_OK) {
      throw std::runtime_error("the stream's parallel_for failed.");
    }
  } else if (const Crew::Lease* const crew = detail::PerThread<Crew::Lease>::get()) {
    (*crew)->run(workers, bytes_each, task, state);
  } else {
    for (std::size_t worker = 0; worker < static_cast<std::size_t>(workers); ++worker) {
      task(state, worker);
    }
  }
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
