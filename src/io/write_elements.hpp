#pragma once

// Every format's writer comes down to this.

#include <functional>

#include "openvino_like/io.hpp"

namespace ovl::io {

/// Gives `write` the elements in row-major order, in one or more pieces.
void write_elements(const Tensor& tensor, const Stream& stream,
                    const std::function<void(const void*, std::size_t)>& write);

/// Gives each entry's tensor, checked against the entry.
using Producer = std::function<Tensor(const TensorInfo&)>;

}  // namespace ovl::io
