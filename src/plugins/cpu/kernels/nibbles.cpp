// Movers between packed values and a byte for each.

// clang-format off
#include "plugins/cpu/kernels/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/kernels/nibbles.cpp"
#include <hwy/foreach_target.h>
#include "plugins/cpu/kernels/lines-inl.hpp"
// clang-format on

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {
namespace {

using Bytes = hn::ScalableTag<std::uint8_t>;

/// Calls `visit(d, at)` for vectors that cover `count` bytes and may overlap. False if too few.
template <class Visit>
HWY_INLINE bool in_vectors(std::int64_t count, const Visit& visit) {
  const auto cover = [&](auto d) HWY_ATTR {
    constexpr auto kBytes = static_cast<std::int64_t>(hn::MaxLanes(decltype(d)()));
    for (std::int64_t at = 0; at < count; at += kBytes) {
      visit(d, std::min(at, count - kBytes));
    }
  };
  if (count >= kVectorBytes / 2) {
    cover(hn::Half<Bytes>());
  } else if (count >= 8) {
    cover(hn::FixedTag<std::uint8_t, 8>());
  }
  return count >= 8;
}

HWY_INLINE void unpack_run(std::byte* to, const std::byte* from, std::int64_t step,
                           std::int64_t count) {
  std::int64_t done = 0;
  const auto one_by_one = [&](std::int64_t end) {
    for (; done < end; ++done) {
      to[done] = std::byte{numeric::load_nibble(from + done * step)};
    }
  };
  if (step == 0) {
    std::memset(to, numeric::load_nibble(from), static_cast<std::size_t>(count));
    return;
  }
  if (step == 1) {
    one_by_one(numeric::is_high(from) ? 1 : 0);
    const std::uint8_t* bytes = numeric::byte_of(from + done);
    const std::int64_t pairs = (count - done) / 2;
    const bool moved =
        in_vectors(pairs, [bytes, out = to + done](auto d, std::int64_t at) HWY_ATTR {
          const hn::Rebind<std::uint16_t, decltype(d)> d16;
          const auto wide = hn::PromoteTo(d16, hn::LoadU(d, bytes + at));
          const auto spread = hn::And(hn::Or(wide, hn::ShiftLeft<4>(wide)), hn::Set(d16, 0x0F0F));
          const hn::Repartition<std::uint8_t, decltype(d16)> d8;
          hn::StoreU(hn::BitCast(d8, spread), d8, as<std::uint8_t>(out + 2 * at));
        });
    done += moved ? 2 * pairs : 0;
  }
  one_by_one(count);
}

HWY_INLINE void pack_run(std::byte* to, std::int64_t step, const std::byte* from,
                         std::int64_t count) {
  const auto value = [&](std::int64_t index) { return static_cast<std::uint8_t>(from[index]); };
  std::int64_t done = 0;
  if (step == 1) {
    if (numeric::is_high(to)) {
      numeric::store_nibble(to, value(done++));
    }
    std::uint8_t* bytes = numeric::byte_of(to + done);
    const std::int64_t pairs = (count - done) / 2;
    const bool moved =
        in_vectors(pairs, [bytes, in = from + done](auto d, std::int64_t at) HWY_ATTR {
          const hn::Rebind<std::int16_t, decltype(d)> d16;
          const hn::Repartition<std::uint8_t, decltype(d16)> d8;
          const auto both = hn::And(hn::BitCast(d16, hn::LoadU(d8, as<std::uint8_t>(in + 2 * at))),
                                    hn::Set(d16, 0x0F0F));
          hn::StoreU(
              hn::DemoteTo(d, hn::And(hn::Or(both, hn::ShiftRight<4>(both)), hn::Set(d16, 0xFF))),
              d, bytes + at);
        });
    for (std::int64_t pair = 0; !moved && pair < pairs; ++pair) {
      bytes[pair] = static_cast<std::uint8_t>((value(done + 2 * pair) & 15) |
                                              value(done + 2 * pair + 1) << 4);
    }
    done += 2 * pairs;
  }
  for (; done < count; ++done) {
    numeric::store_nibble(to + done * step, value(done));
  }
}

/// Rows that follow each other on both sides are one.
Move with_rows_joined(Move move) {
  if (move.to.row == move.cols * move.to.col && move.from.row == move.cols * move.from.col) {
    move.cols *= std::exchange(move.rows, 1);
  }
  return move;
}

void unpack(const Move& given, std::byte* to, const std::byte* from) {
  const Move move = with_rows_joined(given);
  for (std::int64_t row = 0; row < move.rows; ++row) {
    unpack_run(to + row * move.to.row, from + row * move.from.row, move.from.col, move.cols);
  }
}

void pack(const Move& given, std::byte* to, const std::byte* from) {
  const Move move = with_rows_joined(given);
  for (std::int64_t row = 0; row < move.rows; ++row) {
    pack_run(to + row * move.to.row, move.to.col, from + row * move.from.row, move.cols);
  }
}

NibbleKernels kernels() { return {unpack, pack}; }

}  // namespace
}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace ovl::cpu {

NibbleKernels nibble_kernels(InstructionSet isa) {
  return OVL_CALL_FOR(isa, kernels, NibbleKernels);
}

}  // namespace ovl::cpu
#endif
