#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "openvino_like/element_type.hpp"
#include "openvino_like/plugin.h"
#include "openvino_like/shape.hpp"

namespace ovl::detail {

/// One side of a copy, as its tensor describes it.
struct CopyOperand {
  void* base;
  std::int64_t offset;
  element::Type type;
  const Shape* shape;
  const Strides* strides;
  std::uint16_t memory = OVL_MEMORY_HOST;
  std::uint32_t device = 0;
};

/// Reduces a copy to the canonical descriptor that plugin.h promises: broadcasts the inputs, drops
/// unit axes, makes the destination's strides positive, sorts by them, and merges what it can. A
/// plain copy of packed values that splits no byte becomes a copy of u8.
class CopyPlan {
 public:
  /// `operands` are the destination, the source and the transform's two, if any. The destination
  /// is not empty, and the others broadcast to it.
  CopyPlan(std::span<const CopyOperand> operands, std::uint32_t transform,
           bool may_join_nibbles = true);
  CopyPlan(const CopyPlan&) = delete;
  CopyPlan& operator=(const CopyPlan&) = delete;

  /// Points into this plan.
  const ovl_copy_op& descriptor() const { return copy_; }

 private:
  template <std::size_t kOperands>
  void plan(const CopyOperand* operands);
  void try_whole_bytes();

  ovl_copy_op copy_;
  std::array<std::int64_t, kMaxRank> extents_;
  std::array<std::array<std::int64_t, kMaxRank>, 4> strides_;
};

inline ovl_operand describe(const CopyOperand& operand, const std::int64_t* strides) {
  return {operand.base,   operand.offset, strides, static_cast<std::uint16_t>(operand.type.id()),
          operand.memory, operand.device};
}

/// The descriptor of a plain copy between two runs of `count` elements, which needs no planning.
/// It points to `count`.
inline ovl_copy_op describe_flat_copy(const CopyOperand& dst, const CopyOperand& src,
                                      const std::int64_t& count) {
  static constexpr std::int64_t kUnitStride = 1;
  ovl_copy_op copy;
  copy.op = {sizeof copy, OVL_OP_COPY};
  copy.transform = OVL_TRANSFORM_NONE;
  copy.rank = 1;
  copy.source_axis = 0;
  copy.extents = &count;
  copy.dst = describe(dst, &kUnitStride);
  copy.src = describe(src, &kUnitStride);
  return copy;
}

}  // namespace ovl::detail
