#pragma once

#include "python/bindings.hpp"

namespace ovl::python {

bool is_producer(nb::handle object);

/// Shares the memory of a producer or a capsule. With `must_share`, a producer's copy is refused.
Tensor import_tensor(nb::handle object, const Stream& stream = {}, bool must_share = false);

}  // namespace ovl::python
