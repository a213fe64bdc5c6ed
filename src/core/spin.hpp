#pragma once

#include <chrono>
#include <thread>

namespace ovl::detail {

/// For a turn of a waiting loop: leaves the core to its other hardware thread for some nanoseconds.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Waits until `is_done()`, which another thread is about to bring about, and will not announce.
template <class Test>
void spin_until(const Test& is_done) {
  for (unsigned turn = 0; !is_done(); ++turn) {
    // Yielding alone would never let a thread of lower priority run.
    if (turn > 2500) {
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    } else if (turn > 500) {
      std::this_thread::yield();
    } else {
      relax();
    }
  }
}

}  // namespace ovl::detail
