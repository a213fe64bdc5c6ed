#pragma once

#include "openvino_like/operations.hpp"

namespace ovl::detail {

/// `allclose` on the host, for tensors of one shape whose values no one type of a back end holds:
/// complex numbers, and 64-bit integers beside floats or the other sign.
bool are_close_in_any_types(const Tensor& actual, const Tensor& expected,
                            const Tolerance& tolerance, const Stream& stream);

}  // namespace ovl::detail
