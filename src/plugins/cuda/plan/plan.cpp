#include "plugins/cuda/plan/plan.hpp"

#include "plugins/cuda/plan/copies.hpp"
#include "plugins/cuda/plan/rows.hpp"

namespace ovl::cuda {
namespace {

bool is_aligned(const ovl_operand& operand) {
  return reinterpret_cast<std::intptr_t>(operand.base) % width_of(operand) == 0;
}

bool can_run(const ovl_copy_op& op) {
  if (op.src.memory == OVL_MEMORY_INLINE) {
    return is_move(op) && is_aligned(op.dst);
  }
  return is_move(op) ||
         (is_aligned(op.dst) && is_aligned(op.src) &&
          (op.transform == OVL_TRANSFORM_NONE || (is_aligned(op.a) && is_aligned(op.b))));
}
bool can_run(const ovl_index_op& op) { return is_aligned(op.indices); }
bool can_run(const ovl_reduce_op& op) {
  return is_aligned(op.dst) && is_aligned(op.src) && is_aligned(op.splits);
}
bool can_run(const ovl_compare_op& op) { return is_aligned(op.actual) && is_aligned(op.expected); }

}  // namespace

bool is_transfer(const ovl_op& op, std::uint32_t device) {
  const auto is_elsewhere = [&](const ovl_operand& operand) {
    return operand.memory == OVL_MEMORY_PINNED ||
           (operand.memory == OVL_MEMORY_DEVICE && operand.device != device);
  };
  const auto& copy = reinterpret_cast<const ovl_copy_op&>(op);
  return op.kind == OVL_OP_COPY && (is_elsewhere(copy.dst) || is_elsewhere(copy.src));
}

bool has_kernels(const ovl_op& op) {
  return numeric::is_known(op) &&
         numeric::visit_descriptor(op, [](const auto& whole) { return can_run(whole); });
}

void launch_all(std::span<const ovl_op* const> ops, bool unordered, Launcher& launcher) {
  const auto launch_one = [&](const ovl_op& op) {
    numeric::visit_descriptor(op, [&](const auto& whole) { plan(whole, launcher); });
  };
  if (!unordered || ops.size() == 1) {
    for (const ovl_op* op : ops) {
      launch_one(*op);
    }
    return;
  }
  MoveBatch batch(launcher);
  for (const ovl_op* op : ops) {
    if (op->kind != OVL_OP_COPY || !batch.try_add(*reinterpret_cast<const ovl_copy_op*>(op))) {
      launch_one(*op);
    }
  }
  batch.flush();
}

}  // namespace ovl::cuda
