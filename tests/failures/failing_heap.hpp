#pragma once

// Replaces malloc for the whole process, libzip and the C++ library included. Under a sanitiser,
// which needs malloc for itself, it replaces only operator new.

#include <cstddef>
#include <cstdint>

namespace ovl::test::heap {

/// Makes the n-th later allocation fail, and with `and_later` all after it too.
void fail_allocation(std::size_t n, bool and_later);
/// Returns whether any failed.
bool stop_failing();

/// Always 0 under a sanitiser, which looks for leaks itself.
std::int64_t live_blocks();

/// While one lives, this thread's allocations and releases neither fail nor count.
struct Spared {
  Spared();
  Spared(const Spared&) = delete;
  Spared& operator=(const Spared&) = delete;
  ~Spared();
};

}  // namespace ovl::test::heap
