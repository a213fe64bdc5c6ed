#pragma once

// The copy primitive on tensors: it checks, resolves overlap, plans and dispatches.

#include <cstdint>
#include <span>

#include "core/copy_plan.hpp"
#include "runtime/devices/device_impl.hpp"
#include "runtime/tensor/tensor_impl.hpp"

namespace ovl::detail {

/// What a copy computes on the way. `a` and `b` have the type to compute in, and broadcast to the
/// destination.
struct Transform {
  std::uint32_t kind = OVL_TRANSFORM_NONE;
  const TensorImpl* a = nullptr;
  const TensorImpl* b = nullptr;
};

/// The tensor that an operation writes, and then those that it reads.
using CopyTensors = std::span<const TensorImpl* const>;

/// For a handle that is known not to be null.
inline const TensorImpl& impl(const Tensor& tensor) { return *Access::impl(tensor); }

inline CopyOperand operand_of(const TensorImpl& tensor) {
  return {tensor.storage->base, tensor.offset, tensor.type, &tensor.shape, &tensor.strides};
}

/// The device whose memory holds a tensor. Null for host memory, pinned or not.
inline const DeviceImpl* device_of(const TensorImpl& tensor) {
  const MemorySpace space = tensor.space();
  return space.is_host() ? nullptr : Access::impl(space.device());
}

/// Throws if it is read-only or overlaps itself.
void check_writable(const char* call, const TensorImpl& destination);
/// The same, and if it has another type or shape.
void check_result(const char* call, const TensorImpl& destination, element::Type type,
                  const Shape& shape);

/// `input`, or a copy if writing the destination might change it.
Tensor apart_from(const char* call, const Tensor& input, const TensorImpl& destination,
                  const Stream& stream);

/// Has `queue`, or with null the host, wait for earlier work on them. The first is to be written.
void order_before(const char* call, CopyTensors tensors, Queue* queue);

void check_broadcasts(const char* call, const char* role, const TensorImpl& input,
                      const TensorImpl& destination);

void copy(const char* call, const TensorImpl& source, const TensorImpl& destination,
          const Stream& stream, const Transform& transform = {});

/// Runs a checked, non-empty copy whose destination overlaps no input, other than in place.
void execute(const char* call, const TensorImpl& source, const TensorImpl& destination,
             const Stream& stream, const Transform& transform = {});

/// `given`, except that the default allocator stands for the memory of the tensor's device.
inline const Allocator& allocator_near(const TensorImpl& tensor, const Allocator& given) {
  const DeviceImpl* device = device_of(tensor);
  return device != nullptr && given.is_default() ? device->memory : given;
}

/// A row-major tensor from that allocator.
Tensor allocate_near(const char* call, const TensorImpl& source, element::Type type,
                     const Shape& shape, const Allocator& allocator, const Stream& stream);

/// The same, of the source's shape.
inline Tensor allocate_result(const char* call, const TensorImpl& source, element::Type type,
                              const Allocator& allocator, const Stream& stream) {
  return allocate_near(call, source, type, source.shape, allocator, stream);
}

/// Copies into such a tensor.
Tensor copy_as(const char* call, const TensorImpl& source, element::Type type,
               const Allocator& allocator, const Stream& stream);

void fill(const char* call, const TensorImpl& destination, const Scalar& value,
          const Stream& stream);

}  // namespace ovl::detail
