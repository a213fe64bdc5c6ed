#include "openvino_like/shape.hpp"

#include "core/error.hpp"
#include "core/layout.hpp"

namespace ovl {

void detail::throw_rank_too_large(std::size_t rank) {
  fail(ErrorCode::overflow, "Dims", "rank ", rank, " is above the limit of ", kMaxRank, ".");
}

void detail::throw_no_such_entry(std::size_t index, std::size_t rank) {
  fail(ErrorCode::out_of_range, "Dims::at", "there is no axis ", index, " at rank ", rank, ".");
}

std::size_t shape_size(const Shape& shape) { return detail::checked_size("shape_size", shape); }

Strides row_major_strides(const Shape& shape) {
  detail::checked_size("row_major_strides", shape);
  Strides strides(shape.size());
  detail::set_row_major(shape, strides);
  return strides;
}

}  // namespace ovl
