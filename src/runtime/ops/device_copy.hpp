#pragma once

#include "runtime/ops/submit.hpp"

namespace ovl::detail {

/// `execute` for a copy with a tensor in device memory. It computes where the fewest bytes have to
/// cross a link, and on the host if the device declines.
void device_copy(const char* call, CopyTensors tensors, std::uint32_t transform,
                 const Stream& stream);

}  // namespace ovl::detail
