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
                           std::size_t count, const Allocator& allocator, const Stream& stream);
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
                   const Allocator& allocator = {}, const Stream& stream = {}) {
  return detail::from_values(element::from<T>(), shape, values.begin(), values.size(), allocator,
                             stream);
}

/// The same, from a vector, an array or a span. T, if given, must be the type that it holds.
template <class T = void, class Range>
requires requires(const Range& range) { std::data(range); }
Tensor from_values(const Shape& shape, const Range& values, const Allocator& allocator = {},
                   const Stream& stream = {}) {
  using Value = std::remove_cvref_t<decltype(*std::data(values))>;
  static_assert(std::is_void_v<T> || std::is_same_v<T, Value>, "To convert the values, use astype");
  return detail::from_values(element::from<Value>(), shape, std::data(values), std::size(values),
                             allocator, stream);
}

}  // namespace ovl
