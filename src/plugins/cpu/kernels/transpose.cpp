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

struct EvenColumns {
  HWY_INLINE const std::byte* operator()(std::int64_t index) const { return first + index * step; }

  const std::byte* first;
  std::int64_t step;
};

/// The part of a transpose that fits in registers: kRows destination rows of one vector each.
template <class T, std::int64_t kBytes>
struct Strip {
  static constexpr std::int64_t kCols = kBytes / kWidth<T>;
  static constexpr std::int64_t kRows = (kBytes == 64 ? 32 : 16) / kWidth<T>;

  using D = hn::FixedTag<T, static_cast<std::size_t>(kCols)>;
  using Vectors = std::array<hn::Vec<D>, kBlock<T>>;

  /// Wide vectors take their halves from two columns, so the loads do one step of the shuffling.
  template <class Column>
  static HWY_INLINE Vectors load_transposed(const Column& column, std::int64_t first) {
    const D d;
    Vectors vectors;
#pragma GCC unroll 16
    for (std::size_t k = 0; k < kBlock<T>; ++k) {
      const std::int64_t index = first + static_cast<std::int64_t>(k);
      if constexpr (kBytes == 16) {
        vectors[k] = hn::LoadU(d, as<T>(column(index)));
      } else {
        const hn::Half<D> half;
        vectors[k] = hn::Combine(d, hn::LoadU(half, as<T>(column(index + kCols / 2))),
                                 hn::LoadU(half, as<T>(column(index))));
      }
    }
    transpose_blocks(d, vectors);
    return vectors;
  }

  /// Calls `take(row, vector)` for each destination row. `column(index)` gives a column's start.
  template <class Column, class Take>
  static HWY_INLINE void for_each_row(const Column& column, const Take& take) {
    constexpr auto kSide = static_cast<std::int64_t>(kBlock<T>);
    const Vectors first = load_transposed(column, 0);
    if constexpr (kBytes == 64) {
      const Vectors second = load_transposed(column, kSide);
#pragma GCC unroll 16
      for (std::size_t k = 0; k < kBlock<T>; ++k) {
        const auto row = static_cast<std::int64_t>(k);
        take(row, hn::OddEvenBlocks(hn::SwapAdjacentBlocks(second[k]), first[k]));
        take(row + kSide, hn::OddEvenBlocks(second[k], hn::SwapAdjacentBlocks(first[k])));
      }
    } else {
#pragma GCC unroll 16
      for (std::size_t k = 0; k < kBlock<T>; ++k) {
        take(static_cast<std::int64_t>(k), first[k]);
      }
    }
  }

  static HWY_INLINE void store(std::byte* to, std::int64_t to_row, const std::byte* from,
                               std::int64_t from_col) {
    for_each_row(EvenColumns{from, from_col}, [=](std::int64_t row, hn::Vec<D> values) HWY_ATTR {
      hn::StoreU(values, D(), as<T>(to + row * to_row));
    });
  }

