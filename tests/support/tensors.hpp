#pragma once

#include <cstdint>
#include <numeric>
#include <openvino_like/openvino_like.hpp>
#include <vector>

namespace ovl::test {

/// 0, 1, 2, ... in row-major order.
inline Tensor counting(const Shape& shape, element::Type type = element::i32) {
  std::vector<int> values(shape_size(shape));
  std::iota(values.begin(), values.end(), 0);
  return from_values(shape, values).astype(type);
}

inline std::vector<int> ints(const Tensor& tensor) { return tensor.to_vector<int>(); }

}  // namespace ovl::test
