#pragma once

// What every allocator checks and reports about a request.

#include <bit>
#include <cstdint>

#include "core/error.hpp"
#include "openvino_like/allocators.hpp"

namespace ovl::detail {

inline void check_alignment(const char* call, std::size_t alignment) {
  if (!std::has_single_bit(alignment)) {
    fail(ErrorCode::invalid_argument, call, "alignment ", alignment, " is not a power of two.");
  }
}

/// `alignment` is a power of two.
constexpr std::size_t align_up(std::size_t value, std::size_t alignment) {
  return (value + alignment - 1) & ~(alignment - 1);
}

template <class... Cause>
[[noreturn]] void fail_out_of_memory(const char* call, std::size_t bytes,
                                     const AllocatorStats& stats, const Cause&... cause) {
  fail(ErrorCode::out_of_memory, call, "out of memory for ", bytes, " bytes, with ",
       stats.live_bytes, " live and ", stats.reserved_bytes, " reserved: ", cause...);
}

}  // namespace ovl::detail
