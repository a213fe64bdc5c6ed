#include <openvino_like/openvino_like.hpp>
#include <stdexcept>

#include "harness.hpp"

namespace bench {

std::string version() { return std::string(OVL_VERSION) + ", " + ovl::Device().instruction_set(); }

std::vector<Form> forms_of(const Case& c) {
  const ovl::element::Type from = ovl::element::named(c.from);
  const ovl::element::Type to = ovl::element::named(c.to);
  const ovl::Shape shape(c.shape.begin(), c.shape.end());
  const ovl::Tensor source =
      ovl::Tensor::wrap(from, shape, c.buffer, c.buffer_bytes,
                        {.strides = c.strides, .offset = static_cast<std::size_t>(c.offset)});
  const ovl::Tensor destination(to, shape, c.destination, c.result_strides);

  const ovl::Stream stream(ovl::StreamOptions{});
  source.copy_to(destination, stream);
  if (c.size() > 65536 && stream.last_backend() != ovl::Backend::plugin) {
    throw std::runtime_error("the CPU plugin did not run case " + c.name);
  }

  switch (c.kind) {
    case Kind::traffic:
      break;
    case Kind::create:
      return {[=] { benchmark::DoNotOptimize(ovl::Tensor(from, shape)); }};
    case Kind::wrap:
      return {[=, data = c.buffer, bytes = c.buffer_bytes] {
        benchmark::DoNotOptimize(ovl::Tensor::wrap(from, shape, data, bytes));
      }};
    case Kind::view:
      return {[=, begin = ovl::Coordinate{0, 0, 1, 0}, end = ovl::Coordinate(shape)] {
        benchmark::DoNotOptimize(ovl::Tensor(source, begin, end));
      }};
    case Kind::fresh:
      return {[=] {
        const ovl::Tensor tensor(from, shape);
        touch_pages(tensor.data(), tensor.get_byte_size());
      }};
    case Kind::copy:
      return {[=] { source.copy_to(destination); }};
    case Kind::copy_new:
      return {[=] { benchmark::DoNotOptimize(source.astype(to)); }};
    case Kind::normalize: {
      const Lengths lengths = c.operand_shape();
      const ovl::Shape operand(lengths.begin(), lengths.end());
      return {[=, mean = ovl::from_values(operand, c.mean),
               scale = ovl::from_values(operand, c.scale)] {
        ovl::normalize(source, mean, scale, destination);
      }};
    }
  }
  return {};
}

}  // namespace bench
