#include "plugins/cuda/plan/region.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace ovl::cuda {
namespace {

// What 32-bit offsets reach, with room for the chunks at the ends.
constexpr std::int64_t kMostSpan = (std::int64_t{1} << 31) - 256;

std::int64_t span_of(const Axis& axis, std::size_t operand) {
  return (axis.extent - 1) * std::abs(axis.steps[operand]);
}

}  // namespace

Region::Region(const ovl_copy_op& copy) : copy_(&copy) {
  read_axes();
  if (is_move(copy)) {
    use_widest_words(0);
  }
  drop_unit_axes();
}

Region::Region(const ovl_index_op& op) : copy_(&op.row) {
  read_axes();
  const bool gathers = op.op.kind == OVL_OP_GATHER;
  const std::int64_t to = op.dst_step * widths_[kDst];
  const std::int64_t from = op.src_step * widths_[kSrc];
  use_widest_words(to | from);
  const auto slower = std::ranges::find_if(
      axes(), [&](const Axis& axis) { return axis.steps[kDst] > std::abs(to); });
  insert(static_cast<std::size_t>(slower - axes().begin()),
         {op.count, {gathers ? to : 0, gathers ? 0 : from, 1, 0}});
  drop_unit_axes();
}

void Region::read_axes() {
  const std::array operands{&copy_->dst, &copy_->src, &copy_->a, &copy_->b};
  widths_ = {width_of(copy_->dst), width_of(copy_->src)};
  rank_ = copy_->rank;
  for (std::size_t axis = 0; axis < rank_; ++axis) {
    axes_[axis] = {copy_->extents[rank_ - 1 - axis], {}};
  }
  for (std::size_t k = 0; k < (copy_->transform == OVL_TRANSFORM_NONE ? 2 : 4); ++k) {
    if (operands[k]->memory != OVL_MEMORY_INLINE) {
      bases_[k] = address_of(*operands[k]);
      const std::int64_t width = width_of(*operands[k]);
      for (std::size_t axis = 0; axis < rank_; ++axis) {
        axes_[axis].steps[k] = operands[k]->strides[rank_ - 1 - axis] * width;
      }
    }
  }
}

void Region::use_widest_words(std::int64_t step) {
  const std::size_t run_axes = has_runs() ? 1 : 0;
  const std::int64_t run = widths_[kDst] * (has_runs() ? axes_[0].extent : 1);
  const std::int64_t bits = run | step | alignment(kDst, run_axes) | alignment(kSrc, run_axes);
  const std::int64_t width = bits & -bits;
  const Axis words{run >> std::countr_zero(static_cast<std::uint64_t>(width)),
                   {width, bases_[kSrc] != nullptr ? width : 0, 0, 0}};
  if (run_axes == 1) {
    axes_[0] = words;
  } else {
    insert(0, words);
  }
  widths_ = {width, width};
}

void Region::insert(std::size_t place, const Axis& axis) {
  std::copy_backward(&axes_[place], &axes_[rank_], &axes_[rank_] + 1);
  axes_[place] = axis;
  ++rank_;
}

void Region::drop_unit_axes() {
  Axis* const end = std::remove_if(axes_.data(), axes_.data() + rank_,
                                   [](const Axis& axis) { return axis.extent == 1; });
  rank_ = static_cast<std::size_t>(end - axes_.data());
  if (rank_ == 0) {
    axes_[rank_++] = {1, {}};
  }
}

std::int64_t Region::elements() const {
  std::int64_t product = 1;
  for (const Axis& axis : axes()) {
    product *= axis.extent;
  }
  return product;
}

std::int64_t Region::alignment(Operand operand, std::size_t first_axis) const {
  std::int64_t bits = reinterpret_cast<std::intptr_t>(origin(operand)) | kChunkBytes;
  for (const Axis& axis : axes().subspan(first_axis)) {
    bits |= axis.steps[operand];
  }
  return bits & -bits;
}

Bounds Region::bounds(Operand operand) const {
  Bounds result{origin(operand), origin(operand) + widths_[operand]};
  for (const Axis& axis : axes()) {
    (axis.steps[operand] < 0 ? result.lowest : result.past) +=
        (axis.extent - 1) * axis.steps[operand];
  }
  return result;
}

bool Region::has_runs() const {
  return axes_[0].steps[kDst] == widths_[kDst] &&
         (bases_[kSrc] == nullptr || axes_[0].steps[kSrc] == widths_[kSrc]);
}

std::size_t Region::axis_to_cut(std::int64_t most_elements) const {
  const auto axis_with_most = [&](const auto& measure) {
    return static_cast<std::size_t>(std::ranges::max_element(axes(), {}, measure) - axes().begin());
  };
  for (std::size_t k = 0; k < kOperandCount; ++k) {
    std::int64_t span = 0;
    for (const Axis& axis : axes()) {
      span += span_of(axis, k);
    }
    if (span > kMostSpan) {
      return axis_with_most([k](const Axis& axis) { return span_of(axis, k); });
    }
  }
  if (elements() > most_elements) {
    return axis_with_most(&Axis::extent);
  }
  return rank_ > kMostAxes ? rank_ - 1 : rank_;
}

Region Region::half(std::size_t axis, bool second) const {
  // A power of two keeps the second half as well aligned as the first.
  const auto cut =
      static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(axes_[axis].extent - 1)));
  Region part = *this;
  part.axes_[axis].extent = second ? axes_[axis].extent - cut : cut;
  for (std::size_t k = 0; second && k < kOperandCount; ++k) {
    part.offsets_[k] += cut * axes_[axis].steps[k];
  }
  part.drop_unit_axes();
  return part;
}

}  // namespace ovl::cuda
