#include "runtime/ops/site.hpp"

#include "core/fault.hpp"
#include "core/indices.hpp"
#include "runtime/devices/device_impl.hpp"
#include "runtime/devices/dispatch.hpp"
#include "runtime/ops/submit.hpp"

namespace ovl::detail {
namespace {

void throw_if_written(const char* call, const ovl_fault& fault) {
  if (fault.state != OVL_FAULT_CLEAR) {
    fail(ErrorCode::out_of_range, call, fault);
  }
}

element::Type entry_type(const Tensor& entries) {
  return impl(entries).type == element::i32 ? element::i32 : element::i64;
}

}  // namespace

Tensor Site::allocate(element::Type type, const Shape& shape) const {
  return allocate_tensor(call_, type, shape, is_host() ? Allocator() : device_->memory, stream_);
}

Tensor Site::copy_here(const Tensor& tensor, element::Type type) const {
  Tensor result = allocate(type, impl(tensor).shape);
  copy(call_, impl(tensor), impl(result), stream_);
  return result;
}

Tensor Site::bring(const Tensor& tensor, element::Type type) const {
  return holds(tensor) && impl(tensor).type == type ? tensor : copy_here(tensor, type);
}

Tensor Site::bring_dense(const Tensor& tensor, element::Type type) const {
  return impl(tensor).contiguous ? bring(tensor, type) : copy_here(tensor, type);
}

Tensor Site::bring_entries(const Tensor& entries, std::uint32_t kind, std::int64_t highest) const {
  if (!is_host() && device_of(impl(entries)) == nullptr) {
    check_entries(call_, entries, kind, highest, stream_);
  }
  return bring_dense(entries, entry_type(entries));
}

bool Site::run(const ovl_op& op, CopyTensors tensors) const {
  const ovl_op* const address = &op;
  if (!is_host()) {
    return submit_batch(call_, *device_, tensors, {&address, 1}, stream_);
  }
  order_before(call_, tensors, nullptr);
  dispatch(call_, {&address, 1}, std::max(tensors[0]->size, tensors[1]->size),
           Access::impl(stream_));
  return true;
}

std::pair<ovl_fault*, Ticket> Site::device_fault() const {
  device_->require_usable(call_);
  Queue& queue = queue_for(*device_, stream_);
  return {queue.fault(), queue.take_ticket()};
}

void Site::report_now(const ovl_fault& on_host) const {
  throw_if_written(call_, on_host);
  if (!is_host() && !device_->has_streams()) {
    queue_for(*device_, stream_).report_fault(call_);
  }
}

const TensorImpl& entries_of(const Tensor& entries, const char* call, const char* role) {
  const TensorImpl& tensor = impl_of(entries, call, role);
  if (!tensor.type.is_integer()) {
    fail(ErrorCode::type_mismatch, call, "the ", role, " must hold integers, but is ", tensor, ".");
  }
  return tensor;
}

void check_entries(const char* call, const Tensor& entries, std::uint32_t kind,
                   std::int64_t highest, const Stream& stream) {
  const Tensor dense = Site(call, nullptr, stream).bring_dense(entries, entry_type(entries));
  const numeric::Indices values{static_cast<const std::byte*>(dense.data<const void>()),
                                impl(dense).type == element::i64};
  const auto count = static_cast<std::int64_t>(impl(dense).size);
  throw_if_written(call, numeric::IndexRule{values, count, highest, kind, 0}.first_fault());
}

}  // namespace ovl::detail
