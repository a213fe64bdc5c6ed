#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "openvino_like/plugin.h"

namespace ovl::cpu {

inline constexpr std::int64_t kMostWorkers = 64;

/// How many threads a context allows, from 1 to kMostWorkers.
std::int64_t thread_limit(const ovl_context& context);

/// Runs `task(state, worker)` for each worker, on the engine's threads if the context has them and
/// on oneTBB's if not. Throws if the engine's parallel-for fails.
void run_workers(const ovl_context& context, std::int64_t workers, ovl_task task, void* state);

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

}  // namespace ovl::cpu
