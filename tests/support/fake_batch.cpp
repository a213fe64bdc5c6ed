#include "support/fake_batch.hpp"

#include <algorithm>
#include <cstring>

#include "support/emulated_gpu.hpp"

namespace ovl::test::fake {
namespace {

/// A descriptor that owns what it points to.
template <class Op>
class Queued {
 public:
  explicit Queued(const Op& op) : op_(op) {
    if (ovl_copy_op* copy = copy_in(op_)) {
      extents_.assign(copy->extents, copy->extents + copy->rank);
      for (const ovl_operand* operand : operands_of(*copy)) {
        strides_.emplace_back(operand->strides, operand->strides + copy->rank);
        if (operand->memory == OVL_MEMORY_INLINE) {
          const std::byte* value = numeric::first_element(*operand);
          values_.emplace_back(value, value + numeric::type_of(*operand).size());
        }
      }
    }
  }

  /// Null if its memory is not live.
  const ovl_op* resolved() {
    if (ovl_copy_op* copy = copy_in(op_)) {
      copy->extents = extents_.data();
      auto strides = strides_.begin();
      for (ovl_operand* operand : operands_of(*copy)) {
        operand->strides = (strides++)->data();
      }
    }
    return point_at_real_memory(op_) ? &op_.op : nullptr;
  }

 private:
  static ovl_copy_op* copy_in(Op& op) {
    if constexpr (std::is_same_v<Op, ovl_copy_op>) {
      return &op;
    } else if constexpr (std::is_same_v<Op, ovl_index_op>) {
      return &op.row;
    } else {
      return nullptr;
    }
  }

  static std::vector<ovl_operand*> operands_of(ovl_copy_op& copy) {
    std::vector all{&copy.dst, &copy.src, &copy.a, &copy.b};
    all.resize(copy.transform == OVL_TRANSFORM_NONE ? 2 : 4);
    return all;
  }

  /// For `count` elements `step` apart, and around each the copy's axes if it has strides.
  bool resolve_operand(ovl_operand& operand, std::int64_t count = 1, std::int64_t step = 1) {
    if (operand.memory == OVL_MEMORY_INLINE) {
      operand.base = values_[values_used_++].data();
      operand.offset = 0;
      return true;
    }
    std::int64_t low = operand.offset;
    std::int64_t high = operand.offset + 1;
    (step < 0 ? low : high) += (count - 1) * step;
    for (std::size_t axis = 0; operand.strides != nullptr && axis < extents_.size(); ++axis) {
      (operand.strides[axis] < 0 ? low : high) += (extents_[axis] - 1) * operand.strides[axis];
    }
    const std::int64_t bits = ovl_storage_bits(operand.type);
    operand.base = resolve(operand.base, low * bits >> 3, (high * bits + 7) >> 3, operand.memory,
                           operand.device);
    return operand.base != nullptr;
  }

  static bool is_live(const ovl_fault* fault) {
    return resolve(fault, 0, sizeof *fault, OVL_MEMORY_PINNED, 0) != nullptr;
  }

  bool point_at_real_memory(ovl_copy_op& copy) {
    return std::ranges::all_of(operands_of(copy),
                               [&](ovl_operand* operand) { return resolve_operand(*operand); });
  }
  bool point_at_real_memory(ovl_index_op& op) {
    const bool gathers = op.op.kind == OVL_OP_GATHER;
    return resolve_operand(op.row.dst, gathers ? op.count : op.limit, op.dst_step) &&
           resolve_operand(op.row.src, gathers ? op.limit : op.count, op.src_step) &&
           resolve_operand(op.indices, op.count) && is_live(op.fault);
  }
  bool point_at_real_memory(ovl_reduce_op& op) {
    return resolve_operand(op.dst, op.segments * op.width) &&
           resolve_operand(op.src, op.rows * op.width) &&
           resolve_operand(op.splits, op.segments + 1) && is_live(op.fault);
  }
  bool point_at_real_memory(ovl_compare_op& op) {
    return resolve_operand(op.differs) && resolve_operand(op.actual, op.count) &&
           resolve_operand(op.expected, op.count);
  }

  Op op_;
  std::vector<std::int64_t> extents_;
  std::vector<std::vector<std::int64_t>> strides_;
  std::vector<std::vector<std::byte>> values_;
  std::size_t values_used_ = 0;
};

bool is_flat(const ovl_op& op) {
  const auto& copy = reinterpret_cast<const ovl_copy_op&>(op);
  return op.kind == OVL_OP_COPY && numeric::is_plain(copy) &&
         !numeric::type_of(copy.dst).is_packed() && copy.rank == 1 && copy.dst.strides[0] == 1 &&
         copy.src.strides[0] == 1 && copy.src.memory != OVL_MEMORY_INLINE;
}

struct QueuedBatch {
  void operator()() {
    std::vector<const ovl_op*> for_kernels;
    for (auto& queued : ops) {
      const ovl_op* op = std::visit([](auto& whole) { return whole.resolved(); }, queued);
      if (op == nullptr) {
        continue;
      }
      ++world().counters.copies_run;
      const bool crosses = cuda::is_transfer(*op, board->index);
      if (!crosses && !board->flat_only) {
        for_kernels.push_back(op);
        continue;
      }
      const auto& copy = *reinterpret_cast<const ovl_copy_op*>(op);
      const std::size_t bytes =
          static_cast<std::size_t>(copy.extents[0]) * numeric::type_of(copy.dst).size();
      std::memcpy(numeric::first_element(copy.dst), numeric::first_element(copy.src), bytes);
      world().counters.bytes_over_links += crosses ? bytes : 0;
    }
    EmulatedGpu gpu;
    // Low limits make ordinary tests take the paths of vast tensors.
    gpu.most_elements = 50000;
    gpu.least_tiled_elements = 200;
    gpu.most_unshared_bytes = 20000;
    cuda::launch_all(for_kernels, unordered, gpu);
  }

  const Board* board;
  bool unordered;
  std::vector<std::variant<Queued<ovl_copy_op>, Queued<ovl_index_op>, Queued<ovl_reduce_op>,
                           Queued<ovl_compare_op>>>
      ops{};
};

}  // namespace

bool accepts(const Board& board, const ovl_op& op) {
  if (!cuda::is_transfer(op, board.index)) {
    return board.flat_only ? is_flat(op) : cuda::has_kernels(op);
  }
  if (!is_flat(op)) {
    world().violations.emplace_back("a transfer was not flat");
  }
  const ovl_operand& source = reinterpret_cast<const ovl_copy_op&>(op).src;
  const bool from_peer = source.memory == OVL_MEMORY_DEVICE && source.device != board.index;
  return is_flat(op) && !(board.flat_only && from_peer);
}

std::function<void()> task_for(const Board& board, std::span<const ovl_op* const> ops,
                               bool unordered) {
  QueuedBatch batch{&board, unordered};
  for (const ovl_op* op : ops) {
    numeric::visit_descriptor(*op,
                              [&](const auto& whole) { batch.ops.emplace_back(Queued(whole)); });
  }
  return batch;
}

}  // namespace ovl::test::fake
