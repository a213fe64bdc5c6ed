#include <open3d/Open3DConfig.h>
#include <open3d/core/Tensor.h>

#include <map>

#include "harness.hpp"

namespace bench {

namespace o3d = open3d::core;

std::string version() { return OPEN3D_VERSION; }

std::vector<Form> forms_of(const Case& c) {
  static const std::map<std::string, o3d::Dtype> kTypes{
      {"u8", o3d::UInt8},  {"i8", o3d::Int8},     {"i16", o3d::Int16},  {"i32", o3d::Int32},
      {"i64", o3d::Int64}, {"f32", o3d::Float32}, {"f64", o3d::Float64}};
  if (c.has_negative_stride() || c.shape.size() > 5 || !kTypes.contains(c.from) ||
      !kTypes.contains(c.to)) {
    return {};
  }
  const o3d::Dtype from = kTypes.at(c.from);
  const o3d::Dtype to = kTypes.at(c.to);
  const o3d::SizeVector shape(c.shape);
  const o3d::Device cpu("CPU:0");
  const o3d::Tensor source(static_cast<void*>(c.source), from, shape, o3d::SizeVector(c.strides),
                           cpu);
  o3d::Tensor destination(static_cast<void*>(c.destination), to, shape,
                          o3d::SizeVector(c.result_strides), cpu);
  switch (c.kind) {
    case Kind::traffic:
      break;
    case Kind::create:
      return {[=] { benchmark::DoNotOptimize(o3d::Tensor(shape, from, cpu)); }};
    case Kind::wrap:
      return {[=, data = static_cast<void*>(c.source)] {
        benchmark::DoNotOptimize(o3d::Tensor(data, from, shape, {}, cpu));
      }};
    case Kind::view:
      return {[=] { benchmark::DoNotOptimize(source.Slice(2, 1, shape[2])); }};
    case Kind::fresh:
      return {[=, bytes = c.buffer_bytes] {
        touch_pages(o3d::Tensor(shape, from, cpu).GetDataPtr(), bytes);
      }};
    case Kind::copy:
      return {[=]() mutable { destination.CopyFrom(source); }};
    case Kind::copy_new:
      return {[=] { benchmark::DoNotOptimize(source.To(to, true)); }};
    case Kind::normalize:
      return {[=,
               mean = o3d::Tensor(c.mean, o3d::SizeVector(c.operand_shape()), o3d::Float32).To(to),
               scale = o3d::Tensor(c.scale, o3d::SizeVector(c.operand_shape()), o3d::Float32)
                           .To(to)]() mutable {
        destination.CopyFrom(source);
        destination.Sub_(mean);
        destination.Div_(scale);
      }};
  }
  return {};
}

}  // namespace bench
