#pragma once

#include "runtime/ops/copy.hpp"

namespace ovl::detail {

/// A gather or a scatter whose shapes and types have been checked.
void copy_rows(const char* call, std::uint32_t kind, const Tensor& source, const Tensor& indices,
               const Tensor& destination, std::size_t axis, const Stream& stream);

}  // namespace ovl::detail
