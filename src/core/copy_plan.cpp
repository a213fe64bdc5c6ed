#include "core/copy_plan.hpp"

#include <cstdlib>

#include "core/conversion_route.hpp"
#include "core/layout.hpp"

namespace ovl::detail {
namespace {

std::uint16_t fastest_axis(const std::int64_t* strides, std::size_t rank) {
  std::size_t fastest = rank - 1;
  for (std::size_t axis = rank - 1; axis-- > 0;) {
    if (strides[axis] != 0 &&
        (strides[fastest] == 0 || std::abs(strides[axis]) < std::abs(strides[fastest]))) {
      fastest = axis;
    }
  }
  return static_cast<std::uint16_t>(fastest);
}

}  // namespace

CopyPlan::CopyPlan(std::span<const CopyOperand> operands, std::uint32_t transform,
                   bool may_join_nibbles) {
  copy_.op = {sizeof copy_, OVL_OP_COPY};
  copy_.transform = transform;
  copy_.extents = extents_.data();
  if (operands.size() == 2) {
    plan<2>(operands.data());
  } else {
    plan<4>(operands.data());
  }
  if (operands[0].type.is_packed() && may_join_nibbles && numeric::is_plain(copy_)) {
    try_whole_bytes();
  }
  copy_.source_axis = fastest_axis(copy_.src.strides, copy_.rank);
}

void CopyPlan::try_whole_bytes() {
  const std::size_t last = copy_.rank - 1U;
  std::int64_t bits = extents_[last] | copy_.dst.offset | copy_.src.offset;
  for (std::size_t axis = 0; axis < last; ++axis) {
    bits |= strides_[0][axis] | strides_[1][axis];
  }
  if (bits % 2 != 0 || strides_[0][last] != 1 || strides_[1][last] != 1) {
    return;
  }
  for (std::size_t axis = 0; axis < last; ++axis) {
    strides_[0][axis] /= 2;
    strides_[1][axis] /= 2;
  }
  for (ovl_operand* operand : {&copy_.dst, &copy_.src}) {
    operand->offset /= 2;
    operand->type = OVL_U8;
  }
  extents_[last] /= 2;
  copy_.rank = static_cast<std::uint16_t>(extents_[last] == 1 && last > 0 ? last : last + 1);
}

template <std::size_t kOperands>
void CopyPlan::plan(const CopyOperand* operands) {
  const Shape& shape = *operands[0].shape;
  const Strides& dst_strides = *operands[0].strides;

  // An insertion sort, since the axes are few and usually in order already.
  std::array<std::uint8_t, kMaxRank> order;
  std::size_t axes = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) {
      continue;
    }
    std::size_t place = axes++;
    for (; place > 0 && std::abs(dst_strides[order[place - 1]]) < std::abs(dst_strides[axis]);
         --place) {
      order[place] = order[place - 1];
    }
    order[place] = static_cast<std::uint8_t>(axis);
  }

  const std::array<ovl_operand*, 4> described{&copy_.dst, &copy_.src, &copy_.a, &copy_.b};
  for (std::size_t k = 0; k < kOperands; ++k) {
    *described[k] = describe(operands[k], strides_[k].data());
    strides_[k][0] = 1;
  }
  extents_[0] = 1;

  std::size_t rank = 0;
  for (std::size_t place = 0; place < axes; ++place) {
    const std::size_t axis = order[place];
    const auto extent = static_cast<std::int64_t>(shape[axis]);
    std::array<std::int64_t, kOperands> steps;
    bool merges = rank > 0;
    for (std::size_t k = 0; k < kOperands; ++k) {
      steps[k] =
          broadcast_stride(*operands[k].shape, *operands[k].strides, shape.size() - 1 - axis);
      if (dst_strides[axis] < 0) {
        described[k]->offset += (extent - 1) * steps[k];
        steps[k] = -steps[k];
      }
      merges = merges && strides_[k][rank - 1] == steps[k] * extent;
    }
    if (merges) {
      extents_[rank - 1] *= extent;
    } else {
      extents_[rank++] = extent;
    }
    for (std::size_t k = 0; k < kOperands; ++k) {
      strides_[k][rank - 1] = steps[k];
    }
  }
  copy_.rank = static_cast<std::uint16_t>(rank == 0 ? 1 : rank);
}

}  // namespace ovl::detail
