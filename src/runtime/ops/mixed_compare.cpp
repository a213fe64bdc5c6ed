#include "runtime/ops/mixed_compare.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <variant>
#include <vector>

#include "core/float_mode.hpp"
#include "core/parts.hpp"

namespace ovl::detail {
namespace {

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
  const numeric::StandardFloatMode mode;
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

bool are_close_in_any_types(const Tensor& actual, const Tensor& expected,
                            const Tolerance& tolerance, const Stream& stream) {
  const auto compare = [&](const Tensor& one, const Tensor& other) {
    return blocks_are_close(read(one, stream), read(other, stream), tolerance);
  };
  return all_parts(kBlockElements, compare, actual, expected);
}

}  // namespace ovl::detail
