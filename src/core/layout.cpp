#include "core/layout.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <vector>

#include "core/error.hpp"

namespace ovl::detail {
namespace {

struct Step {
  std::int64_t stride;
  std::int64_t length;
};

/// Walks every element, for the rare layouts whose axes interleave.
bool visits_a_position_twice(std::span<const Step> steps, std::int64_t position,
                             std::vector<bool>& seen) {
  if (steps.empty()) {
    const bool before = seen[static_cast<std::size_t>(position)];
    seen[static_cast<std::size_t>(position)] = true;
    return before;
  }
  for (std::int64_t index = 0; index < steps.back().length; ++index) {
    if (visits_a_position_twice(steps.first(steps.size() - 1),
                                position + index * steps.back().stride, seen)) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::size_t size_if_empty(const char* call, const Shape& shape) {
  std::size_t product = 1;
  if (std::all_of(shape.begin(), shape.end(), [&](std::size_t length) {
        return !__builtin_mul_overflow(product, std::max<std::size_t>(length, 1), &product) &&
               product <= kMaxElements;
      })) {
    return 0;
  }
  const bool negative = std::any_of(shape.begin(), shape.end(), [](std::size_t length) {
    return static_cast<std::int64_t>(length) < 0;
  });
  fail(ErrorCode::overflow, call, "the size of shape ", shape, " overflows the limit of ",
       kMaxElements, " elements.", negative ? " Was a length negative?" : "");
}

std::optional<Range> reach(const Shape& shape, const Strides& strides) {
  Range range{0, 1};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::int64_t distance = 0;
    if (__builtin_mul_overflow(shape[axis] - 1, strides[axis], &distance) ||
        distance > kMaxElements || distance < -kMaxElements) {
      return std::nullopt;
    }
    (distance < 0 ? range.begin : range.end) += distance;
  }
  if (range.end - range.begin > kMaxElements) {
    return std::nullopt;
  }
  return range;
}

bool is_nested(const Shape& shape, const Strides& strides) {
  std::int64_t covered = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] < covered) {
      return false;
    }
    covered += static_cast<std::int64_t>(shape[axis] - 1) * strides[axis];
  }
  return true;
}

bool overlaps_itself(const Shape& shape, const Strides& strides) {
  if (is_nested(shape, strides)) {
    return false;
  }
  std::array<Step, kMaxRank> steps;
  std::size_t rank = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) {
      steps[rank++] = {std::abs(strides[axis]), static_cast<std::int64_t>(shape[axis])};
    }
  }
  std::sort(steps.begin(), steps.begin() + rank,
            [](const Step& left, const Step& right) { return left.stride < right.stride; });

  // Outer axes that clear everything inside them cannot collide, so only the rest are walked.
  std::int64_t covered = 1;
  std::size_t tangled = 0;
  std::int64_t tangled_span = 1;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const bool clears = steps[axis].stride >= covered;
    covered += (steps[axis].length - 1) * steps[axis].stride;
    if (!clears) {
      tangled = axis + 1;
      tangled_span = covered;
    }
  }
  if (tangled == 0) {
    return false;
  }
  std::vector<bool> seen(static_cast<std::size_t>(tangled_span));
  return visits_a_position_twice({steps.data(), tangled}, 0, seen);
}

std::optional<Strides> reshaped_strides(const Shape& shape, const Strides& strides,
                                        const Shape& new_shape) {
  // From the fastest axis outward: `run` elements, `stride` apart, wait to be dealt to new axes.
  Strides result(new_shape.size());
  std::size_t old_axis = shape.size();
  std::size_t run = 1;
  std::int64_t stride = 1;
  for (std::size_t axis = new_shape.size(); axis-- > 0;) {
    const std::size_t length = new_shape[axis];
    while (run % length != 0) {
      --old_axis;
      if (shape[old_axis] == 1) {
        continue;
      }
      if (run == 1) {
        stride = strides[old_axis];
      } else if (strides[old_axis] != stride * static_cast<std::int64_t>(run)) {
        return std::nullopt;
      }
      run *= shape[old_axis];
    }
    result[axis] = stride;
    stride *= static_cast<std::int64_t>(length);
    run /= length;
  }
  return result;
}

bool broadcasts_to(const Shape& shape, const Shape& target) {
  for (std::size_t from_end = 1; from_end <= shape.size(); ++from_end) {
    const std::size_t length = shape[shape.size() - from_end];
    if (length != 1 && (from_end > target.size() || length != target[target.size() - from_end])) {
      return false;
    }
  }
  return true;
}

std::optional<Shape> common_shape(const Shape& left, const Shape& right) {
  const bool left_is_longer = left.size() >= right.size();
  const Shape& shorter = left_is_longer ? right : left;
  Shape result = left_is_longer ? left : right;
  std::size_t* aligned = result.end() - shorter.size();
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    if (aligned[axis] == 1) {
      aligned[axis] = shorter[axis];
    }
  }
  return broadcasts_to(shorter, result) ? std::optional(result) : std::nullopt;
}

}  // namespace ovl::detail
