#include <nanobind/stl/optional.h>

#include "openvino_like/operations.hpp"
#include "openvino_like/quantization.hpp"
#include "openvino_like/rows.hpp"
#include "python/arguments.hpp"
#include "python/gil.hpp"

namespace ovl::python {
namespace {

/// The type of the result: that of `out`, `wanted` or `usual`, of which the first two must agree.
element::Type result_type(const char* call, const Tensor& out, element::Type wanted,
                          element::Type usual = {}) {
  const bool named = wanted != element::Type();
  if (out && named && out.get_element_type() != wanted) {
    fail(ErrorCode::type_mismatch, call, "the type is ", wanted, ", but `out` is ",
         out.get_element_type(), ".");
  }
  if (!out && !named && usual == element::Type()) {
    fail(ErrorCode::type_mismatch, call, "it needs a type or `out`.");
  }
  return out ? out.get_element_type() : named ? wanted : usual;
}

/// No quantised type is i64, so such a zero point came from Python's integers.
void retype_zero_point(Quantization& quantization, element::Type type) {
  Tensor& zero_point = quantization.zero_point;
  if (zero_point && zero_point.get_element_type() == element::i64 && type.size() <= 4) {
    const nb::object numbers = nb::cast(zero_point).attr("tolist")();
    zero_point = Values{numbers}.as(type);
  }
}

void bind_arithmetic(nb::module_& module) {
  module.def(
      "normalize",
      [](Input source, Input mean, Input scale, TypeLike wanted, Output out,
         const AllocatorLike& allocator, const StreamLike& stream) -> Result {
        const element::Type type = result_type("normalize", out, wanted, element::f32);
        const Unlocked unlocked(source, mean, scale, out, allocator);
        if (!out) {
          return normalize(source, mean, scale, type, allocator, stream);
        }
        normalize(source, mean, scale, out, stream);
        return out;
      },
      "source"_a, "mean"_a, "scale"_a, "type"_a = nb::none(), nb::kw_only(), OVL_OUT_ARGS,
      "`(source - mean) / scale` in one pass, whatever the layouts. The type is f32 by default.");

  nb::class_<Quantization>(module, "Quantization",
                           "The parameters of ONNX's QuantizeLinear and DequantizeLinear.")
      .def(
          "__init__",
          [](Quantization* self, const Input& scale, const Input& zero_point, int axis,
             std::size_t block_size) {
            new (self) Quantization{scale, zero_point, axis, block_size};
          },
          "scale"_a, "zero_point"_a = nb::none(), "axis"_a = 1, "block_size"_a = 0,
          "One scale, one for each index of `axis`, or one for each block of it. The zero point "
          "has the scale's shape and the quantised type.")
      .def_prop_ro("scale", [](const Quantization& self) { return self.scale; })
      .def_prop_ro("zero_point",
                   [](const Quantization& self) {
                     return self.zero_point ? std::optional(self.zero_point) : std::nullopt;
                   })
      .def_ro("axis", &Quantization::axis)
      .def_ro("block_size", &Quantization::block_size);
  module.def(
      "quantize",
      [](Input source, Quantization quantization, TypeLike wanted, Output out,
         const AllocatorLike& allocator, const StreamLike& stream) -> Result {
        const element::Type type = result_type("quantize", out, wanted);
        retype_zero_point(quantization, type);
        const Unlocked unlocked(source, quantization, out, allocator);
        if (!out) {
          return quantize(source, quantization, type, allocator, stream);
        }
        quantize(source, quantization, out, stream);
        return out;
      },
      "source"_a, "quantization"_a, "type"_a = nb::none(), nb::kw_only(), OVL_OUT_ARGS,
      "`saturate(round(source / scale) + zero_point)` in one pass.");
  module.def(
      "dequantize",
      [](Input source, Quantization quantization, TypeLike wanted, Output out,
         const AllocatorLike& allocator, const StreamLike& stream) -> Result {
        const element::Type type = result_type("dequantize", out, wanted, element::f32);
        retype_zero_point(quantization, source.get_element_type());
        const Unlocked unlocked(source, quantization, out, allocator);
        if (!out) {
          return dequantize(source, quantization, type, allocator, stream);
        }
        dequantize(source, quantization, out, stream);
        return out;
      },
      "source"_a, "quantization"_a, "type"_a = nb::none(), nb::kw_only(), OVL_OUT_ARGS,
      "`(source - zero_point) * scale` in one pass. The type is f32 by default.");
}

void bind_comparisons(nb::module_& module) {
  module.def(
      "allclose",
      [](Input actual, Input expected, double relative, double absolute, bool equal_nan,
         const StreamLike& stream) {
        const Unlocked unlocked(actual, expected);
        return allclose(actual, expected, {relative, absolute, equal_nan}, stream);
      },
      "actual"_a, "expected"_a, "relative"_a = Tolerance().relative,
      "absolute"_a = Tolerance().absolute, "equal_nan"_a = false, nb::kw_only(), OVL_STREAM_ARG,
      "Whether `|actual - expected| <= absolute + relative * |expected|` everywhere. Shapes "
      "broadcast.");
  module.def(
      "equal",
      [](Input left, Input right, const StreamLike& stream) {
        const Unlocked unlocked(left, right);
        return equal(left, right, stream);
      },
      "left"_a, "right"_a, nb::kw_only(), OVL_STREAM_ARG,
      "Whether the shapes are the same and all values are equal. The types may differ.");
}

void bind_rows(nb::module_& module) {
  module.def(
      "gather",
      [](Input source, Input indices, int axis, Output out, const AllocatorLike& allocator,
         const StreamLike& stream) -> Result {
        const Unlocked unlocked(source, indices, out, Slow());
        if (!out) {
          return gather(source, indices, axis, allocator, stream);
        }
        gather(source, indices, out, axis, stream);
        return out;
      },
      "source"_a, "indices"_a, "axis"_a = 0, nb::kw_only(), OVL_OUT_ARGS,
      "Replaces `axis` by the shape of `indices`, which are from 0 up to its length.");
  module.def(
      "scatter",
      [](Values values, Input indices, Output destination, int axis, const StreamLike& stream) {
        Tensor source = values.as(destination.get_element_type());
        const Unlocked unlocked(source, indices, destination);
        scatter(source, indices, destination, axis, stream);
      },
      "source"_a, "indices"_a, "destination"_a, "axis"_a = 0, nb::kw_only(), OVL_STREAM_ARG,
      "Writes the rows of `source` to those that `indices` names. Of equal indices the last wins.");
  module.def(
      "repeat",
      [](Input source, Input counts, std::optional<int> axis, Output out,
         const AllocatorLike& allocator, const StreamLike& stream) -> Result {
        const Unlocked unlocked(source, counts, out, Slow());
        if (!out) {
          return repeat(source, Counts(counts), axis, allocator, stream);
        }
        repeat(source, Counts(counts), out, axis, stream);
        return out;
      },
      "source"_a, "counts"_a, "axis"_a = nb::none(), nb::kw_only(), OVL_OUT_ARGS,
      "Repeats each index of `axis`, or with no axis each element, by one count or one for each.");
  module.def(
      "concat",
      [](Inputs tensors, int axis, Output out, const AllocatorLike& allocator,
         const StreamLike& stream) -> Result {
        const Unlocked unlocked(tensors, out, allocator);
        if (!out) {
          return concat(tensors, axis, allocator, stream);
        }
        concat(tensors, out, axis, stream);
        return out;
      },
      "tensors"_a, "axis"_a = 0, nb::kw_only(), OVL_OUT_ARGS,
      "Joins tensors of one type whose shapes differ only along `axis`.");
  module.def(
      "stack",
      [](Inputs tensors, int axis, Output out, const AllocatorLike& allocator,
         const StreamLike& stream) -> Result {
        const Unlocked unlocked(tensors, out, allocator);
        if (!out) {
          return stack(tensors, axis, allocator, stream);
        }
        stack(tensors, out, axis, stream);
        return out;
      },
      "tensors"_a, "axis"_a = 0, nb::kw_only(), OVL_OUT_ARGS,
      "Joins tensors of one type and shape along a new axis.");
}

void bind_segments(nb::module_& module) {
  nb::enum_<Reduction>(module, "Reduction", "What `segment_reduce` computes.")
      .value("sum", Reduction::sum)
      .value("mean", Reduction::mean)
      .value("min", Reduction::min)
      .value("max", Reduction::max);
  module.def(
      "segment_reduce",
      [](Input values, Input splits, Reduction reduction, Output out,
         const AllocatorLike& allocator, const StreamLike& stream) -> Result {
        const Unlocked unlocked(values, splits, out, allocator);
        if (!out) {
          return segment_reduce(values, splits, reduction, allocator, stream);
        }
        segment_reduce(values, splits, out, reduction, stream);
        return out;
      },
      "values"_a, "splits"_a, "reduction"_a, nb::kw_only(), OVL_OUT_ARGS,
      "Row i of the result reduces `values[splits[i]:splits[i + 1]]` along the first axis.");
  module.def(
      "reduce_subarrays_sum",
      [](Input values, Input splits, const AllocatorLike& allocator, const StreamLike& stream) {
        const Unlocked unlocked(values, splits, allocator);
        return reduce_subarrays_sum(values, splits, allocator, stream);
      },
      "values"_a, "row_splits"_a, nb::kw_only(), OVL_NEW_ARGS,
      "`segment_reduce` with a sum, as Open3D-ML has it: with no values, the result is empty.");
}

}  // namespace

void bind_operations(nb::module_& module) {
  bind_arithmetic(module);
  bind_comparisons(module);
  bind_rows(module);
  bind_segments(module);
}

}  // namespace ovl::python
