#pragma once

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <type_traits>

#include "openvino_like/export.hpp"
#include "openvino_like/tensor.hpp"

namespace ovl {

namespace detail {
OVL_API Tensor from_values(element::Type type, const Shape& shape, const void* values,
                           std::size_t count, const Allocator& allocator);
}  // namespace detail

OVL_API Tensor full(element::Type type, const Shape& shape, const Scalar& value,
                    const Allocator& allocator = {}, const Stream& stream = {});
OVL_API Tensor zeros(element::Type type, const Shape& shape, const Allocator& allocator = {},
                     const Stream& stream = {});
OVL_API Tensor ones(element::Type type, const Shape& shape, const Allocator& allocator = {},
                    const Stream& stream = {});

/// Copies `values`, one for each element in row-major order:
/// `from_values<float>({2, 2}, {1, 2, 3, 4})`.
template <class T>
Tensor from_values(const Shape& shape, std::initializer_list<T> values,
                   const Allocator& allocator = {}) {
  return detail::from_values(element::from<T>(), shape, values.begin(), values.size(), allocator);
}

/// The same, from a vector, an array or a span.
template <class Range>
requires requires(const Range& range) { std::data(range); }
Tensor from_values(const Shape& shape, const Range& values, const Allocator& allocator = {}) {
  using Value = std::remove_pointer_t<decltype(std::data(values))>;
  return detail::from_values(element::from<Value>(), shape, std::data(values), std::size(values),
                             allocator);
}

}  // namespace ovl
