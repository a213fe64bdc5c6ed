// Movers for a source that is dense down the columns and a destination that is dense along the
// rows.

// clang-format off
#include "plugins/cpu/kernels/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/kernels/transpose.cpp"
#include <hwy/foreach_target.h>
#include "plugins/cpu/kernels/lines-inl.hpp"
// clang-format on

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {
namespace {

/// Elements in a 16-byte block, within which vectors shuffle cheaply.
template <class T>
constexpr std::size_t kBlock = 16 / sizeof(T);

/// Transposes the square that each 16-byte block of these vectors forms.
template <class D, class V, std::size_t kCount>
HWY_INLINE void transpose_blocks(D d, std::array<V, kCount>& vectors) {
#pragma GCC unroll 4
  for (std::size_t round = 1; round < kCount; round *= 2) {
    const std::array<V, kCount> before = vectors;
#pragma GCC unroll 8
    for (std::size_t k = 0; k < kCount / 2; ++k) {
      vectors[2 * k] = hn::InterleaveLower(d, before[k], before[k + kCount / 2]);
      vectors[2 * k + 1] = hn::InterleaveUpper(d, before[k], before[k + kCount / 2]);
    }
  }
}

/// The part of a transpose that fits in registers: kRows destination rows of one vector each.
template <class T, std::int64_t kBytes>
struct Strip {
  static constexpr std::int64_t kCols = kBytes / kWidth<T>;
  static constexpr std::int64_t kRows = (kBytes == 64 ? 32 : 16) / kWidth<T>;

  using D = hn::FixedTag<T, static_cast<std::size_t>(kCols)>;
  using Vectors = std::array<hn::Vec<D>, kBlock<T>>;

  /// Wide vectors take their halves from two columns, so the loads do one step of the shuffling.
  static HWY_INLINE Vectors load_transposed(const std::byte* from, std::int64_t from_col) {
    const D d;
    Vectors vectors;
#pragma GCC unroll 16
    for (std::size_t k = 0; k < kBlock<T>; ++k) {
      const std::byte* column = from + static_cast<std::int64_t>(k) * from_col;
      if constexpr (kBytes == 16) {
        vectors[k] = hn::LoadU(d, as<T>(column));
      } else {
        const hn::Half<D> half;
        vectors[k] = hn::Combine(d, hn::LoadU(half, as<T>(column + kCols / 2 * from_col)),
                                 hn::LoadU(half, as<T>(column)));
      }
    }
    transpose_blocks(d, vectors);
    return vectors;
  }

  static HWY_INLINE void run(std::byte* to, std::int64_t to_row, const std::byte* from,
                             std::int64_t from_col) {
    const D d;
    constexpr auto kSide = static_cast<std::int64_t>(kBlock<T>);
    const Vectors first = load_transposed(from, from_col);
    if constexpr (kBytes == 64) {
      const Vectors second = load_transposed(from + kSide * from_col, from_col);
#pragma GCC unroll 16
      for (std::size_t k = 0; k < kBlock<T>; ++k) {
        std::byte* row = to + static_cast<std::int64_t>(k) * to_row;
        hn::StoreU(hn::OddEvenBlocks(hn::SwapAdjacentBlocks(second[k]), first[k]), d, as<T>(row));
        hn::StoreU(hn::OddEvenBlocks(second[k], hn::SwapAdjacentBlocks(first[k])), d,
                   as<T>(row + kSide * to_row));
      }
    } else {
#pragma GCC unroll 16
      for (std::size_t k = 0; k < kBlock<T>; ++k) {
        hn::StoreU(first[k], d, as<T>(to + static_cast<std::int64_t>(k) * to_row));
      }
    }
  }
};

/// Columns that are swept together, from the first row to the last. Each is a stream of reads, and
/// the processor follows about this many; bytes need more to fill a destination line.
template <class T>
constexpr std::int64_t kBand = std::max<std::int64_t>(32, kLineBytes / kWidth<T>);

/// Uses the widest strip that fits. At the edges, strips overlap their neighbours.
template <class T, std::int64_t kBytes = kVectorBytes>
void transpose(const Move& given, std::byte* to, const std::byte* from) {
  using S = Strip<T, kBytes>;
  const Move move = given;
  if (move.rows < S::kRows || move.cols < S::kCols) {
    if constexpr (kBytes == 16) {
      move_elements(move, to, from);
    } else {
      transpose<T, kBytes / 2>(move, to, from);
    }
    return;
  }
  for (std::int64_t band = 0; band < move.cols; band += kBand<T>) {
    const std::int64_t band_end = std::min(move.cols, band + kBand<T>);
    for (std::int64_t next_row = 0; next_row < move.rows; next_row += S::kRows) {
      const std::int64_t row = std::min(next_row, move.rows - S::kRows);
      for (std::int64_t next_col = band; next_col < band_end; next_col += S::kCols) {
        const std::int64_t col = std::min(next_col, move.cols - S::kCols);
        S::run(to + row * move.to.row + col * kWidth<T>, move.to.row,
               from + col * move.from.col + row * kWidth<T>, move.from.col);
      }
    }
  }
}

/// Writes the whole lines that start in the bytes [begin, end) of a destination row, and the ragged
/// head if `begin` is 0. `staged` holds the row from `begin` on.
HWY_INLINE void stream_lines(std::byte* row, std::int64_t row_bytes, std::int64_t begin,
                             std::int64_t end, const std::byte* staged) {
  const std::int64_t skew = bytes_to_next_line(row);
  if (begin == 0) {
    copy_part(row, staged, std::min(skew, row_bytes));
  }
  for (std::int64_t at = begin + skew; at < end; at += kLineBytes) {
    if (at + kLineBytes <= row_bytes) {
      copy_line<true>(row + at, staged + (at - begin));
    } else {
      copy_part(row + at, staged + (at - begin), row_bytes - at);
    }
  }
}

/// Transposes a line's worth of rows into a small buffer, and streams whole lines out of it. Where
/// destination rows start inside lines, each band also stages the first line of the next.
template <class T>
void stream_transposed(const Move& given, std::byte* to, const std::byte* from) {
  const Move move = given;
  constexpr std::int64_t kLine = kLineBytes / kWidth<T>;
  constexpr std::int64_t kPitch = kBand<T> * kWidth<T> + kLineBytes;
  // Far enough to hide the wait for memory, near enough to stay in the cache until it is used.
  constexpr std::int64_t kAheadBytes = 256;
  alignas(kLineBytes) std::array<std::byte, kLine * kPitch> staging;

  const bool aligned = bytes_to_next_line(to) == 0 && move.to.row % kLineBytes == 0;
  const std::int64_t column_bytes = move.rows * kWidth<T>;
  for (std::int64_t band = 0; band < move.cols; band += kBand<T>) {
    const std::int64_t band_end = std::min(move.cols, band + kBand<T>);
    const std::int64_t staged_cols = std::min(move.cols - band, kBand<T> + (aligned ? 0 : kLine));
    for (std::int64_t row = 0; row < move.rows; row += kLine) {
      const Move part{
          kWidth<T>, std::min(kLine, move.rows - row), staged_cols, {kPitch, kWidth<T>}, move.from};
      const std::byte* corner = from + band * move.from.col + row * kWidth<T>;
      // Near the end of a sweep, look ahead into the next band.
      const bool wraps = row * kWidth<T> + kAheadBytes >= column_bytes;
      const std::int64_t ahead = column_bytes <= kAheadBytes ? kBand<T> * move.from.col
                                 : wraps ? kAheadBytes + kBand<T> * move.from.col - column_bytes
                                         : kAheadBytes;
      for (std::int64_t col = 0; col < staged_cols; ++col) {
        prefetch(corner, col * move.from.col + ahead);
      }
      transpose<T>(part, staging.data(), corner);
      for (std::int64_t k = 0; k < part.rows; ++k) {
        stream_lines(to + (row + k) * move.to.row, move.cols * kWidth<T>, band * kWidth<T>,
                     band_end * kWidth<T>, staging.data() + k * kPitch);
      }
    }
  }
}

Mover find(const Move& move) {
  return !is_transpose(move)
             ? nullptr
             : visit_width(move.width, []<class T>(T) -> Mover { return transpose<T>; });
}

Mover find_streaming(const Move& move) {
  return !is_transpose(move)
             ? nullptr
             : visit_width(move.width, []<class T>(T) -> Mover { return stream_transposed<T>; });
}

TransposeKernels kernels() { return {find, find_streaming}; }

}  // namespace
}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace ovl::cpu {

TransposeKernels transpose_kernels(InstructionSet isa) {
  return OVL_CALL_FOR(isa, kernels, TransposeKernels);
}

}  // namespace ovl::cpu
#endif
