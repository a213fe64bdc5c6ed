#include "plugins/cpu/crossing.hpp"

#include <algorithm>
#include <bit>

namespace ovl::cpu {

Crossing::Crossing(std::span<const BlockAxis> axes, std::size_t first, std::size_t run_rank,
                   std::int64_t element_bytes)
    : width(element_bytes), col_begin(first), col_end(first), used(below(first)), row_bytes(width) {
  const auto add_row_axis = [&] {
    // A strip would have nothing but the gap.
    std::int64_t nearest = row_bytes + kShuffleBytes - width;
    std::size_t found = axes.size();
    for (std::size_t axis = col_end; axis < axes.size(); ++axis) {
      const std::int64_t step = std::abs(axes[axis].from);
      if (step >= row_bytes && step < nearest && (step & (width - 1)) == 0 &&
          (used & only(axis)) == 0) {
        nearest = step;
        found = axis;
      }
    }
    if (found == axes.size()) {
      return false;
    }
    row_axes[row_rank++] = static_cast<std::uint8_t>(found);
    rows *= axes[found].taken;
    row_bytes += (axes[found].taken - 1) * nearest;
    used |= only(found);
    return true;
  };
  const auto add_col_axis = [&] {
    if (col_end == run_rank || (used & only(col_end)) != 0) {
      return false;
    }
    cols *= axes[col_end].taken;
    used |= only(col_end++);
    return true;
  };
  while (cols <= rows ? add_col_axis() || add_row_axis() : add_row_axis() || add_col_axis()) {
  }
}

void StripTables::build(std::span<const BlockAxis> axes, const Crossing& crossing,
                        std::int64_t strip_bytes) {
  ungrouped_.reset();
  for (std::size_t axis = crossing.col_begin; axis < crossing.col_end; ++axis) {
    ungrouped_.add(axes[axis]);
  }
  group_cols(static_cast<std::size_t>(strip_bytes / crossing.width));

  // Rows rise through the source, so an axis that falls there is taken from its end.
  const auto row_axes = std::span(crossing.row_axes).first(crossing.row_rank);
  Offset lowest{};
  for (const std::uint8_t index : row_axes) {
    const BlockAxis& axis = axes[index];
    const std::int64_t last = axis.from < 0 ? axis.taken - 1 : 0;
    lowest.to += static_cast<std::int32_t>(last * axis.to);
    lowest.from += static_cast<std::int32_t>(last * axis.from);
  }
  ungrouped_.reset(lowest);
  for (const std::uint8_t index : row_axes) {
    const BlockAxis& axis = axes[index];
    ungrouped_.add(
        {axis.extent, axis.taken, axis.from < 0 ? -axis.to : axis.to, std::abs(axis.from)});
  }
  rows_per_group_ = static_cast<std::size_t>(strip_height(strip_bytes) / crossing.width);
  group_rows(static_cast<std::int32_t>(crossing.width));
}

void StripTables::group_cols(std::size_t per_group) {
  const std::span<const Offset> cols = ungrouped_.entries();
  col_groups_.resize((cols.size() + per_group - 1) / per_group * (2 + per_group));
  std::int32_t* group = col_groups_.data();
  for (std::size_t next = 0; next < cols.size(); next += per_group, group += 2 + per_group) {
    const Offset* const first = &cols[std::min(next, cols.size() - per_group)];
    std::transform(first, first + per_group, group + 2, [](Offset col) { return col.from; });
    group[0] = first->to;
    group[1] = *std::max_element(group + 2, group + 2 + per_group);
  }
}

void StripTables::group_rows(std::int32_t width) {
  const std::span<const Offset> rows = ungrouped_.entries();
  const auto height = static_cast<std::int32_t>(rows_per_group_) * width;
  const int shift = std::countr_zero(static_cast<unsigned>(width));
  row_groups_.clear();
  for (std::size_t row = 0; row < rows.size();) {
    // The last group overlaps the one before, rather than read past the rows.
    while (row > 0 && rows.back().from - rows[row - 1].from < height) {
      --row;
    }
    const Offset first = rows[row];
    row_groups_.push_back(first.from);
    const auto places = row_groups_.insert(row_groups_.end(), rows_per_group_, first.to);
    for (; row < rows.size() && rows[row].from - first.from < height; ++row) {
      places[(rows[row].from - first.from) >> shift] = rows[row].to;
    }
  }
}

bool StripTables::try_to_add(const BlockAxis& axis) {
  constexpr std::size_t kEnoughGroups = 4;
  const std::size_t size = row_groups_.size();
  if (size >= kEnoughGroups * (1 + rows_per_group_)) {
    return false;
  }
  row_groups_.resize(size * static_cast<std::size_t>(axis.taken));
  for (std::size_t group = size; group < row_groups_.size(); group += 1 + rows_per_group_) {
    row_groups_[group] = row_groups_[group - size] + static_cast<std::int32_t>(axis.from);
    for (std::size_t at = group + 1; at <= group + rows_per_group_; ++at) {
      row_groups_[at] = row_groups_[at - size] + static_cast<std::int32_t>(axis.to);
    }
  }
  return true;
}

}  // namespace ovl::cpu
