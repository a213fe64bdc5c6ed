#include <algorithm>
#include <cmath>
#include <complex>
#include <variant>
#include <vector>

#include "core/parts.hpp"
#include "openvino_like/operations.hpp"
#include "runtime/tensor/tensor_impl.hpp"

namespace ovl {
namespace {

using namespace detail;

constexpr const char* kCall = "allclose";
// Two blocks of doubles stay in the second-level cache.
constexpr std::size_t kBlockElements = 16384;

/// A block's values, in a type that holds them exactly.
using Values =
    std::variant<std::vector<double>, std::vector<std::int64_t>, std::vector<std::uint64_t>,
                 std::vector<std::complex<float>>, std::vector<std::complex<double>>>;

Values read(const Tensor& block, const Stream& stream) {
  switch (block.get_element_type().id()) {
    case element::Id::i64:
      return block.to_vector<std::int64_t>(stream);
    case element::Id::u64:
      return block.to_vector<std::uint64_t>(stream);
    case element::Id::c64:
      return block.to_vector<std::complex<float>>(stream);
    case element::Id::c128:
      return block.to_vector<std::complex<double>>(stream);
    default:
      return block.to_vector<double>(stream);
  }
}

/// What two values are compared in. A long double holds every 64-bit integer.
template <class A, class B>
using Common = std::conditional_t<
    std::is_class_v<A> || std::is_class_v<B>, std::complex<double>,
    std::conditional_t<std::is_integral_v<A> || std::is_integral_v<B>, long double, double>>;

template <class To, class From>
To widen(From value) {
  if constexpr (std::is_class_v<To> && std::is_integral_v<From>) {
    return static_cast<double>(value);
  } else {
    return To(value);
  }
}

template <class T>
bool is_close(T actual, T expected, const Tolerance& tolerance) {
  const auto size = std::abs(expected);
  const auto distance = std::abs(actual - expected);
  return actual == expected ||
         (std::isfinite(distance) && distance <= tolerance.absolute + tolerance.relative * size) ||
         (tolerance.equal_nan && actual != actual && expected != expected);
}

bool blocks_are_close(const Values& actual, const Values& expected, const Tolerance& tolerance) {
  return std::visit(
      [&](const auto& left, const auto& right) {
        return std::equal(left.begin(), left.end(), right.begin(), [&](auto a, auto b) {
          using T = Common<decltype(a), decltype(b)>;
          return is_close(widen<T>(a), widen<T>(b), tolerance);
        });
      },
      actual, expected);
}

}  // namespace

bool allclose(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance,
              const Stream& stream) {
  const TensorImpl& left = impl_of(actual, kCall, "actual tensor");
  const TensorImpl& right = impl_of(expected, kCall, "expected tensor");
  if (!(tolerance.relative >= 0 && tolerance.absolute >= 0)) {
    fail(ErrorCode::invalid_argument, kCall, "tolerances must be 0 or more, but relative is ",
         tolerance.relative, " and absolute is ", tolerance.absolute, ".");
  }
  const std::optional<Shape> shape = common_shape(left.shape, right.shape);
  if (!shape) {
    fail(ErrorCode::invalid_argument, kCall, left, " and ", right,
         " do not broadcast to one shape.");
  }
  bool close = true;
  const auto compare = [&](const Tensor& one, const Tensor& other) {
    close = close && blocks_are_close(read(one, stream), read(other, stream), tolerance);
  };
  for_each_part(kBlockElements, compare, actual.broadcast_to(*shape),
                expected.broadcast_to(*shape));
  return close;
}

}  // namespace ovl
