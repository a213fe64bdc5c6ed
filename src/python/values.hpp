#pragma once

#include "python/bindings.hpp"

namespace ovl::python {

/// A number, or nested sequences of them, as boolean, i64, u64, f64 or c128: the first that fits.
Tensor tensor_of_values(nb::handle values);

}  // namespace ovl::python
