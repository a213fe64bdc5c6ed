// What the movers share: cache lines, and elements by width. Included once for each Highway target.

#if defined(OVL_CPU_LINES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OVL_CPU_LINES_INL
#undef OVL_CPU_LINES_INL
#else
#define OVL_CPU_LINES_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "plugins/cpu/kernels/kernels.hpp"

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr std::int64_t kVectorBytes = HWY_MAX_BYTES;

template <class T>
inline constexpr std::int64_t kWidth = sizeof(T);

template <class T>
HWY_INLINE T* as(std::byte* address) {
  return reinterpret_cast<T*>(address);
}
template <class T>
HWY_INLINE const T* as(const std::byte* address) {
  return reinterpret_cast<const T*>(address);
}

/// For a loop that is at `index` of a long run of T, and takes `count` elements a turn.
template <class T>
HWY_INLINE void prefetch_run(const std::byte* run, std::int64_t index, std::int64_t count) {
  // About what arrives from memory in the time that one line takes to come.
  constexpr std::int64_t kAheadBytes = 4096;
  for (std::int64_t at = 0; at < count * kWidth<T>; at += kLineBytes) {
    prefetch(run, index * kWidth<T> + at + kAheadBytes);
  }
}

/// A streaming store needs `to` on a line boundary.
template <bool kStreaming>
HWY_INLINE void copy_line(std::byte* to, const std::byte* from) {
  const hn::ScalableTag<std::uint8_t> d;
  for (std::int64_t at = 0; at < kLineBytes; at += kVectorBytes) {
    const auto bytes = hn::LoadU(d, as<std::uint8_t>(from + at));
    if constexpr (kStreaming) {
      hn::Stream(bytes, d, as<std::uint8_t>(to + at));
    } else {
      hn::StoreU(bytes, d, as<std::uint8_t>(to + at));
    }
  }
}

/// Copies part of a line, and touches nothing beyond it. Ordinary stores must stay off the lines
/// that are streamed, or those are read from memory after all.
HWY_INLINE void copy_part(std::byte* to, const std::byte* from, std::int64_t bytes) {
  if (bytes > 0) {
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
  }
}

inline constexpr std::int64_t kUnrolledBytes = 4 * kVectorBytes;

// Up to here a row ends before aligning it has paid.
inline constexpr std::int64_t kShortRowBytes = 512;

/// For a line or more.
HWY_INLINE void copy_short_row(std::byte* to, const std::byte* from, std::int64_t bytes) {
  for (std::int64_t at = 0; at < bytes; at += kLineBytes) {
    const std::int64_t start = std::min(at, bytes - kLineBytes);
    copy_line<false>(to + start, from + start);
  }
}

/// The first and last lines overlap the aligned ones between them.
HWY_INLINE void copy_row(std::byte* to, const std::byte* from, std::int64_t bytes) {
  const hn::ScalableTag<std::uint8_t> d;
  std::int64_t at = bytes_to_next_line(to);
  if (at != 0) {
    copy_line<false>(to, from);
  }
  // Loading before storing keeps a load from waiting on a store whose address is 4 KiB away.
  for (; at + kUnrolledBytes <= bytes; at += kUnrolledBytes) {
    std::array<hn::Vec<decltype(d)>, 4> vectors;
    for (std::size_t k = 0; k < vectors.size(); ++k) {
      vectors[k] = hn::LoadU(d, as<std::uint8_t>(from + at) + k * kVectorBytes);
    }
    for (std::size_t k = 0; k < vectors.size(); ++k) {
      hn::Store(vectors[k], d, as<std::uint8_t>(to + at) + k * kVectorBytes);
    }
  }
  for (; at < bytes; at += kLineBytes) {
    const std::int64_t start = std::min(at, bytes - kLineBytes);
    copy_line<false>(to + start, from + start);
  }
}

/// Returns `visitor(T{})` for the unsigned integer T of that width, or null if there is none.
template <class Visitor>
auto visit_width(std::int64_t width, Visitor visitor) {
  return width == 1   ? visitor(std::uint8_t{})
         : width == 2 ? visitor(std::uint16_t{})
         : width == 4 ? visitor(std::uint32_t{})
         : width == 8 ? visitor(std::uint64_t{})
                      : nullptr;
}

}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
