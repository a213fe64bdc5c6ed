#include "plugins/cpu/tiling.hpp"

#include <bit>
#include <cmath>
#include <cstdlib>
#include <limits>

namespace ovl::cpu {
namespace {

using numeric::divide_up;

constexpr std::int64_t kWidestElement = 16;
// Tile edges fall on multiples of this, which is a whole number of vectors at every width.
constexpr std::int64_t kEdgeMultiple = 64;

/// How far the source moves along an axis. One that only repeats it sorts last.
std::int64_t source_distance(const Axis& axis) {
  return axis.steps[kSrc] == 0 ? std::numeric_limits<std::int64_t>::max()
                               : std::abs(axis.steps[kSrc]);
}

/// The length of near-equal pieces of at most `limit`.
std::int64_t piece_length(std::int64_t extent, std::int64_t limit) {
  if (extent <= limit) {
    return extent;
  }
  if (limit < kEdgeMultiple) {
    return limit;
  }
  const std::int64_t units = divide_up(extent, kEdgeMultiple);
  return divide_up(units, divide_up(units, limit / kEdgeMultiple)) * kEdgeMultiple;
}

/// A power of two near the square root.
std::int64_t square_side(std::int64_t area) {
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(std::sqrt(area))));
}

}  // namespace

Origins origins_of(const ovl_copy_op& copy) {
  const bool transforms = copy.transform != OVL_TRANSFORM_NONE;
  return {numeric::first_element(copy.dst), numeric::first_element(copy.src),
          transforms ? numeric::first_element(copy.a) : nullptr,
          transforms ? numeric::first_element(copy.b) : nullptr};
}

Geometry::Geometry(const ovl_copy_op& copy)
    : plain(numeric::is_plain(copy)),
      in_place(is_in_place(copy)),
      aligned(bytes_to_next_line(numeric::first_element(copy.dst)) == 0) {
  const PerOperand<const ovl_operand*> operands{&copy.dst, &copy.src, &copy.a, &copy.b};
  const std::size_t operand_count = copy.transform == OVL_TRANSFORM_NONE ? 2 : 4;
  for (std::size_t k = 0; k < operand_count; ++k) {
    widths[k] = static_cast<std::int64_t>(numeric::type_of(*operands[k]).size());
    packed[k] = numeric::type_of(*operands[k]).is_packed();
  }
  for (; outer_rank < copy.rank; ++outer_rank) {
    Axis& axis = outer[outer_rank];
    axis = {copy.extents[outer_rank], {}};
    for (std::size_t k = 0; k < operand_count; ++k) {
      axis.steps[k] = operands[k]->strides[outer_rank] * widths[k];
    }
    elements *= axis.extent;
  }

  col = outer[--outer_rank];
  // A short dense run, such as an RGBA pixel, moves as one wider element.
  const std::int64_t run = col.extent * widths[kDst];
  if (plain && !packed[kDst] && outer_rank > 0 && col.steps[kDst] == widths[kDst] &&
      col.steps[kSrc] == widths[kSrc] && run <= kWidestElement &&
      std::has_single_bit(static_cast<std::uint64_t>(run))) {
    elements /= col.extent;
    widths[kDst] = widths[kSrc] = run;
    col = outer[--outer_rank];
  }
  if (outer_rank == 0) {
    return;
  }

  Axis* const end = outer.data() + outer_rank;
  Axis* const fastest =
      std::min_element(outer.data(), end, [](const Axis& left, const Axis& right) {
        return source_distance(left) < source_distance(right);
      });
  transposing = col.steps[kSrc] != 0 && source_distance(*fastest) < source_distance(col);
  Axis* const chosen = transposing ? fastest : end - 1;
  row = *chosen;
  follows_source = transposing || col.extent * std::abs(col.steps[kSrc]) < kLineBytes;
  scattered = row.steps[kSrc] != 0 && source_distance(*fastest) < source_distance(row);
  std::copy(chosen + 1, end, chosen);
  --outer_rank;
  // The transposing kernels read forward, and can write their rows in either order.
  if (transposing && row.steps[kSrc] < 0) {
    for (std::size_t k = 0; k < operand_count; ++k) {
      starts[k] = (row.extent - 1) * row.steps[k];
      row.steps[k] = -row.steps[k];
    }
  }
}

Tiling::Tiling(const Geometry& geometry, std::int64_t most_elements, bool follows_source)
    : geometry_(geometry),
      follows_source_(follows_source),
      rows_(geometry.row.extent),
      cols_(geometry.col.extent) {
  if (geometry.scattered && follows_source) {
    // The next tile reads on from each of these rows, so they must still be in the cache then.
    constexpr std::int64_t kFewRows = 32;
    const std::int64_t row_bytes = cols_ * geometry.widths[kDst];
    rows_ = piece_length(rows_, geometry.follows_source
                                    ? std::max(kFewRows, 2 * kLongRunBytes / row_bytes)
                                    : divide_up(kLongRunBytes, row_bytes));
  }
  if (rows_ * cols_ > most_elements) {
    const std::int64_t fewest_rows =
        geometry.transposing ? std::min(rows_, square_side(most_elements)) : 1;
    // Short rows stay whole, or two threads would write the same lines.
    const std::int64_t most_cols = most_elements / fewest_rows;
    cols_ = fewest_rows > 1 && cols_ <= 2 * most_cols ? cols_ : piece_length(cols_, most_cols);
    rows_ = piece_length(rows_, most_elements / cols_);
  }

  for (std::size_t axis = 0; axis < geometry.outer_rank; ++axis) {
    insert_loop(geometry.outer[axis], 1);
  }
  row_level_ = insert_loop(geometry.row, rows_);
  col_level_ = insert_loop(geometry.col, cols_);
  row_level_ += col_level_ <= row_level_ ? 1 : 0;
}

std::size_t Tiling::insert_loop(const Axis& axis, std::int64_t tile_extent) {
  Axis loop{tile_extent == axis.extent ? 1 : divide_up(axis.extent, tile_extent), {}};
  for (std::size_t k = 0; loop.extent > 1 && k < kOperandCount; ++k) {
    loop.steps[k] = axis.steps[k] * tile_extent;
  }
  count_ *= loop.extent;
  const auto distance = [&](const Axis& other) {
    return follows_source_ || other.extent == 1 ? source_distance(other)
                                                : std::abs(other.steps[kDst]);
  };
  // Ties keep the destination's order, in which loops arrive from the outermost.
  std::size_t level = loop_count_++;
  for (; level > 0 && loop.extent > 1 && distance(loop) <= distance(loops_[level - 1]); --level) {
    loops_[level] = loops_[level - 1];
  }
  loops_[level] = loop;
  return level;
}

}  // namespace ovl::cpu
