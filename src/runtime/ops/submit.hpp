#pragma once

// Hands work to a device, in order with the other work on its tensors.

#include <cstdint>
#include <span>

#include "runtime/ops/copy.hpp"

namespace ovl::detail {

/// A tensor in ordinary host memory is taken for `host_memory`.
CopyOperand placed(const TensorImpl& tensor, std::uint16_t host_memory = OVL_MEMORY_HOST);

inline ovl_operand describe_dense(const Tensor& tensor) {
  return describe(placed(impl(tensor)), nullptr);
}

/// No descriptor may touch what another writes. False if the plugin declined.
bool submit_batch(const char* call, const DeviceImpl& device, CopyTensors tensors,
                  std::span<const ovl_op* const> ops, const Stream& stream);

/// False if the plugin declined. A tensor in ordinary host memory is taken for `host_memory`: a
/// staging buffer, or an inline value.
bool try_submit(const char* call, const DeviceImpl& device, CopyTensors tensors,
                std::uint32_t transform, const Stream& stream,
                std::uint16_t host_memory = OVL_MEMORY_PINNED);

/// A copy of one type, within the device or between it and pinned memory. What the plugin declines
/// is sent again as one flat copy for each dense run, or goes by way of the host if it splits
/// bytes.
void submit_plain(const char* call, const DeviceImpl& device, const TensorImpl& source,
                  const TensorImpl& destination, const Stream& stream);

}  // namespace ovl::detail
