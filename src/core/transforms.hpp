#pragma once

// What a copy may compute on the way, shared by every back end. C++17, for device compilers.

#include "core/conversion_route.hpp"

namespace ovl::numeric {

constexpr std::uint32_t kLastTransform = OVL_TRANSFORM_QUANTIZE_BF16;

constexpr bool quantizes(std::uint32_t transform) { return transform >= OVL_TRANSFORM_QUANTIZE; }

/// How a quotient becomes a value that the ordinary conversion takes to the quantised type.
enum class Grid : std::uint8_t { integers, f8, f4 };

constexpr Grid grid_of(element::Type type) {
  return !type.is_real() ? Grid::integers : type.is_packed() ? Grid::f4 : Grid::f8;
}

template <class T>
constexpr Grid kGrid = !kIsFloat<T>                ? Grid::integers
                       : std::is_same_v<T, F4E2M1> ? Grid::f4
                                                   : Grid::f8;

constexpr float kMostF8 = 57344;

OVL_RULE float quantize(std::uint32_t transform, Grid grid, float value, float zero, float scale) {
  float quotient = value / scale;
  if (transform == OVL_TRANSFORM_QUANTIZE_F16) {
    quotient = decode(round_to_f16(quotient));
  } else if (transform == OVL_TRANSFORM_QUANTIZE_BF16) {
    quotient = decode(round_to_bf16(quotient));
  }
  if (grid == Grid::integers) {
    return std::rint(quotient) + zero;
  }
  if (grid == Grid::f4) {
    return quotient + zero;
  }
  // In ONNX, -0 keeps its sign here, and f8e5m2 saturates rather than overflow.
  const float sum = quotient - (0 - zero);
  const float floored = sum < -kMostF8 ? -kMostF8 : sum;
  return floored > kMostF8 ? kMostF8 : floored;
}

/// `transform` is not NONE.
template <class Float>
OVL_RULE Float apply(std::uint32_t transform, Grid grid, Float value, Float a, Float b) {
  if constexpr (std::is_same_v<Float, float>) {
    if (transform == OVL_TRANSFORM_DEQUANTIZE) {
      return (value - a) * b;
    }
    if (quantizes(transform)) {
      return quantize(transform, grid, value, a, b);
    }
  }
  return (value - a) / b;
}

}  // namespace ovl::numeric
