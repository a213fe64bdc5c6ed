// Movers for pixels and samples of a few channels: to planes, from planes, and within the pixel.

// clang-format off
#include "plugins/cpu/kernels/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/kernels/interleave.cpp"
#include <hwy/foreach_target.h>
#include "plugins/cpu/kernels/lines-inl.hpp"
// clang-format on

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {
namespace {

template <class T>
constexpr std::int64_t kLanes = kVectorBytes / kWidth<T>;

template <class T, std::size_t kChannels>
using Channels = std::array<hn::Vec<hn::ScalableTag<T>>, kChannels>;

/// Rows are the first `move.rows` channels of pixels with kChannels, and columns are the pixels.
template <class T, std::size_t kChannels, bool kPrefetches = true>
HWY_INLINE void split_channels(const Move& move, std::byte* to, const std::byte* from) {
  const hn::ScalableTag<T> d;
  // The last pixel's unused channels may lie past the end of the buffer.
  const std::int64_t whole = move.cols - (move.rows < std::int64_t{kChannels} ? 1 : 0);
  if (whole < kLanes<T>) {
    move_elements(move, to, from);
    return;
  }
  for (std::int64_t next = 0; next < whole; next += kLanes<T>) {
    const std::int64_t col = std::min(next, whole - kLanes<T>);
    const T* pixels = as<T>(from + col * move.from.col);
    for (std::int64_t at = 0; kPrefetches && at < kVectorBytes * std::int64_t{kChannels};
         at += kLineBytes) {
      prefetch(from, col * move.from.col + at + move.ahead);
    }
    Channels<T, kChannels> v;
    if constexpr (kChannels == 2) {
      hn::LoadInterleaved2(d, pixels, v[0], v[1]);
    } else if constexpr (kChannels == 3) {
      hn::LoadInterleaved3(d, pixels, v[0], v[1], v[2]);
    } else {
      hn::LoadInterleaved4(d, pixels, v[0], v[1], v[2], v[3]);
    }
#pragma GCC unroll 4
    for (std::size_t k = 0; k < kChannels; ++k) {
      if (const auto row = static_cast<std::int64_t>(k); row < move.rows) {
        hn::StoreU(v[k], d, as<T>(to + row * move.to.row + col * kWidth<T>));
      }
    }
  }
  for (std::int64_t row = 0; whole < move.cols && row < move.rows; ++row) {
    std::memcpy(to + row * move.to.row + whole * kWidth<T>,
                from + row * kWidth<T> + whole * move.from.col, sizeof(T));
  }
}

template <class T, std::size_t kChannels>
void deinterleave(const Move& given, std::byte* to, const std::byte* from) {
  const Move move = given;
  split_channels<T, kChannels>(move, to, from);
}

/// Takes every kChannels-th element of each row.
template <class T, std::size_t kChannels>
void subsample(const Move& given, std::byte* to, const std::byte* from) {
  const Move one_row{given.width, 1,          given.cols,
                     given.to,    given.from, given.rows > 1 ? given.from.row : given.ahead};
  for (std::int64_t row = 0, rows = given.rows; row < rows; ++row) {
    split_channels<T, kChannels>(one_row, to + row * one_row.to.row, from + row * one_row.from.row);
  }
}

/// For a vector's worth of pixels or more.
template <class T, std::size_t kChannels>
HWY_INLINE void merge_channels(std::byte* to, const Planes planes, std::int64_t count) {
  const hn::ScalableTag<T> d;
  for (std::int64_t next = 0; next < count; next += kLanes<T>) {
    const std::int64_t pixel = std::min(next, count - kLanes<T>);
    Channels<T, kChannels> v;
#pragma GCC unroll 4
    for (std::size_t k = 0; k < kChannels; ++k) {
      v[k] = hn::LoadU(d, as<T>(planes[k] + pixel * kWidth<T>));
    }
    T* pixels = as<T>(to + pixel * kWidth<T> * std::int64_t{kChannels});
    if constexpr (kChannels == 2) {
      hn::StoreInterleaved2(v[0], v[1], d, pixels);
    } else if constexpr (kChannels == 3) {
      hn::StoreInterleaved3(v[0], v[1], v[2], d, pixels);
    } else {
      hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, pixels);
    }
  }
}

template <class T, std::size_t kChannels>
void merge(std::byte* to, const Planes& planes, std::int64_t count) {
  merge_channels<T, kChannels>(to, planes, count);
}

HWY_INLINE Planes planes_at(const std::byte* first, std::int64_t step, std::size_t count) {
  Planes planes{};
  for (std::size_t k = 0; k < count; ++k) {
    planes[k] = first + static_cast<std::int64_t>(k) * step;
  }
  return planes;
}

/// Columns are kChannels planes, and rows are the pixels that they merge into.
template <class T, std::size_t kChannels>
void interleave(const Move& move, std::byte* to, const std::byte* from) {
  if (move.rows < kLanes<T> || move.cols < std::int64_t{kChannels}) {
    move_elements(move, to, from);
    return;
  }
  merge<T, kChannels>(to, planes_at(from, move.from.col, kChannels), move.rows);
}

template <class T, std::size_t kChannels, bool kMerges>
void move_planes(const TabledMove& move, std::byte* to, const std::byte* from,
                 const std::byte* /*source_end*/) {
  const Move plane = move.plane;
  const std::span<const Offset> inner = move.inner;
  for (const Offset corner : move.outer) {
    for (const Offset place : inner) {
      std::byte* const to_plane = to + corner.to + place.to;
      const std::byte* const from_plane = from + corner.from + place.from;
      if constexpr (kMerges) {
        merge_channels<T, kChannels>(to_plane, planes_at(from_plane, plane.from.col, kChannels),
                                     plane.rows);
      } else {
        split_channels<T, kChannels, false>(plane, to_plane, from_plane);
      }
    }
  }
}

Merger find_merger(std::int64_t width, std::size_t channels) {
  return visit_width(width, [=]<class T>(T) -> Merger {
    return channels == 2 ? merge<T, 2> : channels == 3 ? merge<T, 3> : merge<T, 4>;
  });
}

/// How many rows one byte shuffle can move. They must fit its width on both sides.
std::int64_t rows_per_shuffle(const Move& move) {
  const std::int64_t footprint = (move.cols - 1) * std::abs(move.from.col) + move.width;
  if (footprint > kShuffleBytes || move.from.row == 0) {
    return 0;
  }
  return std::min(kShuffleBytes / move.to.row,
                  (kShuffleBytes - footprint) / std::abs(move.from.row) + 1);
}

/// Gathers short rows into a dense destination, in any order: BGR to RGB, RGBA to RGB, mirroring.
void shuffle_rows(const Move& given, std::byte* to, const std::byte* from) {
  const Move move = given;
  const hn::Full128<std::uint8_t> d;
  const std::int64_t group = move.to.row == move.cols * move.width ? rows_per_shuffle(move) : 0;
  // A vector reaches into the rows around its own, so those at both ends go one by one.
  const std::int64_t margin = kShuffleBytes;
  if (group == 0 || move.rows < 4 * margin) {
    move_elements(move, to, from);
    return;
  }
  const std::int64_t lowest = std::min<std::int64_t>(0, (group - 1) * move.from.row) +
                              std::min<std::int64_t>(0, (move.cols - 1) * move.from.col);
  std::array<std::uint8_t, kShuffleBytes> sources{};
  std::uint8_t* source = sources.data();
  for (std::int64_t row = 0; row < group; ++row) {
    for (std::int64_t col = 0; col < move.cols; ++col) {
      for (std::int64_t byte = 0; byte < move.width; ++byte) {
        *source++ =
            static_cast<std::uint8_t>(row * move.from.row + col * move.from.col + byte - lowest);
      }
    }
  }
  const auto table = hn::LoadU(d, sources.data());
  std::int64_t row = margin;
  const auto shuffle = [&](std::int64_t first) HWY_ATTR {
    const auto bytes = hn::LoadU(d, as<std::uint8_t>(from + first * move.from.row + lowest));
    return hn::TableLookupBytes(bytes, table);
  };
  // Loading before storing keeps a load from waiting on a store whose address is 4 KiB away.
  constexpr std::int64_t kAtOnce = 4;
  for (; row + kAtOnce * group + margin <= move.rows; row += kAtOnce * group) {
    std::array<hn::Vec<decltype(d)>, kAtOnce> results;
    for (std::int64_t k = 0; k < kAtOnce; ++k) {
      results.data()[k] = shuffle(row + k * group);
    }
    for (std::int64_t k = 0; k < kAtOnce; ++k) {
      hn::StoreU(results.data()[k], d, as<std::uint8_t>(to + (row + k * group) * move.to.row));
    }
  }
  for (; row + group + margin <= move.rows; row += group) {
    hn::StoreU(shuffle(row), d, as<std::uint8_t>(to + row * move.to.row));
  }
  move_elements({move.width, margin, move.cols, move.to, move.from}, to, from);
  move_elements({move.width, move.rows - row, move.cols, move.to, move.from},
                to + row * move.to.row, from + row * move.from.row);
}

/// What a Move does with pixels of two to four channels.
enum class Action { merges, splits, subsamples };

/// Returns `visitor.operator()<T, kChannels>(action)`, or null if the Move does none of them.
template <class Result, class Visitor>
Result visit_channels(const Move& move, const Visitor& visitor) {
  return visit_width(move.width, [&]<class T>(T) {
    const auto with = [&]<std::size_t kChannels>() -> Result {
      constexpr auto kCount = static_cast<std::int64_t>(kChannels);
      constexpr std::int64_t kPixelBytes = kCount * kWidth<T>;
      const bool planar = move.from.row == kWidth<T>;
      if (move.cols == kCount && move.to.row == kPixelBytes && planar) {
        return visitor.template operator()<T, kChannels>(Action::merges);
      }
      if (move.from.col != kPixelBytes || move.cols < kLanes<T>) {
        return nullptr;
      }
      return visitor.template operator()<T, kChannels>(
          planar && move.rows <= kCount ? Action::splits : Action::subsamples);
    };
    Result found = with.template operator()<2>();
    found = found != nullptr ? found : with.template operator()<3>();
    return found != nullptr ? found : with.template operator()<4>();
  });
}

TabledMover find_tabled(const Move& plane) {
  return visit_channels<TabledMover>(
      plane, [&]<class T, std::size_t kChannels>(Action action) -> TabledMover {
        if (action == Action::merges) {
          return plane.rows >= kLanes<T> ? move_planes<T, kChannels, true> : nullptr;
        }
        return action == Action::splits ? move_planes<T, kChannels, false> : nullptr;
      });
}

Mover find(const Move& move) {
  if (move.to.col != move.width) {
    return nullptr;
  }
  const auto mover = visit_channels<Mover>(move, []<class T, std::size_t kChannels>(Action action) {
    return action == Action::merges   ? interleave<T, kChannels>
           : action == Action::splits ? deinterleave<T, kChannels>
                                      : subsample<T, kChannels>;
  });
  if (mover == nullptr && move.to.row == move.cols * move.width && move.to.row <= kShuffleBytes &&
      rows_per_shuffle(move) > (move.from.col == move.width ? 1 : 0)) {
    return shuffle_rows;
  }
  return mover;
}

InterleaveKernels kernels() { return {find, find_tabled, find_merger}; }

}  // namespace
}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace ovl::cpu {

InterleaveKernels interleave_kernels(InstructionSet isa) {
  return OVL_CALL_FOR(isa, kernels, InterleaveKernels);
}

}  // namespace ovl::cpu
#endif
