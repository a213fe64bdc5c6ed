#include <array>
#include <limits>

#include "core/reductions.hpp"
#include "openvino_like/rows.hpp"
#include "runtime/ops/site.hpp"
#include "runtime/ops/submit.hpp"

namespace ovl {
namespace {

using namespace detail;

static_assert(static_cast<int>(Reduction::mean) == OVL_REDUCE_MEAN &&
              static_cast<int>(Reduction::max) == OVL_REDUCE_MAX);

/// Checks all that needs no look at the splits' values.
Shape result_shape(const char* call, const Tensor& values, const Tensor& splits,
                   Reduction reduction) {
  const TensorImpl& from = impl_of(values, call, "tensor of values");
  const TensorImpl& bounds = entries_of(splits, call, "tensor of splits");
  if (from.shape.empty()) {
    fail(ErrorCode::invalid_argument, call, "the values, ", from, ", have no axis to reduce.");
  }
  if (bounds.shape.size() != 1 || bounds.size == 0) {
    fail(ErrorCode::invalid_argument, call,
         "the splits must be a vector with one more entry than there are segments, but have shape ",
         bounds.shape, ".");
  }
  if (static_cast<unsigned>(reduction) > OVL_REDUCE_MAX) {
    fail(ErrorCode::invalid_argument, call, static_cast<int>(reduction), " is no Reduction.");
  }
  if (!from.type.is_real() && (reduction == Reduction::mean || !from.type.is_integer())) {
    fail(ErrorCode::type_mismatch, call,
         reduction == Reduction::mean ? "a mean needs floats" : "it needs integers or floats",
         ", but the values are ", from, ". Convert them with astype.");
  }
  Shape shape = from.shape;
  shape[0] = bounds.size - 1;
  return shape;
}

/// Back ends reduce few types. The others pass through one from which the result converts back: a
/// sum by wrapping, and the infinity of an empty min or max by saturating.
element::Type working_type(element::Type type, Reduction reduction) {
  if (numeric::is_reducible(type)) {
    return type;
  }
  if (type.is_integer() && reduction == Reduction::sum) {
    return element::i32;
  }
  return numeric::is_exact_in_f32(type) ? element::f32 : element::f64;
}

void reduce(const char* call, const Tensor& values, const Tensor& splits, const Tensor& destination,
            Reduction reduction, const Stream& stream) {
  const TensorImpl& to = impl(destination);
  const auto rows = static_cast<std::int64_t>(impl(values).shape[0]);
  if (impl(values).size == 0 || to.size == 0) {
    check_entries(call, splits, OVL_OP_REDUCE, rows, stream);
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    constexpr std::array kOfNothing{0.0, std::numeric_limits<double>::quiet_NaN(), kInfinity,
                                    -kInfinity};
    fill(call, to, kOfNothing.at(static_cast<std::size_t>(reduction)), stream);
    return;
  }
  const element::Type type = working_type(to.type, reduction);
  run_at(call, device_of(impl(values)), stream, [&](const Site& site) {
    const Tensor bounds =
        apart_from(call, site.bring_entries(splits, OVL_OP_REDUCE, rows), to, stream);
    const Tensor from = apart_from(call, site.bring_dense(values, type), to, stream);
    const bool direct = site.holds(destination) && to.contiguous && to.type == type;
    const Tensor result = direct ? destination : site.allocate(type, to.shape);
    const auto segments = static_cast<std::int64_t>(to.shape[0]);
    const ovl_reduce_op op{{sizeof op, OVL_OP_REDUCE},
                           static_cast<std::uint32_t>(reduction),
                           segments,
                           rows,
                           static_cast<std::int64_t>(to.size) / segments,
                           describe_dense(result),
                           describe_dense(from),
                           describe_dense(bounds),
                           nullptr,
                           0};
    const std::array tensors{&impl(result), &impl(from), &impl(bounds)};
    if (!site.run_checking(op, tensors)) {
      return false;
    }
    if (!direct) {
      copy(call, impl(result), to, stream);
    }
    return true;
  });
}

Tensor reduce_to_new(const char* call, const Tensor& values, const Tensor& splits,
                     const Shape& shape, Reduction reduction, const Allocator& allocator,
                     const Stream& stream) {
  Tensor result = allocate_near(call, impl(values), impl(values).type, shape, allocator, stream);
  reduce(call, values, splits, result, reduction, stream);
  return result;
}

}  // namespace

Tensor segment_reduce(const Tensor& values, const Tensor& splits, Reduction reduction,
                      const Allocator& allocator, const Stream& stream) {
  constexpr const char* kCall = "segment_reduce";
  return reduce_to_new(kCall, values, splits, result_shape(kCall, values, splits, reduction),
                       reduction, allocator, stream);
}

void segment_reduce(const Tensor& values, const Tensor& splits, const Tensor& destination,
                    Reduction reduction, const Stream& stream) {
  constexpr const char* kCall = "segment_reduce";
  const Shape shape = result_shape(kCall, values, splits, reduction);
  check_result(kCall, impl_of(destination, kCall, "destination"), impl(values).type, shape);
  reduce(kCall, values, splits, destination, reduction, stream);
}

Tensor reduce_subarrays_sum(const Tensor& values, const Tensor& splits, const Allocator& allocator,
                            const Stream& stream) {
  constexpr const char* kCall = "reduce_subarrays_sum";
  const Shape shape = result_shape(kCall, values, splits, Reduction::sum);
  const TensorImpl& from = impl(values);
  if (from.shape[0] == 0 && splits[-1].to_vector<std::int64_t>(stream).front() > 0) {
    check_entries(kCall, splits, OVL_OP_REDUCE, std::numeric_limits<std::int64_t>::max(), stream);
    return allocate_result(kCall, from, from.type, allocator, stream);
  }
  return reduce_to_new(kCall, values, splits, shape, Reduction::sum, allocator, stream);
}

}  // namespace ovl
