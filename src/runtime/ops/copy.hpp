#pragma once

// The copy primitive on tensors: it checks, resolves overlap, plans and dispatches.

#include <cstdint>

#include "runtime/tensor/tensor_impl.hpp"

namespace ovl::detail {

/// What a copy computes on the way. `a` and `b` have the type to compute in, and broadcast to the
/// destination.
struct Transform {
  std::uint32_t kind = OVL_TRANSFORM_NONE;
  const TensorImpl* a = nullptr;
  const TensorImpl* b = nullptr;
};

void check_broadcasts(const char* call, const char* role, const TensorImpl& input,
                      const TensorImpl& destination);

void copy(const char* call, const TensorImpl& source, const TensorImpl& destination,
          const Stream& stream, const Transform& transform = {});

/// Copies into a new row-major tensor.
Tensor copy_as(const char* call, const TensorImpl& source, element::Type type,
               const Allocator& allocator, const Stream& stream);

void fill(const char* call, const TensorImpl& destination, const Scalar& value,
          const Stream& stream);

}  // namespace ovl::detail
