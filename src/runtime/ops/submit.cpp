#include "runtime/ops/submit.hpp"

#include <array>
#include <vector>

#include "core/conversion_route.hpp"
#include "runtime/devices/device_impl.hpp"
#include "runtime/devices/dispatch.hpp"
#include "runtime/devices/plugin_call.hpp"

namespace ovl::detail {

CopyOperand placed(const TensorImpl& tensor, std::uint16_t host_memory) {
  CopyOperand operand = operand_of(tensor);
  const DeviceImpl* device = device_of(tensor);
  operand.memory = device != nullptr ? std::uint16_t{OVL_MEMORY_DEVICE} : host_memory;
  operand.device = device != nullptr ? device->index : 0;
  return operand;
}

bool submit_batch(const char* call, const DeviceImpl& device, CopyTensors tensors,
                  std::span<const ovl_op* const> ops, const Stream& stream) {
  device.require_usable(call);
  Queue& queue = queue_for(device, stream);
  order_before(call, tensors, &queue);
  const ovl_context context{sizeof context, 0, queue.handle(), nullptr, nullptr, 1};
  Message message;
  const ovl_status status =
      device.table->submit(device.handle, &context, ops.data(), ops.size(), message.get());
  if (status == OVL_UNSUPPORTED) {
    return false;
  }
  // A batch that failed may have queued some of its work.
  for (std::size_t k = 0; k < tensors.size(); ++k) {
    if (const TrackedMemory* memory = tensors[k]->tracked()) {
      memory->note_use(queue, k == 0);
    }
  }
  if (status != OVL_OK) {
    fail_plugin_call(call, device.name, status, message);
  }
  record_backend(Access::impl(stream), Backend::plugin);
  return true;
}

namespace {

/// The bytes from the first that a tensor reaches to the last.
Tensor bytes_under(const TensorImpl& tensor) {
  const Range bytes = tensor.byte_range();
  Tensor result = begin_view(tensor);
  TensorImpl& view = *Access::impl(result);
  view.type = element::u8;
  view.offset = bytes.begin;
  view.shape = {static_cast<std::size_t>(bytes.end - bytes.begin)};
  view.strides = {1};
  finish_view(view);
  return result;
}

/// The bytes under a packed tensor, copied to the host, and its layout on them.
struct Mirror {
  Mirror(const TensorImpl& tensor, const Stream& stream)
      : original(bytes_under(tensor)),
        bytes(original.to(Device(), stream)),
        values(Tensor::wrap(
            tensor.type, tensor.shape, bytes.data(), bytes.get_size(),
            {.strides = tensor.strides,
             .offset = static_cast<std::size_t>(tensor.offset - 2 * impl(original).offset)})) {}

  Tensor original;
  Tensor bytes;
  Tensor values;
};

/// Collects the dense runs of a plan into batches of flat copies.
class RunSubmitter {
 public:
  RunSubmitter(const char* call, const DeviceImpl& device, CopyTensors tensors,
               const Stream& stream)
      : call_(call),
        device_(device),
        tensors_(tensors),
        stream_(stream),
        operands_{placed(*tensors[0], OVL_MEMORY_PINNED), placed(*tensors[1], OVL_MEMORY_PINNED)},
        plan_(operands_, OVL_TRANSFORM_NONE) {}

  void run() {
    const ovl_copy_op& whole = plan_.descriptor();
    if (numeric::type_of(whole.dst).is_packed()) {
      const Mirror from(*tensors_[1], stream_);
      const Mirror to(*tensors_[0], stream_);
      from.values.copy_to(to.values, stream_);
      to.bytes.copy_to(to.original, stream_);
      return;
    }
    operands_[0].type = operands_[1].type = numeric::type_of(whole.dst);
    const std::size_t last = whole.rank - 1U;
    const bool dense = whole.dst.strides[last] == 1 && whole.src.strides[last] == 1;
    run_length_ = dense ? whole.extents[last] : 1;
    add_runs(0, dense ? last : whole.rank, whole.dst.offset, whole.src.offset);
    flush();
  }

 private:
  static constexpr std::size_t kBatchSize = 256;

  void add_runs(std::size_t axis, std::size_t axes, std::int64_t to, std::int64_t from) {
    const ovl_copy_op& whole = plan_.descriptor();
    if (axis < axes) {
      for (std::int64_t index = 0; index < whole.extents[axis]; ++index) {
        add_runs(axis + 1, axes, to + index * whole.dst.strides[axis],
                 from + index * whole.src.strides[axis]);
      }
      return;
    }
    if (batch_.size() == kBatchSize) {
      flush();
    }
    ovl_copy_op& flat =
        batch_.emplace_back(describe_flat_copy(operands_[0], operands_[1], run_length_));
    flat.dst.offset = to;
    flat.src.offset = from;
  }

  void flush() {
    std::array<const ovl_op*, kBatchSize> ops;
    for (std::size_t index = 0; index < batch_.size(); ++index) {
      ops[index] = &batch_[index].op;
    }
    if (!submit_batch(call_, device_, tensors_, {ops.data(), batch_.size()}, stream_)) {
      fail(ErrorCode::plugin, call_, device_.name,
           " declined a flat copy, which every device must run.");
    }
    batch_.clear();
  }

  const char* call_;
  const DeviceImpl& device_;
  CopyTensors tensors_;
  const Stream& stream_;
  std::array<CopyOperand, 2> operands_;
  CopyPlan plan_;
  std::int64_t run_length_ = 1;
  std::vector<ovl_copy_op> batch_;
};

}  // namespace

bool try_submit(const char* call, const DeviceImpl& device, CopyTensors tensors,
                std::uint32_t transform, const Stream& stream, std::uint16_t host_memory) {
  const auto operand = [&](std::size_t k) {
    return placed(*tensors[k < tensors.size() ? k : 1], host_memory);
  };
  const std::array operands{operand(0), operand(1), operand(2), operand(3)};
  const CopyPlan plan({operands.data(), tensors.size()}, transform);
  const ovl_op* const op = &plan.descriptor().op;
  return submit_batch(call, device, tensors, {&op, 1}, stream);
}

void submit_plain(const char* call, const DeviceImpl& device, const TensorImpl& source,
                  const TensorImpl& destination, const Stream& stream) {
  const std::array tensors{&destination, &source};
  if (!try_submit(call, device, tensors, OVL_TRANSFORM_NONE, stream)) {
    RunSubmitter(call, device, tensors, stream).run();
  }
}

}  // namespace ovl::detail
