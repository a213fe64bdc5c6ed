#pragma once

#include <chrono>
#include <thread>

namespace ovl::detail {

/// Waits until `is_done()`, which another thread is about to bring about, and will not announce.
template <class Test>
void spin_until(const Test& is_done) {
  for (unsigned turn = 0; !is_done(); ++turn) {
    // Yielding alone would never let a thread of lower priority run.
    if (turn > 12000) {
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    } else if (turn > 10000) {
      std::this_thread::yield();
    }
  }
}

}  // namespace ovl::detail
