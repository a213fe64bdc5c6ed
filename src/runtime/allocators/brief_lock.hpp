#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace ovl::detail {

/// For sections of a few nanoseconds that are rarely contended. Nobody waits to be woken, so
/// unlocking is a plain store, where a mutex needs a second atomic exchange.
class BriefLock {
 public:
  bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }
  void lock() {
    if (!try_lock()) [[unlikely]] {
      wait_and_lock();
    }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  [[gnu::noinline]] void wait_and_lock() {
    for (unsigned turn = 0; held_.load(std::memory_order_relaxed) || !try_lock(); ++turn) {
      // Yielding alone would never let a holder of lower priority run.
      if (turn > 4200) {
        std::this_thread::sleep_for(std::chrono::microseconds(20));
      } else if (turn > 4000) {
        std::this_thread::yield();
      }
    }
  }

  std::atomic<bool> held_{false};
};

}  // namespace ovl::detail
