#include "support/view_model.hpp"

#include <algorithm>
#include <stdexcept>

#include "support/oracle.hpp"

namespace ovl::test {
namespace {

void slice_randomly(Random& random, Tensor& tensor, Model& model) {
  const std::size_t axis = random.below(model.shape.size());
  const auto length = static_cast<std::int64_t>(model.shape[axis]);
  const auto bound = [&] {
    return static_cast<std::int64_t>(random.below(2 * model.shape[axis] + 5)) - length - 2;
  };
  const auto step = random.pick<std::int64_t>({1, 1, 2, 3, -1, -2});
  const std::int64_t begin = random.one_in(2) ? bound() : -static_cast<std::int64_t>(step < 0);
  const std::int64_t end = random.one_in(3) ? bound() : kToEnd;
  const std::int64_t stop = end < 0 ? end + length : end;
  std::int64_t index = begin < 0 ? begin + length : begin;
  index = step > 0 ? std::max<std::int64_t>(index, 0) : std::min(index, length - 1);
  Index taken;
  for (;
       index >= 0 && index < length && (end == kToEnd || (step > 0 ? index < stop : index > stop));
       index += step) {
    taken.push_back(static_cast<std::size_t>(index));
  }
  Index shape = model.shape;
  shape[axis] = taken.size();
  tensor = tensor.slice(static_cast<int>(axis), begin, end, step);
  model = model.remap(shape, [&](Index at) {
    at[axis] = taken[at[axis]];
    return at;
  });
}

void crop_randomly(Random& random, Tensor& tensor, Model& model) {
  Index begin;
  Index end;
  Index shape;
  for (const std::size_t length : model.shape) {
    begin.push_back(random.below(length / 3 + 1));
    end.push_back(length - random.below(length / 3 + 1));
    shape.push_back(end.back() - begin.back());
  }
  tensor = Tensor(tensor, begin, end);
  model = model.remap(shape, [&](Index at) {
    std::transform(at.begin(), at.end(), begin.begin(), at.begin(), std::plus{});
    return at;
  });
}

void transpose_randomly(Random& random, Tensor& tensor, Model& model) {
  const std::size_t one = random.below(model.shape.size());
  const std::size_t other = random.below(model.shape.size());
  const auto swapped = [&](Index index) {
    std::swap(index[one], index[other]);
    return index;
  };
  tensor = tensor.transpose(static_cast<int>(one), static_cast<int>(other));
  model = model.remap(swapped(model.shape), swapped);
}

/// Whether some strides give these positions, in row-major order, to `shape`.
bool is_strided(const std::vector<std::int64_t>& positions, const Index& shape) {
  std::size_t block = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; block *= shape[axis]) {
    for (std::size_t flat = block; flat < positions.size(); ++flat) {
      if (flat / block % shape[axis] != 0 &&
          positions[flat] - positions[flat - block] != positions[block]) {
        return false;
      }
    }
  }
  return true;
}

void reshape_randomly(Random& random, Tensor& tensor, Model& model) {
  Index shape;
  std::size_t rest = model.values.size();
  for (int turn = 0; turn < 4; ++turn) {
    if (const std::size_t factor = 1 + random.below(6); rest % factor == 0) {
      shape.push_back(factor);
      rest /= factor;
    }
  }
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(random.below(shape.size() + 1)), rest);
  if (rest == 0 || is_strided(oracle::offsets(tensor, tensor.get_shape()), shape)) {
    tensor = tensor.reshape(shape);
    model.shape = shape;
    return;
  }
  try {
    tensor.reshape(shape);
  } catch (const Exception&) {
    return;
  }
  throw std::logic_error("a reshape that needs a copy was accepted");
}

}  // namespace

Model Model::remap(const Index& new_shape, const std::function<Index(Index)>& source_of) const {
  Model result{new_shape, {}};
  for (std::size_t flat = 0; flat < shape_size(new_shape); ++flat) {
    Index index(new_shape.size());
    for (std::size_t axis = index.size(), rest = flat; axis-- > 0; rest /= new_shape[axis]) {
      index[axis] = rest % new_shape[axis];
    }
    const Index source = source_of(index);
    std::size_t position = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      position = position * shape[axis] + source[axis];
    }
    result.values.push_back(values[position]);
  }
  return result;
}

void view_randomly(Random& random, Tensor& tensor, Model& model) {
  random.pick<void (*)(Random&, Tensor&, Model&)>(
      {slice_randomly, crop_randomly, transpose_randomly, reshape_randomly})(random, tensor, model);
}

}  // namespace ovl::test
