#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace ovl::detail {

/// Copies kBytes.
template <std::size_t kBytes>
struct ExactCopier {
  [[gnu::always_inline]] void operator()(std::byte* to, const std::byte* from) const {
    std::memcpy(to, from, kBytes);
  }
};

/// Copies between kBytes and twice that, as two moves that overlap.
template <std::size_t kBytes>
struct TwoMoveCopier {
  [[gnu::always_inline]] void operator()(std::byte* to, const std::byte* from) const {
    std::memcpy(to, from, kBytes);
    std::memcpy(to + second, from + second, kBytes);
  }
  std::size_t second;
};

struct LongCopier {
  [[gnu::always_inline]] void operator()(std::byte* to, const std::byte* from) const {
    std::memcpy(to, from, bytes);
  }
  std::size_t bytes;
};

/// Calls `loop` with a function object that copies `piece_bytes`. The size is looked at here, once,
/// so a loop over short pieces makes no call and takes no branch for each.
template <class Loop>
[[gnu::always_inline]] inline void with_piece_copier(std::int64_t piece_bytes, const Loop& loop) {
  const auto bytes = static_cast<std::size_t>(piece_bytes);
  // clang-format off
  if      (bytes == 1)   { loop(ExactCopier<1>{}); }
  else if (bytes == 2)   { loop(ExactCopier<2>{}); }
  else if (bytes == 3)   { loop(ExactCopier<3>{}); }
  else if (bytes == 4)   { loop(ExactCopier<4>{}); }
  else if (bytes < 8)    { loop(TwoMoveCopier<4>{bytes - 4}); }
  else if (bytes == 8)   { loop(ExactCopier<8>{}); }
  else if (bytes < 16)   { loop(TwoMoveCopier<8>{bytes - 8}); }
  else if (bytes == 16)  { loop(ExactCopier<16>{}); }
  else if (bytes <= 32)  { loop(TwoMoveCopier<16>{bytes - 16}); }
  else if (bytes <= 64)  { loop(TwoMoveCopier<32>{bytes - 32}); }
  else                   { loop(LongCopier{bytes}); }
  // clang-format on
}

}  // namespace ovl::detail
