#pragma once

// Indices and row splits, as every back end reads and checks them. C++17, for device compilers.

#include "core/conversion_route.hpp"

namespace ovl::numeric {

/// A run of i32 or i64.
struct Indices {
  static Indices of(const ovl_operand& operand) {
    return {first_element(operand), operand.type == OVL_I64};
  }

  OVL_RULE std::int64_t operator[](std::int64_t position) const {
#ifdef __CUDA_ARCH__
    return wide ? reinterpret_cast<const std::int64_t*>(first)[position]
                : reinterpret_cast<const std::int32_t*>(first)[position];
#else
    return wide ? load<std::int64_t>(first + 8 * position)
                : load<std::int32_t>(first + 4 * position);
#endif
  }

  const std::byte* first;
  bool wide;
};

/// The entries of a descriptor, and the values that they may have.
struct IndexRule {
  static IndexRule of(const ovl_index_op& op) {
    return {Indices::of(op.indices), op.count, op.limit - 1, op.op.kind, op.fault_tag};
  }
  static IndexRule of(const ovl_reduce_op& op) {
    return {Indices::of(op.splits), op.segments + 1, op.rows, op.op.kind, op.fault_tag};
  }

  /// Its state is OVL_FAULT_CLEAR if the entry is good.
  OVL_RULE ovl_fault judge(std::int64_t position) const {
    const std::int64_t value = entries[position];
    const std::int64_t before = kind == OVL_OP_REDUCE && position > 0 ? entries[position - 1] : 0;
    // A bad split before this one is no bound.
    const std::int64_t lowest = before < 0 || before > highest ? 0 : before;
    const bool good = lowest <= value && value <= highest;
    return {static_cast<std::uint32_t>(good ? OVL_FAULT_CLEAR : OVL_FAULT_WRITTEN),
            kind,
            position,
            value,
            lowest,
            highest,
            tag};
  }

  ovl_fault first_fault() const {
    ovl_fault fault{};
    for (std::int64_t position = 0; position < count && fault.state == OVL_FAULT_CLEAR;
         ++position) {
      fault = judge(position);
    }
    return fault;
  }

  Indices entries;
  std::int64_t count;
  std::int64_t highest;
  std::uint32_t kind;
  std::uint64_t tag;
};

}  // namespace ovl::numeric