  /// Streams a whole line of each row. Its parts must be written together, so all but the last
  /// wait.
  static HWY_INLINE void stream_line(std::byte* to, std::int64_t to_row, const std::byte* from,
                                     std::int64_t from_col) {
    constexpr std::int64_t kEarlyBytes = kLineBytes - kBytes;
    alignas(kLineBytes) std::array<std::byte, std::size_t{kRows * kLineBytes}> early;
    for (std::int64_t at = 0; at < kEarlyBytes; at += kBytes) {
      store(early.data() + at, kLineBytes, from + at / kWidth<T> * from_col, from_col);
    }
    for_each_row(EvenColumns{from + kEarlyBytes / kWidth<T> * from_col, from_col},
                 [&](std::int64_t row, hn::Vec<D> values) HWY_ATTR {
                   for (std::int64_t at = 0; at < kEarlyBytes; at += kBytes) {
                     hn::Stream(hn::Load(D(), as<T>(early.data() + row * kLineBytes + at)), D(),
                                as<T>(to + row * to_row + at));
                   }
                   hn::Stream(values, D(), as<T>(to + row * to_row + kEarlyBytes));
                 });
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
  // Columns that share a set of the cache push each other out, so fewer go together.
  const std::int64_t band_cols =
      move.from.col % 4096 == 0 && move.to.row % 4096 != 0 ? kLineBytes / kWidth<T> : kBand<T>;
  for (std::int64_t band = 0; band < move.cols; band += band_cols) {
    const std::int64_t band_end = std::min(move.cols, band + band_cols);
    for (std::int64_t next_row = 0; next_row < move.rows; next_row += S::kRows) {
      const std::int64_t row = std::min(next_row, move.rows - S::kRows);
      for (std::int64_t next_col = band; next_col < band_end; next_col += S::kCols) {
        const std::int64_t col = std::min(next_col, move.cols - S::kCols);
        S::store(to + row * move.to.row + col * kWidth<T>, move.to.row,
                 from + col * move.from.col + row * kWidth<T>, move.from.col);
      }
    }
  }
}

/// The same, where rows and columns each span several axes.
template <class T, std::int64_t kBytes>
void transpose_tabled(const TabledMove& move, std::byte* to, const std::byte* from,
                      const std::byte* /*source_end*/) {
  using S = Strip<T, kBytes>;
  const std::int64_t rows = std::ssize(move.rows);
  const std::int64_t cols = std::ssize(move.inner);
  const Offset* const all_rows = move.rows.data();
  const Offset* const all_cols = move.inner.data();
  for (const Offset corner : move.outer) {
    for (std::int64_t next_col = 0; next_col < cols; next_col += S::kCols) {
      const std::int64_t col = std::min(next_col, cols - S::kCols);
      std::byte* const to_col = to + corner.to + col * kWidth<T>;
      // Unlike the table, these can stay in registers.
      std::array<const std::byte*, std::size_t{S::kCols}> columns;
      for (std::int64_t k = 0; k < S::kCols; ++k) {
        columns.data()[k] = from + corner.from + all_cols[col + k].from;
      }
#pragma GCC unroll 2
      for (std::int64_t next_row = 0; next_row < rows; next_row += S::kRows) {
        const std::int64_t row = std::min(next_row, rows - S::kRows);
        S::for_each_row([&](std::int64_t k)
                            HWY_ATTR { return columns.data()[k] + row * kWidth<T>; },
                        [=](std::int64_t k, hn::Vec<typename S::D> values) HWY_ATTR {
                          hn::StoreU(values, typename S::D(), as<T>(to_col + all_rows[row + k].to));
                        });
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

/// Runs a few lines ahead of a sweep, across its columns in turn and on into the next band. Asking
/// for lines a few at a time, between the stores, keeps reads and writes in flight together.
class Lookahead {
 public:
  Lookahead(const Move& move, const std::byte* first_column, std::int64_t columns)
      : first_column_(first_column),
        step_(move.from.col),
        band_step_(columns * step_),
        column_bytes_(move.rows * move.width) {}

  HWY_INLINE void advance(std::int64_t lines) {
    for (; lines > 0; --lines) {
      prefetch(first_column_, band_ + column_ + byte_);
      column_ += step_;
      if (column_ == band_step_) {
        column_ = 0;
        byte_ += kLineBytes;
        if (byte_ >= column_bytes_) {
          byte_ = 0;
          band_ += band_step_;
        }
      }
    }
  }

 private:
  const std::byte* first_column_;
  std::int64_t step_;
  std::int64_t band_step_;
  std::int64_t column_bytes_;
  std::int64_t band_ = 0;
  std::int64_t column_ = 0;
  std::int64_t byte_ = 4 * kLineBytes;
};

/// Where destination rows start inside lines, a band and the first line of the next pass through a
/// small buffer, from which each row takes its own whole lines. Such bands are wider, so that less
/// is transposed twice.
template <class T, bool kAligned>
void stream_bands(const Move& move, std::byte* to, const std::byte* from) {
  using S = Strip<T, kVectorBytes>;
  constexpr std::int64_t kLine = kLineBytes / kWidth<T>;
  constexpr std::int64_t kBandCols = (kAligned ? 2 : 4) * kLine;
  constexpr std::int64_t kStagedCols = kBandCols + (kAligned ? 0 : kLine);
  constexpr std::int64_t kPitch = kStagedCols * kWidth<T>;
  alignas(kLineBytes) std::array<std::byte, S::kRows * kPitch> staging;

  for (std::int64_t band = 0; band < move.cols; band += kBandCols) {
    const std::int64_t cols = std::min(move.cols - band, kBandCols);
    const std::int64_t staged_cols = std::min(move.cols - band, kStagedCols);
    Lookahead lookahead(move, from + (band + staged_cols - cols) * move.from.col, cols);
    for (std::int64_t row = 0; row < move.rows; row += S::kRows) {
      const std::int64_t rows = std::min(S::kRows, move.rows - row);
      const std::byte* corner = from + band * move.from.col + row * kWidth<T>;
      std::byte* first_row = to + row * move.to.row;
      if (kAligned && rows == S::kRows && cols % kLine == 0) {
        for (std::int64_t col = 0; col < cols; col += kLine) {
          lookahead.advance(S::kRows);
          S::stream_line(first_row + (band + col) * kWidth<T>, move.to.row,
                         corner + col * move.from.col, move.from.col);
        }
        continue;
      }
      transpose<T>({kWidth<T>, rows, staged_cols, {kPitch, kWidth<T>}, move.from}, staging.data(),
                   corner);
      for (std::int64_t k = 0; k < rows; ++k) {
        lookahead.advance((cols + kLine - 1) / kLine);
        stream_lines(first_row + k * move.to.row, move.cols * kWidth<T>, band * kWidth<T>,
                     (band + cols) * kWidth<T>, staging.data() + k * kPitch);
      }
    }
  }
}

template <class T>
void stream_transposed(const Move& given, std::byte* to, const std::byte* from) {
  const Move move = given;
  if (bytes_to_next_line(to) == 0 && move.to.row % kLineBytes == 0) {
    stream_bands<T, true>(move, to, from);
  } else {
    stream_bands<T, false>(move, to, from);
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

TabledMover find_tabled(std::int64_t width, std::int64_t strip_bytes) {
  return visit_width(width, [=]<class T>(T) -> TabledMover {
    return strip_bytes == 16   ? transpose_tabled<T, 16>
           : strip_bytes == 32 ? transpose_tabled<T, std::min<std::int64_t>(32, kVectorBytes)>
                               : transpose_tabled<T, kVectorBytes>;
  });
}

TransposeKernels kernels() { return {find, find_streaming, find_tabled, kVectorBytes}; }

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
