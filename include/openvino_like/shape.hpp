#pragma once

#include <cstddef>
#include <cstdint>

#include "openvino_like/dims.hpp"
#include "openvino_like/export.hpp"

namespace ovl {

/// The length of each axis. An empty Shape is a scalar.
class Shape : public Dims<std::size_t> {
 public:
  using Dims::Dims;
};

/// The step along each axis, in elements (not bytes).
class Strides : public Dims<std::int64_t> {
 public:
  using Dims::Dims;
};

/// A position in a tensor.
class Coordinate : public Dims<std::size_t> {
 public:
  using Dims::Dims;
  Coordinate() = default;
  /// The far corner of a tensor of this shape.
  Coordinate(const Shape& shape) : Dims(shape) {}
};

/// Axis numbers. Negative ones count from the end.
using Axes = Dims<int>;

/// The number of elements. Throws on overflow.
OVL_API std::size_t shape_size(const Shape& shape);

/// The strides of a dense tensor whose last axis is the fastest. Throws on overflow.
OVL_API Strides row_major_strides(const Shape& shape);

}  // namespace ovl
