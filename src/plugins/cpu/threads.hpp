#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <stdexcept>

#include "core/float_mode.hpp"
#include "plugins/cpu/crew.hpp"

namespace ovl::cpu {

/// With less than this to read and write, even a thread that is waiting for it comes too late.
inline constexpr std::int64_t kLeastBytesPerWorker = std::int64_t{64} * 1024;

constexpr bool is_for_one_thread(std::int64_t bytes) { return bytes < 2 * kLeastBytesPerWorker; }

/// As kLeastBytesPerWorker, for a thread that a scheduler must find.
inline constexpr std::int64_t kLargeShareBytes = std::int64_t{128} * 1024;

/// How many threads should share work that reads and writes `bytes`: from 1 to kMostWorkers, and no
/// more than the context allows.
std::int64_t workers_for(const ovl_context& context, std::int64_t bytes);

/// Runs `task(state, worker)` for each worker, on the engine's threads if the context has them and
/// on oneTBB's if not. Throws if the engine's parallel-for fails.
void run_workers(const ovl_context& context, std::int64_t workers, std::int64_t bytes_each,
                 ovl_task task, void* state);

/// Deals out the numbers [0, count) in short ranges. Each worker starts on a share of its own,
/// which keeps its data in its own cache from call to call, and then helps those that woke late.
class WorkQueue {
 public:
  /// Unless `divisible`, a share goes whole to the first worker that comes to it.
  WorkQueue(std::int64_t count, std::int64_t workers, bool divisible);

  /// Calls `visit(begin, end)` until nothing is left.
  template <class Visit>
  void drain(std::int64_t worker, Visit&& visit) {
    for (std::int64_t turn = 0; turn < workers_; ++turn) {
      Share& share = shares_[static_cast<std::size_t>((worker + turn) % workers_)];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const std::int64_t begin = share.next.fetch_add(grain_, std::memory_order_relaxed);
        if (begin < share.end) {
          visit(begin, std::min(begin + grain_, share.end));
        }
      }
    }
  }

  /// Whether every number has been dealt.
  bool is_empty() const;

 private:
  struct alignas(64) Share {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };

  std::int64_t workers_;
  std::int64_t grain_;
  std::array<Share, kMostWorkers> shares_;
};

template <class Task>
void run_workers(const ovl_context& context, std::int64_t workers, std::int64_t bytes_each,
                 const Task& task) {
  // Apart from what the caller goes on to write.
  struct alignas(64) Shared {
    Task task;
  } shared{task};
  const ovl_task run = [](void* state, std::size_t worker) {
    const numeric::StandardFloatMode mode;
    static_cast<const Shared*>(state)->task(static_cast<std::int64_t>(worker));
  };
  run_workers(context, workers, bytes_each, run, &shared);
}

/// Has `workers` threads each call `work(drain)`, where `drain(visit)` calls `visit(begin, end)`
/// for that thread's ranges of [0, count). They read and write `bytes` in all.
template <class Work>
void share_among(const ovl_context& context, std::int64_t workers, std::int64_t count,
                 std::int64_t bytes, const Work& work) {
  workers = std::min(workers, count);
  // oneTBB may keep the mode in which it is first called, so only the work is in the standard one.
  if (workers <= 1) {
    const numeric::StandardFloatMode mode;
    work([&](const auto& visit) { visit(std::int64_t{0}, count); });
    return;
  }
  const std::int64_t bytes_each = bytes / workers;
  // Each cache line that the threads share adds to a short task, so such shares are fixed.
  if (bytes_each < 2 * kLargeShareBytes && context.parallel_for == nullptr) {
    run_workers(context, workers, bytes_each, [=](std::int64_t worker) {
      work([&](const auto& visit) {
        visit(count * worker / workers, count * (worker + 1) / workers);
      });
    });
    return;
  }
  // Helping with a smaller share costs more than it saves, as its lines move from cache to cache.
  constexpr std::int64_t kLeastBytesToShare = std::int64_t{8} << 20;
  WorkQueue queue(count, workers, bytes_each >= kLeastBytesToShare);
  run_workers(context, workers, bytes_each, [work, &queue](std::int64_t worker) {
    work([&](const auto& visit) { queue.drain(worker, visit); });
  });
  if (context.parallel_for != nullptr && !queue.is_empty()) {
    throw std::runtime_error("the stream's parallel_for returned without running its tasks.");
  }
}

/// Calls `visit(begin, end)` for ranges that cover [0, count), on as many threads as `bytes` merit.
template <class Visit>
void for_each_range(const ovl_context& context, std::int64_t count, std::int64_t bytes,
                    const Visit& visit) {
  share_among(context, workers_for(context, bytes), count, bytes,
              [&](const auto& drain) { drain(visit); });
}

}  // namespace ovl::cpu
