#pragma once

#include <atomic>

#include "core/spin.hpp"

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
    spin_until([&] { return !held_.load(std::memory_order_relaxed) && try_lock(); });
  }

  std::atomic<bool> held_{false};
};

}  // namespace ovl::detail
