#pragma once

#include <functional>
#include <vector>

#include "support/random_layout.hpp"

namespace ovl::test {

using Index = std::vector<std::size_t>;

/// What a view shows: each element's number, in a plain list.
struct Model {
  Index shape;
  std::vector<int> values;

  /// A model whose element at `index` is this one's at `source_of(index)`.
  Model remap(const Index& new_shape, const std::function<Index(Index)>& source_of) const;
};

/// Slices, crops, transposes or reshapes both alike. Throws std::logic_error if a reshape succeeds
/// that needs a copy.
void view_randomly(Random& random, Tensor& tensor, Model& model);

}  // namespace ovl::test
