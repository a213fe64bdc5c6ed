#pragma once

#include "openvino_like/export.hpp"
#include "openvino_like/tensor.hpp"

namespace ovl {

/// Writes `(source - mean) / scale` into `destination`, in one pass whatever the layouts.
///
/// The three inputs broadcast to the destination, which must be floating point and may overlap
/// them. The arithmetic is in f32, or in f64 if the destination is f64 or the source is f64 or an
/// integer of 32 bits or more.
OVL_API void normalize(const Tensor& source, const Tensor& mean, const Tensor& scale,
                       const Tensor& destination, const Stream& stream = {});

/// The same, into a new row-major tensor of the source's shape.
OVL_API Tensor normalize(const Tensor& source, const Tensor& mean, const Tensor& scale,
                         element::Type type = element::f32, const Allocator& allocator = {},
                         const Stream& stream = {});

struct Tolerance {
  double relative = 1e-5;
  double absolute = 1e-8;
  bool equal_nan = false;
};

/// Whether `|actual - expected| <= absolute + relative * |expected|` everywhere. An infinity is
/// close only to itself. The shapes broadcast against each other, and the types may differ.
OVL_API bool allclose(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance = {},
                      const Stream& stream = {});

/// Whether the shapes are the same and all values are equal. The types may differ, and NaN equals
/// nothing.
OVL_API bool equal(const Tensor& left, const Tensor& right, const Stream& stream = {});

}  // namespace ovl
