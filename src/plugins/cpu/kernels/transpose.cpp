// Movers for a source that is dense down the columns and a destination that is dense along the
// rows.

// clang-format off
#include "plugins/cpu/kernels/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/kernels/transpose.cpp"
#include <hwy/foreach_target.h>
#include "plugins/cpu/kernels/strips-inl.hpp"
// clang-format on

#include "plugins/cpu/kernels/slabs.hpp"

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {
namespace {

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
  // A band of columns is swept from the first row to the last. Columns that share a set of the
  // cache push each other out, so fewer go together.
  const bool is_crowded = move.from.col % 1024 == 0 && move.to.row % 1024 != 0;
  const std::int64_t band_cols = (is_crowded ? 1 : 2) * kLineBytes / kWidth<T>;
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

/// One strip of a TabledMove, of which some column passes `source_end`.
template <class T, std::int64_t kBytes>
HWY_NOINLINE void transpose_last_strip(const std::int32_t* rows, const std::int32_t* cols,
                                       std::byte* to, const std::byte* from,
                                       const std::byte* source_end) {
  using S = Strip<T, kBytes>;
  constexpr std::int64_t kHeight = strip_height(kBytes);
  std::array<std::byte, S::kCols * kHeight> columns{};
  for (std::int64_t k = 0; k < S::kCols; ++k) {
    const std::byte* const column = from + cols[k];
    if (source_end - column >= kHeight) {
      std::memcpy(columns.data() + k * kHeight, column, kHeight);
    } else {
      copy_part(columns.data() + k * kHeight, column, source_end - column);
    }
  }
  S::for_each_row(EvenColumns{columns.data(), kHeight},
                  [=](std::int64_t k, hn::Vec<typename S::D> values)
                      HWY_ATTR { hn::StoreU(values, typename S::D(), as<T>(to + rows[k])); });
}

/// Rows and columns may each span several axes, and rows may have gaps.
template <class T, std::int64_t kBytes>
void transpose_tabled(const TabledMove& move, std::byte* to, const std::byte* from,
                      const std::byte* source_end) {
  using S = Strip<T, kBytes>;
  const std::span<const std::int32_t> col_groups = move.col_groups;
  const std::span<const std::int32_t> row_groups = move.row_groups;
  for (const Offset corner : move.outer) {
    const std::byte* const from_corner = from + corner.from;
    for (auto cols = col_groups.begin(); cols != col_groups.end(); cols += 2 + S::kCols) {
      std::byte* const to_cols = to + corner.to + cols[0];
      const std::int64_t last_whole = source_end - from_corner - cols[1] - strip_height(kBytes);
      // Unlike the table, a few can stay in registers.
      constexpr bool kAreFew = S::kCols <= 8;
      std::array<std::int64_t, kAreFew ? S::kCols : 0> columns;
      std::copy_n(cols + 2, columns.size(), columns.begin());
      for (auto rows = row_groups.begin(); rows != row_groups.end(); rows += 1 + S::kRows) {
        const std::byte* const from_rows = from_corner + rows[0];
        if (rows[0] > last_whole) [[unlikely]] {
          transpose_last_strip<T, kBytes>(&rows[1], &cols[2], to_cols, from_rows, source_end);
          continue;
        }
        S::for_each_row(
            [&](std::int64_t k)
                HWY_ATTR { return from_rows + (kAreFew ? columns.data()[k] : cols[2 + k]); },
            [=](std::int64_t k, hn::Vec<typename S::D> values)
                HWY_ATTR { hn::StoreU(values, typename S::D(), as<T>(to_cols + rows[1 + k])); });
      }
    }
  }
}

/// Writes the whole lines that start in the bytes [begin, end) of a destination row, and the ragged
/// head if `begin` is 0. `staged` holds the row from `begin` on.
template <bool kStreaming>
HWY_INLINE void write_lines(std::byte* row, std::int64_t row_bytes, std::int64_t begin,
                            std::int64_t end, const std::byte* staged) {
  const std::int64_t skew = bytes_to_next_line(row + begin);
  if (begin == 0) {
    copy_part(row, staged, std::min(skew, row_bytes));
  }
  std::int64_t at = begin + skew;
  for (const std::int64_t stop = std::min(end, row_bytes - kLineBytes + 1); at < stop;
       at += kLineBytes) {
    copy_line<kStreaming>(row + at, staged + (at - begin));
  }
  if (at < end) {
    copy_part(row + at, staged + (at - begin), row_bytes - at);
  }
}

/// Writes each line once, and whole. While one slab is transposed, the next is fetched, a few lines
/// between each row's stores, which keeps reads and writes in flight together. With kHoldsLines it
/// is fetched into a buffer, so it does not matter which columns share a set of a cache.
template <class T, bool kStreaming, bool kHoldsLines>
void transpose_by_lines(const Move& given, std::byte* to, const std::byte* from) {
  using S = Strip<T, kVectorBytes>;
  // Memory takes shorter runs at half the speed if they are a power of two apart.
  constexpr std::int64_t kRunBytes = kStreaming && sizeof(T) > 1 ? 512 : 256;
  using Cut = Slabs<kWidth<T>, kRunBytes / kWidth<T>>;
  constexpr std::int64_t kPitch = Cut::kMostCols * kWidth<T>;
  constexpr std::int64_t kLinesAhead = 48;
  const Move move = given;
  if (move.rows < Cut::kLine) {
    transpose<T>(move, to, from);
    return;
  }
  alignas(kLineBytes) std::array<std::array<std::byte, Cut::kMostCols * kLineBytes>, 2> buffers;
  alignas(kLineBytes) std::array<std::byte, S::kRows * kPitch> staging;
  std::byte* held = buffers[0].data();
  std::byte* filling = buffers[1].data();

  const Cut slabs(move, to, from);
  typename Cut::Slab slab = slabs.first();
  typename Cut::Slab next = slabs.after(slab);
  for (std::int64_t col = 0; kHoldsLines && col < slab.read_cols; ++col) {
    copy_line<false>(held + col * kLineBytes, slab.source + col * move.from.col);
  }
  while (slab.read_cols != 0) {
    const typename Cut::Slab later = slabs.after(next);
    const std::int64_t per_row = numeric::divide_up(next.read_cols, Cut::kLine);
    const std::int64_t ahead = std::min(kLinesAhead, next.read_cols);
    std::int64_t fetched = 0;
    const auto fetch = [&]() HWY_ATTR {
      for (const std::int64_t end = std::min(fetched + per_row, next.read_cols); fetched < end;
           ++fetched) {
        if constexpr (kStreaming) {
          const bool is_later = fetched + ahead >= next.read_cols;
          prefetch(
              is_later ? later.source : next.source,
              (fetched + ahead - (is_later ? next.read_cols : 0)) * move.from.col + kLineBytes - 1);
        }
        if constexpr (kHoldsLines) {
          copy_line<false>(filling + fetched * kLineBytes, next.source + fetched * move.from.col);
        }
      }
    };
    for (std::int64_t row = 0; row < Cut::kLine; row += S::kRows) {
      if constexpr (kHoldsLines) {
        for (std::int64_t col = 0; col < slab.read_cols; col += S::kCols) {
          S::store(staging.data() + col * kWidth<T>, kPitch,
                   held + col * kLineBytes + row * kWidth<T>, kLineBytes);
        }
      } else {
        transpose<T>({kWidth<T>, S::kRows, slab.read_cols, {kPitch, kWidth<T>}, move.from},
                     staging.data(), slab.source + row * kWidth<T>);
      }
      for (std::int64_t k = 0; k < S::kRows; ++k) {
        fetch();
        write_lines<kStreaming>(to + (slab.row + row + k) * move.to.row, move.cols * kWidth<T>,
                                slab.col * kWidth<T>, slab.col_end * kWidth<T>,
                                staging.data() + k * kPitch);
      }
    }
    std::swap(held, filling);
    slab = std::exchange(next, later);
  }
}

Mover find(const Move& move) {
  // Where lines share few sets of the cache, bands can spare one side, unless elements are narrow.
  const bool is_crowded =
      ((move.from.col | move.to.row) % 2048 == 0 ||
       (move.width <= 2 && (move.from.col % 4096 == 0 || move.to.row % 4096 == 0))) &&
      move.rows * move.cols * move.width > kMostBufferedBytes;
  return !is_transpose(move) ? nullptr : visit_width(move.width, [=]<class T>(T) -> Mover {
    return is_crowded ? transpose_by_lines<T, false, true> : transpose<T>;
  });
}

Mover find_streaming(const Move& move) {
  return !is_transpose(move) || move.rows * move.width < kLineBytes
             ? nullptr
             : visit_width(move.width, [&]<class T>(T) -> Mover {
                 // Columns that start inside lines spread over the sets anyway, and a slab of
                 // narrow elements has too many of them to copy quickly.
                 return move.from.col % kLineBytes == 0
                            ? transpose_by_lines<T, true, true>
                            : transpose_by_lines<T, true, (kWidth<T> > 2)>;
               });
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
