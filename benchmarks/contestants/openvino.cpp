#include <algorithm>
#include <openvino/op/parameter.hpp>
#include <openvino/op/result.hpp>
#include <openvino/openvino.hpp>

#include "harness.hpp"

namespace bench {
namespace {

/// A model that is nothing but preprocessing, compiled for the CPU.
Form preprocessing(const Case& c) {
  const ov::element::Type from(c.from);
  const ov::element::Type to(c.to);
  const ov::Shape planes{1, static_cast<std::size_t>(c.shape[0]),
                         static_cast<std::size_t>(c.shape[1]),
                         static_cast<std::size_t>(c.shape[2])};
  const auto input = std::make_shared<ov::op::v0::Parameter>(ov::element::f32, planes);
  ov::preprocess::PrePostProcessor steps(std::make_shared<ov::Model>(
      ov::ResultVector{std::make_shared<ov::op::v0::Result>(input)}, ov::ParameterVector{input}));
  steps.input().tensor().set_element_type(from).set_layout("NHWC");
  steps.input().model().set_layout("NCHW");
  steps.input().preprocess().convert_element_type(ov::element::f32);
  if (c.kind == Kind::normalize) {
    steps.input().preprocess().mean(c.mean).scale(c.scale);
  }
  steps.output().tensor().set_element_type(to);
  static ov::Core core;
  ov::InferRequest request =
      core.compile_model(steps.build(), "CPU", ov::hint::inference_precision(ov::element::f32),
                         ov::inference_num_threads(static_cast<int>(core_count())))
          .create_infer_request();
  const auto row = static_cast<std::size_t>(c.strides[1]) * from.size();
  request.set_input_tensor(
      ov::Tensor(from, {1, planes[2], planes[3], planes[1]}, c.source,
                 {row * planes[2], row, planes[1] * from.size(), from.size()}));
  request.set_output_tensor(ov::Tensor(to, planes, c.destination));
  return [=]() mutable { request.infer(); };
}

}  // namespace

std::string version() {
  return std::to_string(OPENVINO_VERSION_MAJOR) + "." + std::to_string(OPENVINO_VERSION_MINOR);
}

std::vector<Form> forms_of(const Case& c) {
  if (c.is_image_to_planes() && c.from == "u8" && c.strides[2] == c.shape[0]) {
    return {preprocessing(c)};
  }
  // Its tensors neither convert nor permute.
  if (c.from != c.to || c.has_negative_stride() || !c.has_dense_result() ||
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
