#include <algorithm>
#include <openvino/core/version.hpp>
#include <openvino/runtime/tensor.hpp>

#include "harness.hpp"

namespace bench {

std::string version() {
  return std::to_string(OPENVINO_VERSION_MAJOR) + "." + std::to_string(OPENVINO_VERSION_MINOR);
}

std::vector<Form> forms_of(const Case& c) {
  // Its tensors neither convert nor permute.
  if (c.from != c.to || c.has_negative_stride() ||
      !std::is_sorted(c.strides.rbegin(), c.strides.rend())) {
    return {};
  }
  const ov::element::Type type(c.from);
  const ov::Shape shape(c.shape.begin(), c.shape.end());
  ov::Strides byte_strides;
  for (const std::int64_t stride : c.strides) {
    byte_strides.push_back(static_cast<std::size_t>(stride) * type.size());
  }
  ov::Tensor source;
  try {
    source = ov::Tensor(type, shape, c.source, byte_strides);
  } catch (const ov::Exception&) {
    return {};
  }
  switch (c.kind) {
    case Kind::create:
      return {[=] { benchmark::DoNotOptimize(ov::Tensor(type, shape)); }};
    case Kind::wrap:
      return {[=, data = c.source] { benchmark::DoNotOptimize(ov::Tensor(type, shape, data)); }};
    case Kind::view:
      return {[=, begin = ov::Coordinate{0, 0, 1, 0}, end = ov::Coordinate(shape)] {
        benchmark::DoNotOptimize(ov::Tensor(source, begin, end));
      }};
    case Kind::fresh:
      return {[=] {
        ov::Tensor tensor(type, shape);
        touch_pages(tensor.data(), tensor.get_byte_size());
      }};
    case Kind::copy:
      return {[=, destination = ov::Tensor(type, shape, c.destination)] {
        source.copy_to(destination);
      }};
    default:
      return {};
  }
}

}  // namespace bench
