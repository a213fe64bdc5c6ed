#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace ovl::detail {

/// Cuts tensors of one shape into matching views of at most `most_elements`, and calls `visit` with
/// each set, in row-major order.
template <class Visit, class First, class... Others>
void for_each_part(std::size_t most_elements, const Visit& visit, const First& first,
                   const Others&... others) {
  if (first.get_size() <= most_elements) {
    visit(first, others...);
    return;
  }
  const std::size_t length = first.get_shape()[0];
  const auto step = static_cast<std::int64_t>(most_elements / (first.get_size() / length));
  for (std::int64_t index = 0; index < static_cast<std::int64_t>(length);
       index += std::max<std::int64_t>(step, 1)) {
    if (step == 0) {
      for_each_part(most_elements, visit, first[index], others[index]...);
    } else {
      visit(first.slice(0, index, index + step), others.slice(0, index, index + step)...);
    }
  }
}

}  // namespace ovl::detail
