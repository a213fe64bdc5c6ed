#pragma once

// The kinds of descriptor in plugin.h. C++17, for device compilers.

#include "core/reductions.hpp"
#include "core/transforms.hpp"

namespace ovl::numeric {

/// Returns `visitor` of the whole descriptor, whose kind is known.
template <class Visitor>
auto visit_descriptor(const ovl_op& op, const Visitor& visitor) {
  return op.kind == OVL_OP_COPY      ? visitor(reinterpret_cast<const ovl_copy_op&>(op))
         : op.kind == OVL_OP_REDUCE  ? visitor(reinterpret_cast<const ovl_reduce_op&>(op))
         : op.kind == OVL_OP_COMPARE ? visitor(reinterpret_cast<const ovl_compare_op&>(op))
                                     : visitor(reinterpret_cast<const ovl_index_op&>(op));
}

constexpr bool is_known(const ovl_operand& operand) { return type_of(operand) != element::Type(); }
constexpr bool is_known(const ovl_copy_op& op) {
  return op.transform <= kLastTransform && is_known(op.dst) && is_known(op.src);
}
constexpr bool is_known(const ovl_index_op& op) { return is_known(op.row); }
constexpr bool is_known(const ovl_compare_op& op) { return is_known(op.actual); }
constexpr bool is_known(const ovl_reduce_op& op) {
  return op.reduction <= OVL_REDUCE_MAX && is_reducible(type_of(op.src));
}

/// False for a descriptor from a newer runtime.
inline bool is_known(const ovl_op& op) {
  return op.kind <= OVL_OP_COMPARE &&
         visit_descriptor(op, [](const auto& whole) { return is_known(whole); });
}

}  // namespace ovl::numeric
