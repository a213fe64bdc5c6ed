#pragma once

// Replaces the system calls by which a save changes a disk.

#include <cstddef>

namespace ovl::test::disk {

enum class Trouble { full, killed };

/// Strikes at the n-th later call. A write is cut short first, and a full disk stays full.
void fail_call(std::size_t n, Trouble trouble);
/// Returns whether any failed.
bool stop_failing();

}  // namespace ovl::test::disk
