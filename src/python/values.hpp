#pragma once

#include "python/bindings.hpp"

namespace ovl::python {

/// A number, or nested sequences of them. With no `type`, a NumPy scalar keeps its own, and the
/// rest take the first that fits of boolean, i64, u64, f64 and c128.
Tensor tensor_of_values(nb::handle values, element::Type type);

}  // namespace ovl::python
