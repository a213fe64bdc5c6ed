#pragma once

// How a block of any rank is transposed: which of its axes cross, and the tables for the kernel.

#include <span>
#include <vector>

#include "plugins/cpu/offset_table.hpp"

namespace ovl::cpu {

/// A set of a block's axes.
using AxisSet = std::uint64_t;
constexpr AxisSet only(std::size_t axis) { return AxisSet{1} << axis; }
constexpr AxisSet below(std::size_t rank) { return only(rank) - 1; }

/// Two groups of axes that share none: columns that are dense in the destination, and rows that
/// have only short gaps in the source.
struct Crossing {
  /// From axis `first` on, an element is `element_bytes`.
  Crossing(std::span<const BlockAxis> axes, std::size_t first, std::size_t run_rank,
           std::int64_t element_bytes);

  std::int64_t width;
  std::size_t col_begin;
  std::size_t col_end;
  AxisSet used;
  /// The source's fastest first.
  std::array<std::uint8_t, OVL_MAX_RANK> row_axes;
  std::size_t row_rank = 0;
  std::int64_t cols = 1;
  std::int64_t rows = 1;
  /// From the lowest row to past the highest.
  std::int64_t row_bytes;
};

/// The groups of a TabledMove.
class StripTables {
 public:
  void build(std::span<const BlockAxis> axes, const Crossing& crossing, std::int64_t strip_bytes);
  /// Repeats the groups of rows along an axis, if they are too few to hide the loop over columns.
  bool try_to_add(const BlockAxis& axis);

  std::span<const std::int32_t> col_groups() const { return col_groups_; }
  std::span<const std::int32_t> row_groups() const { return row_groups_; }

 private:
  void group_cols(std::size_t per_group);
  void group_rows(std::int32_t width);

  OffsetTable ungrouped_;
  std::size_t rows_per_group_ = 0;
  std::vector<std::int32_t> col_groups_;
  std::vector<std::int32_t> row_groups_;
};

}  // namespace ovl::cpu
