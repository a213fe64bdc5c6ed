// Back ends compare two dense runs of one type. Any other input is copied into that form a part at
// a time.

#include <array>

#include "core/conversion_route.hpp"
#include "core/parts.hpp"
#include "openvino_like/operations.hpp"
#include "runtime/ops/mixed_compare.hpp"
#include "runtime/ops/site.hpp"
#include "runtime/ops/submit.hpp"
#include "runtime/ops/transfer.hpp"

namespace ovl {
namespace {

using namespace detail;

/// A type that holds every value of both, and is not packed. Undefined if there is none.
element::Type common_type(element::Type left, element::Type right) {
  if (left.is_complex() || right.is_complex()) {
    return {};
  }
  if (left == right && !left.is_packed()) {
    return left;
  }
  const auto both = [&](const auto& test) { return test(left) && test(right); };
  using element::Type;
  return both(numeric::is_exact_in_f32)                                            ? element::f32
         : both([](Type type) { return type.is_real() || type.size() < 8; })       ? element::f64
         : both([](Type type) { return !type.is_real() && type != element::u64; }) ? element::i64
         : both([](Type type) { return !type.is_real() && !type.is_signed(); })    ? element::u64
                                                                                   : Type();
}

class Comparison {
 public:
  Comparison(const char* call, const Site& site, element::Type type, const Tolerance& tolerance,
             const Stream& stream)
      : call_(call),
        site_(site),
        type_(type),
        tolerance_(tolerance),
        stream_(stream),
        differs_(site.allocate(element::u8, {})) {
    fill(call, impl(differs_), 0, stream);
  }

  /// Nothing if the device declined.
  std::optional<bool> run(const Tensor& actual, const Tensor& expected) {
    // On the host, two parts stay in the cache. A device needs more to outweigh its launches.
    const std::size_t part = site_.is_host() ? std::size_t{1} << 18 : std::size_t{1} << 23;
    bool accepted = true;
    all_parts(
        is_ready(actual) && is_ready(expected) ? impl(actual).size : part,
        [&](const Tensor& left, const Tensor& right) {
          accepted = submit(ready(left, buffers_[0]), ready(right, buffers_[1]));
          return accepted && (!site_.is_host() || is_close());
        },
        actual, expected);
    return accepted ? std::optional(is_close()) : std::nullopt;
  }

 private:
  bool is_close() const { return *differs_.to(Device(), stream_).data<const std::uint8_t>() == 0; }

  bool is_ready(const Tensor& tensor) const {
    return impl(tensor).contiguous && impl(tensor).type == type_ && site_.holds(tensor);
  }

  Tensor ready(const Tensor& part, Tensor& buffer) const {
    if (is_ready(part)) {
      return part;
    }
    const TensorImpl& from = impl(part);
    if (!buffer) {
      buffer = site_.allocate(type_, from.shape);
    }
    buffer.set_shape(from.shape);
    copy(call_, from, impl(buffer), stream_);
    return buffer;
  }

  bool submit(const Tensor& actual, const Tensor& expected) const {
    const ovl_compare_op op{{sizeof op, OVL_OP_COMPARE},
                            tolerance_.equal_nan ? 1U : 0U,
                            tolerance_.relative,
                            tolerance_.absolute,
                            static_cast<std::int64_t>(impl(actual).size),
                            describe_dense(differs_),
                            describe_dense(actual),
                            describe_dense(expected)};
    const std::array tensors{&impl(differs_), &impl(actual), &impl(expected)};
    return site_.run(op.op, tensors);
  }

  const char* call_;
  const Site& site_;
  element::Type type_;
  const Tolerance& tolerance_;
  const Stream& stream_;
  Tensor differs_;
  std::array<Tensor, 2> buffers_;
};

/// For tensors of one shape.
bool are_close(const char* call, const Tensor& actual, const Tensor& expected,
               const Tolerance& tolerance, const Stream& stream) {
  if (impl(actual).size == 0) {
    return true;
  }
  const element::Type type = common_type(impl(actual).type, impl(expected).type);
  if (type == element::Type()) {
    return are_close_in_any_types(actual, expected, tolerance, stream);
  }
  const bool reorders = !impl(actual).contiguous && !impl(expected).contiguous;
  const Axes order = reorders ? memory_order(actual) : Axes();
  std::optional<bool> close;
  const DeviceImpl* device = device_of(impl(actual));
  run_at(call, device != nullptr ? device : device_of(impl(expected)), stream,
         [&](const Site& site) {
           Comparison comparison(call, site, type, tolerance, stream);
           close = reorders ? comparison.run(actual.permute(order), expected.permute(order))
                            : comparison.run(actual, expected);
           return close.has_value();
         });
  return *close;
}

}  // namespace

bool allclose(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance,
              const Stream& stream) {
  constexpr const char* kCall = "allclose";
  const TensorImpl& left = impl_of(actual, kCall, "actual tensor");
  const TensorImpl& right = impl_of(expected, kCall, "expected tensor");
  if (!(tolerance.relative >= 0 && tolerance.absolute >= 0)) {
    fail(ErrorCode::invalid_argument, kCall, "tolerances must be 0 or more, but relative is ",
         tolerance.relative, " and absolute is ", tolerance.absolute, ".");
  }
  if (left.shape == right.shape) {
    return are_close(kCall, actual, expected, tolerance, stream);
  }
  const std::optional<Shape> shape = common_shape(left.shape, right.shape);
  if (!shape) {
    fail(ErrorCode::invalid_argument, kCall, left, " and ", right,
         " do not broadcast to one shape.");
  }
  return are_close(kCall, actual.broadcast_to(*shape), expected.broadcast_to(*shape), tolerance,
                   stream);
}

bool equal(const Tensor& left, const Tensor& right, const Stream& stream) {
  constexpr const char* kCall = "equal";
  return impl_of(left, kCall, "left tensor").shape == impl_of(right, kCall, "right tensor").shape &&
         are_close(kCall, left, right, {.relative = 0, .absolute = 0}, stream);
}

}  // namespace ovl
