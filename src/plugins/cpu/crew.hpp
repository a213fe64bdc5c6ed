#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <chrono>
#include <cstdint>

#include "openvino_like/plugin.h"

namespace ovl::cpu {

inline constexpr std::int64_t kMostWorkers = 64;

/// The oneTBB workers that help one calling thread. Each stays a moment after its task, since the
/// next then reaches it in a fraction of the time that it would take through oneTBB's scheduler.
/// The caller never waits for a helper to come, and runs no other task of oneTBB's meanwhile.
class Crew {
 public:
  /// A crew is never destroyed, since a helper may come at any later time. Once its thread has
  /// ended, it serves another.
  class Lease {
   public:
    Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { crew_->is_leased_ = false; }

    Crew* operator->() const { return crew_; }

   private:
    Crew* crew_;
  };

  /// Runs `task(state, number)` once for each number below `workers`: on a helper if one takes it
  /// before the caller has run those before it. Each reads and writes about `bytes_each`.
  void run(std::int64_t workers, std::int64_t bytes_each, ovl_task task, void* state);

 private:
  class Seat;

  /// If this task, with those that came right before it, is worth waking a thread for.
  void summon_if_worthwhile(std::bitset<kMostWorkers> empty, std::int64_t bytes_each);

  std::atomic<bool> is_leased_{true};
  /// In the list of all crews.
  Crew* next_ = nullptr;
  std::array<Seat*, kMostWorkers> seats_{};
  std::chrono::steady_clock::time_point last_unhelped_;
  std::int64_t unhelped_bytes_ = 0;
};

}  // namespace ovl::cpu
