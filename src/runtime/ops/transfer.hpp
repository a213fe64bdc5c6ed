#pragma once

#include "runtime/ops/copy.hpp"

namespace ovl::detail {

/// The axes, slowest first.
Axes memory_order(const Tensor& tensor);

/// Moves elements between the host and a device, or between two devices. The tensors have one
/// shape, which is not empty, and any layouts. Their types may differ only if one is on the host,
/// which then converts.
void transfer(const char* call, const Tensor& source, const Tensor& destination,
              const Stream& stream);

/// An uninitialised tensor on `device` (null for the host) with no gaps, whose axes lie in the
/// order of `model`'s.
Tensor allocate_like(const char* call, const Tensor& model, const DeviceImpl* device,
                     const Stream& stream);

}  // namespace ovl::detail
