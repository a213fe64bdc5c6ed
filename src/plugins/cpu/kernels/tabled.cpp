// Movers that follow tables of offsets, and so serve any rank: whole pieces, and byte shuffles.

// clang-format off
#include "plugins/cpu/kernels/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/kernels/tabled.cpp"
#include <hwy/foreach_target.h>
#include "plugins/cpu/kernels/lines-inl.hpp"
// clang-format on

#include "core/short_copy.hpp"

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {
namespace {

void move_pieces(const TabledMove& move, std::byte* to, const std::byte* from,
                 const std::byte* /*source_end*/) {
  const auto run = [to, from, inner = move.inner, outer = move.outer](const auto& copy_piece)
                       HWY_ATTR {
                         for (const Offset corner : outer) {
                           std::byte* const to_corner = to + corner.to;
                           const std::byte* const from_corner = from + corner.from;
#pragma GCC unroll 2
                           for (const Offset piece : inner) {
                             copy_piece(to_corner + piece.to, from_corner + piece.from);
                           }
                         }
                       };
  const std::int64_t bytes = move.width;
  if (kVectorBytes < kLineBytes && bytes == kVectorBytes) {
    run([](std::byte* row, const std::byte* source) HWY_ATTR {
      const hn::ScalableTag<std::uint8_t> d;
      hn::StoreU(hn::LoadU(d, as<std::uint8_t>(source)), d, as<std::uint8_t>(row));
    });
  } else if (bytes > 0 && bytes < kLineBytes) {
    detail::with_piece_copier(bytes, run);
  } else if (bytes == kLineBytes) {
    run([](std::byte* row, const std::byte* source) HWY_ATTR { copy_line<false>(row, source); });
  } else if (bytes <= kShortRowBytes) {
    run([=](std::byte* row, const std::byte* source)
            HWY_ATTR { copy_short_row(row, source, bytes); });
  } else {
    run([=](std::byte* row, const std::byte* source) HWY_ATTR { copy_row(row, source, bytes); });
  }
}

/// With a length that is fixed, each loop is a few vector instructions.
template <class Lane, std::size_t kLanes>
bool cover(const Sources& sources, std::int32_t window_bytes, std::int64_t most, Shuffle& shuffle) {
  constexpr std::int32_t kLaneBytes = sizeof(Lane);
  constexpr std::int32_t kBytes = kLaneBytes * kLanes;
  const hn::CappedTag<std::int32_t, kLanes> d;
  using Lanes = hn::Vec<decltype(d)>;
  const auto for_each_vector = [&](const auto& visit) HWY_ATTR {
    for (std::size_t k = 0; k < kLanes; k += hn::Lanes(d)) {
      visit(k, hn::LoadU(d, &sources.offsets[k]));
    }
  };
  Lanes low = hn::Zero(d);
  Lanes high = hn::Zero(d);
  for_each_vector([&](std::size_t, Lanes offsets) HWY_ATTR {
    low = hn::Min(low, offsets);
    high = hn::Max(high, offsets);
  });
  const std::int32_t lowest = hn::GetLane(hn::MinOfLanes(d, low));
  const std::int32_t end = hn::GetLane(hn::MaxOfLanes(d, high)) + kLaneBytes;
  std::array<std::int32_t, kLanes> owners{};
  std::array<std::int32_t, kLanes> places{};
  std::int32_t count = 0;
  shuffle.windows.fill(lowest);
  for (std::int32_t start = lowest; start < end; ++count) {
    if (count == most) {
      return false;
    }
    const std::int32_t window = std::max(lowest, std::min(start, end - window_bytes));
    shuffle.windows[static_cast<std::size_t>(count)] = window;
    const std::int32_t loaded_at = count * window_bytes;
    Lanes next = hn::Set(d, end);
    // A later window takes over whatever is not below it.
    for_each_vector([&](std::size_t k, Lanes offsets) HWY_ATTR {
      const Lanes place = hn::Sub(offsets, hn::Set(d, window));
      const auto passed = hn::Lt(place, hn::Zero(d));
      hn::StoreU(hn::IfThenElse(passed, hn::LoadU(d, &places[k]),
                                hn::Add(place, hn::Set(d, loaded_at % kBytes))),
                 d, &places[k]);
      hn::StoreU(hn::IfThenElse(passed, hn::LoadU(d, &owners[k]), hn::Set(d, loaded_at / kBytes)),
                 d, &owners[k]);
      next = hn::IfThenElse(hn::Gt(place, hn::Set(d, window_bytes - kLaneBytes)),
                            hn::Min(next, offsets), next);
    });
    start = hn::GetLane(hn::MinOfLanes(d, next));
  }
  constexpr auto kOnes = static_cast<Lane>(0x0101010101010101);
  constexpr auto kRising = static_cast<Lane>(0x0706050403020100);
  for (std::size_t k = 0; k < kLanes; ++k) {
    numeric::store(&shuffle.owners[k * sizeof(Lane)],
                   static_cast<Lane>(static_cast<Lane>(owners[k]) * kOnes));
    numeric::store(&shuffle.picks[k * sizeof(Lane)],
                   static_cast<Lane>(static_cast<Lane>(places[k]) * kOnes + kRising));
  }
  shuffle.count = count;
  shuffle.bytes = static_cast<std::int64_t>(sources.count) * kLaneBytes;
  shuffle.span = end - lowest;
  return true;
}

bool make_shuffle(const Sources& sources, std::int64_t vector_bytes, std::int64_t window_bytes,
                  std::int64_t most, Shuffle& shuffle) {
  return visit_width(sources.width, [&]<class T>(T) {
    return vector_bytes == kShuffleBytes ? cover<T, kShuffleBytes / sizeof(T)>
                                         : cover<T, kLineBytes / sizeof(T)>;
  })(sources, static_cast<std::int32_t>(window_bytes), most, shuffle);
}

/// A store may spill past its own bytes onto those of the next, which comes later. The last of the
/// inner table has no next.
template <std::size_t kWindows>
void shuffle(const TabledMove& move, std::byte* to, const std::byte* from,
             const std::byte* source_end) {
  const hn::Full128<std::uint8_t> d;
  const Shuffle& given = move.shuffle;
  std::array<hn::Vec<decltype(d)>, kWindows> picks;
  std::array<std::int64_t, kWindows> windows;
  for (std::size_t k = 0; k < kWindows; ++k) {
    const auto owned =
        hn::Eq(hn::LoadU(d, given.owners.data()), hn::Set(d, static_cast<std::uint8_t>(k)));
    picks[k] = hn::IfThenElse(owned, hn::LoadU(d, given.picks.data()), hn::Set(d, 0x80));
    windows[k] = given.windows[k];
  }
  const std::int64_t bytes = given.bytes;
  const auto gather = [&](const std::byte* origin) HWY_ATTR {
    if (kWindows == 1 && source_end - (origin + windows[0]) < kShuffleBytes) [[unlikely]] {
      std::array<std::byte, kShuffleBytes> padded{};
      // No call here, which would keep the loop's state out of registers.
      for (std::int64_t at = 0; at < kShuffleBytes; ++at) {
        padded.data()[at] = origin[windows[0] + std::min(at, given.span - 1)];
      }
      return hn::TableLookupBytesOr0(hn::LoadU(d, as<std::uint8_t>(padded.data())), picks[0]);
    }
    auto result = hn::Zero(d);
#pragma GCC unroll 16
    for (std::size_t k = 0; k < kWindows; ++k) {
      const auto window = hn::LoadU(d, as<std::uint8_t>(origin + windows[k]));
      result = hn::Or(result, hn::TableLookupBytesOr0(window, picks[k]));
    }
    return result;
  };
  const std::span<const Offset> body =
      move.inner.first(move.inner.size() - (bytes < kShuffleBytes ? 1 : 0));
  const Offset last = move.inner.back();
  for (const Offset corner : move.outer) {
    std::byte* const to_corner = to + corner.to;
    const std::byte* const from_corner = from + corner.from;
#pragma GCC unroll 2
    for (const Offset piece : body) {
      hn::StoreU(gather(from_corner + piece.from), d, as<std::uint8_t>(to_corner + piece.to));
    }
    if (bytes < kShuffleBytes) {
      std::array<std::byte, kShuffleBytes> result;
      hn::StoreU(gather(from_corner + last.from), d, as<std::uint8_t>(result.data()));
      detail::TwoMoveCopier<8>{static_cast<std::size_t>(bytes - 8)}(to_corner + last.to,
                                                                    result.data());
    }
  }
}

TabledMover find_shuffle(std::size_t windows) {
  constexpr std::array<TabledMover, 8> kByCount{shuffle<1>, shuffle<2>, shuffle<3>, shuffle<4>,
                                                shuffle<5>, shuffle<6>, shuffle<8>, shuffle<8>};
  return windows <= 8 ? kByCount[windows - 1] : windows <= 12 ? shuffle<12> : shuffle<16>;
}

TabledKernels kernels() { return {move_pieces, make_shuffle, find_shuffle}; }

}  // namespace
}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace ovl::cpu {

TabledKernels tabled_kernels(InstructionSet isa) {
  return OVL_CALL_FOR(isa, kernels, TabledKernels);
}

}  // namespace ovl::cpu
#endif
