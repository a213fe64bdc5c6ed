#pragma once

// The copy primitive on tensors: it checks, resolves overlap, plans and dispatches.

#include <cstdint>

#include "core/copy_plan.hpp"
#include "runtime/tensor/tensor_impl.hpp"

namespace ovl::detail {

/// What a copy computes on the way. `a` and `b` have the type to compute in, and broadcast to the
/// destination.
struct Transform {
  std::uint32_t kind = OVL_TRANSFORM_NONE;
  const TensorImpl* a = nullptr;
  const TensorImpl* b = nullptr;
};

inline CopyOperand operand_of(const TensorImpl& tensor) {
  return {tensor.storage->base, tensor.offset, tensor.type, &tensor.shape, &tensor.strides};
}

/// The device whose memory holds a tensor. Null for host memory, pinned or not.
inline const DeviceImpl* device_of(const TensorImpl& tensor) {
  const MemorySpace space = tensor.space();
  return space.is_host() ? nullptr : Access::impl(space.device());
}

void check_broadcasts(const char* call, const char* role, const TensorImpl& input,
                      const TensorImpl& destination);

void copy(const char* call, const TensorImpl& source, const TensorImpl& destination,
          const Stream& stream, const Transform& transform = {});

/// Runs a checked, non-empty copy whose destination overlaps no input, other than in place.
void execute(const char* call, const TensorImpl& source, const TensorImpl& destination,
             const Stream& stream, const Transform& transform = {});

/// A row-major tensor of the source's shape. With the default allocator it is on the source's
/// device.
Tensor allocate_result(const char* call, const TensorImpl& source, element::Type type,
                       const Allocator& allocator, const Stream& stream);

/// Copies into such a tensor.
Tensor copy_as(const char* call, const TensorImpl& source, element::Type type,
               const Allocator& allocator, const Stream& stream);

void fill(const char* call, const TensorImpl& destination, const Scalar& value,
          const Stream& stream);

}  // namespace ovl::detail
