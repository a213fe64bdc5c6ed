#include "runtime/ops/prepared_copy.hpp"

#include "runtime/devices/plugin_call.hpp"
#include "runtime/devices/registry.hpp"
#include "runtime/ops/copy.hpp"

namespace ovl::detail {
namespace {

/// The bytes that a tensor reaches, counted from its first element.
Range bytes_around(const TensorImpl& tensor) {
  return to_bytes(*reach(tensor.shape, tensor.strides), tensor.type.storage_bits());
}

std::int64_t bytes_to(const ovl_operand& planned, const TensorImpl& tensor) {
  return (planned.offset - tensor.offset) * static_cast<std::int64_t>(tensor.type.size());
}

}  // namespace

PreparedCopy::~PreparedCopy() {
  if (plan_ != nullptr) {
    plan_->destroy(plan_);
  }
}

void PreparedCopy::Layout::set(const TensorImpl& tensor) {
  rank = tensor.shape.size();
  for (std::size_t axis = 0; axis < rank; ++axis) {
    axes[axis] = {tensor.shape[axis], tensor.strides[axis]};
  }
}

void PreparedCopy::prepare(const char* call, const TensorImpl& source,
                           const TensorImpl& destination) {
  check_broadcasts(call, "source", source, destination);
  check_writable(call, destination);
  // Loading the plugin may log, and the sink may copy.
  const DeviceImpl* const device = host_device();
  types_ = device != nullptr ? types_of(source, destination) : 0;
  source_.set(source);
  destination_.set(destination);
  is_ready_ = false;
  if (device == nullptr || device->table->prepare_copy == nullptr || source.type.is_packed() ||
      destination.type.is_packed()) {
    return;
  }
  const std::array operands{operand_of(destination), operand_of(source)};
  const CopyPlan plan(operands, OVL_TRANSFORM_NONE);
  source_.start = bytes_to(plan.descriptor().src, source);
  destination_.start = bytes_to(plan.descriptor().dst, destination);
  const Range read = bytes_around(source);
  const Range written = bytes_around(destination);
  overlap_shift_ = static_cast<std::uintptr_t>(written.end - 1 - read.begin);
  overlap_span_ = overlap_shift_ + static_cast<std::uintptr_t>(read.end - written.begin);
  ovl_copy_op anywhere = plan.descriptor();
  anywhere.dst.base = anywhere.src.base = nullptr;
  anywhere.dst.offset = anywhere.src.offset = 0;
  // After a failure the copy is submitted, which reports what still fails, and the next tries
  // again.
  Message message;
  const ovl_status status =
      device->table->prepare_copy(device->handle, &anywhere, &plan_, message.get());
  is_ready_ = status == OVL_OK;
  types_ = is_ready_ || status == OVL_UNSUPPORTED ? types_ : 0;
}

}  // namespace ovl::detail
