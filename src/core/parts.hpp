#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace ovl::detail {

/// Cuts tensors of one shape into matching views of at most `most_elements`, and calls `test` with
/// each set, in row-major order, until it returns false.
template <class Test, class First, class... Others>
bool all_parts(std::size_t most_elements, const Test& test, const First& first,
               const Others&... others) {
  if (first.get_size() <= most_elements) {
    return test(first, others...);
  }
  const std::size_t length = first.get_shape()[0];
  const auto step = static_cast<std::int64_t>(most_elements / (first.get_size() / length));
  bool passed = true;
  for (std::int64_t index = 0; passed && index < static_cast<std::int64_t>(length);
       index += std::max<std::int64_t>(step, 1)) {
    passed = step == 0 ? all_parts(most_elements, test, first[index], others[index]...)
                       : test(first.slice(0, index, index + step),
                              others.slice(0, index, index + step)...);
  }
  return passed;
}

template <class Visit, class... Tensors>
void for_each_part(std::size_t most_elements, const Visit& visit, const Tensors&... tensors) {
  const auto visit_and_go_on = [&](const auto&... parts) {
    visit(parts...);
    return true;
  };
  all_parts(most_elements, visit_and_go_on, tensors...);
}

}  // namespace ovl::detail
