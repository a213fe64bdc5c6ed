#include <ATen/ATen.h>
#include <c10/core/InferenceMode.h>
#include <torch/version.h>

#include <map>

#include "harness.hpp"

namespace bench {

std::string version() { return TORCH_VERSION; }

std::vector<Form> forms_of(const Case& c) {
  static const c10::InferenceMode kNoAutograd;
  static const std::map<std::string, at::ScalarType> kTypes{
      {"u8", at::kByte},   {"i8", at::kChar},       {"i16", at::kShort},
      {"i32", at::kInt},   {"i64", at::kLong},      {"f16", at::kHalf},
      {"f32", at::kFloat}, {"bf16", at::kBFloat16}, {"f64", at::kDouble}};
  if (c.has_negative_stride()) {
    return {};
  }
  const at::TensorOptions from(kTypes.at(c.from));
  const at::TensorOptions to(kTypes.at(c.to));
  const at::Tensor source = at::from_blob(c.source, c.shape, c.strides, from);
  at::Tensor destination = at::from_blob(c.destination, c.shape, c.result_strides, to);
  switch (c.kind) {
    case Kind::traffic:
      break;
    case Kind::create:
      return {[=, &c] { benchmark::DoNotOptimize(at::empty(c.shape, from)); }};
    case Kind::wrap:
      return {[=, &c] { benchmark::DoNotOptimize(at::from_blob(c.source, c.shape, from)); }};
    case Kind::view:
      return {[=, rows = c.shape[2]] { benchmark::DoNotOptimize(source.slice(2, 1, rows)); }};
    case Kind::fresh:
      return {[=, &c] {
        const at::Tensor tensor = at::empty(c.shape, from);
        touch_pages(tensor.data_ptr(), tensor.nbytes());
      }};
    case Kind::copy:
      return {[=] { destination.copy_(source); }};
    case Kind::copy_new:
      return {[=] {
        benchmark::DoNotOptimize(source.to(to, false, true, at::MemoryFormat::Contiguous));
      }};
    case Kind::normalize: {
      const at::Tensor mean = at::tensor(c.mean).reshape(c.operand_shape());
      const at::Tensor scale = at::tensor(c.scale).reshape(c.operand_shape());
      const at::Tensor own_mean = mean.to(to);
      const at::Tensor own_scale = scale.to(to);
      return {[=] { destination.copy_(source).sub_(own_mean).div_(own_scale); },
              [=]() mutable { at::sub_out(destination, source, mean).div_(own_scale); }};
    }
  }
  return {};
}

}  // namespace bench
