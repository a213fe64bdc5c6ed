#pragma once

// Arithmetic on shapes and strides. Positions count elements, and become bytes only through an
// element's storage bits, so all of it holds for types narrower than a byte.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "openvino_like/shape.hpp"

namespace ovl::detail {

/// No tensor reaches further than this many elements, so a position times the bits of the widest
/// type still fits an int64_t.
inline constexpr std::int64_t kMaxElements = (std::int64_t{1} << 56) - 1;

/// For a shape whose plain product is 0 or too large: returns 0, or throws.
[[gnu::noinline]] std::size_t size_if_empty(const char* call, const Shape& shape);

/// The number of elements. Throws if the non-zero lengths multiply to more than kMaxElements.
inline std::size_t checked_size(const char* call, const Shape& shape) {
  std::size_t product = 1;
  for (const std::size_t length : shape) {
    if (__builtin_mul_overflow(product, length, &product)) [[unlikely]] {
      return size_if_empty(call, shape);
    }
  }
  return product - 1 < kMaxElements ? product : size_if_empty(call, shape);
}

/// `shape` has passed checked_size, and `strides` has its rank.
inline void set_row_major(const Shape& shape, Strides& strides) {
  const std::size_t* lengths = shape.data();
  std::int64_t* steps = strides.data();
  std::size_t step = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    steps[axis] = static_cast<std::int64_t>(step);
    step *= lengths[axis];
  }
}

/// For a non-empty layout.
inline bool is_row_major(const Shape& shape, const Strides& strides) {
  const std::size_t* lengths = shape.data();
  const std::int64_t* steps = strides.data();
  std::size_t step = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (lengths[axis] != 1 && steps[axis] != static_cast<std::int64_t>(step)) {
      return false;
    }
    step *= lengths[axis];
  }
  return true;
}

/// The half-open interval [begin, end).
struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// The bytes that hold any part of these elements.
constexpr Range to_bytes(Range elements, std::size_t storage_bits) {
  const auto bits = static_cast<std::int64_t>(storage_bits);
  return {(elements.begin * bits) >> 3, (elements.end * bits + 7) >> 3};
}

constexpr std::size_t byte_size(std::size_t count, std::size_t storage_bits) {
  return (count * storage_bits + 7) / 8;
}

/// The positions that a non-empty layout reaches, counted from its first element. Nothing if they
/// span more than kMaxElements.
std::optional<Range> reach(const Shape& shape, const Strides& strides);

/// Whether each axis of a non-empty layout steps forward over all that the later axes reach.
bool is_nested(const Shape& shape, const Strides& strides);

/// Whether two indices of a non-empty layout name one element. Exact.
bool overlaps_itself(const Shape& shape, const Strides& strides);

/// Strides that give a non-empty layout a new shape of the same size without moving an element.
std::optional<Strides> reshaped_strides(const Shape& shape, const Strides& strides,
                                        const Shape& new_shape);

/// Whether `shape` stretches to `target` by NumPy's rules for assignment, which let it have more
/// leading axes of length 1.
bool broadcasts_to(const Shape& shape, const Shape& target);

/// The stride, after broadcasting, of the axis that lies `from_end` axes before the last.
inline std::int64_t broadcast_stride(const Shape& shape, const Strides& strides,
                                     std::size_t from_end) {
  if (from_end >= shape.size()) {
    return 0;
  }
  const std::size_t axis = shape.size() - 1 - from_end;
  return shape[axis] == 1 ? 0 : strides[axis];
}

/// The shape that both broadcast to.
std::optional<Shape> common_shape(const Shape& left, const Shape& right);

}  // namespace ovl::detail
