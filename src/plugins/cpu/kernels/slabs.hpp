#pragma once

#include <optional>

#include "plugins/cpu/kernels/kernels.hpp"

namespace ovl::cpu {

/// Cuts a transposing Move of at least a line's rows into slabs: a line of each column in a band.
/// They go down one band after another. Where it can, it makes them start on lines.
template <std::int64_t kWidth, std::int64_t kBandCols>
class Slabs {
 public:
  static constexpr std::int64_t kLine = kLineBytes / kWidth;
  static constexpr std::int64_t kMostCols = kBandCols + kLine;

  struct Slab {
    std::int64_t row;
    std::int64_t col;
    std::int64_t col_end;
    /// How many columns it reads, which is 0 past the last slab. Where the destination's rows start
    /// inside lines, that includes the first line of the next band.
    std::int64_t read_cols;
    const std::byte* source;
  };

  Slabs(const Move& move, const std::byte* to, const std::byte* from)
      : move_(move),
        from_(from),
        head_rows_(head_of(from, move.from.col).value_or(0)),
        head_cols_(head_of(to, move.to.row)) {}

  Slab first() const { return band(0, head_cols_.value_or(0) + kBandCols); }

  [[gnu::always_inline]] Slab after(Slab slab) const {
    if (slab.row == move_.rows - kLine || slab.read_cols == 0) {
      return band(slab.col_end, slab.col_end + kBandCols);
    }
    const std::int64_t row =
        std::min(slab.row < head_rows_ ? head_rows_ : slab.row + kLine, move_.rows - kLine);
    slab.source += (row - slab.row) * kWidth;
    slab.row = row;
    return slab;
  }

 private:
  /// The elements before a whole line, if all runs that are `step` apart have as many.
  static std::optional<std::int64_t> head_of(const std::byte* first, std::int64_t step) {
    const std::int64_t bytes = bytes_to_next_line(first);
    return step % kLineBytes == 0 && bytes % kWidth == 0 ? std::optional(bytes / kWidth)
                                                         : std::nullopt;
  }

  Slab band(std::int64_t col, std::int64_t end) const {
    return {0, col, std::min(end, move_.cols),
            std::min(end + (head_cols_ ? 0 : kLine), move_.cols) - col,
            col < move_.cols ? from_ + col * move_.from.col : from_};
  }

  Move move_;
  const std::byte* from_;
  std::int64_t head_rows_;
  std::optional<std::int64_t> head_cols_;
};

}  // namespace ovl::cpu
