#pragma once

// The rules for reducing and comparing values, shared by every back end. C++17, for device
// compilers.

#include "core/conversion_route.hpp"

namespace ovl::numeric {

enum class Fold { sum, min, max };

/// Reduces values of type T. A short run folds into a Partial, and partials into a Total, so that
/// a long sum of floats stays accurate.
template <class T, Fold kWhich>
struct Reducer {
  using Value = T;
  using Partial = decltype(decode(T{}));
  using Total = std::conditional_t<kIsFloat<T>, double, Partial>;
  static constexpr Fold kFold = kWhich;

  template <class Number>
  static OVL_RULE Number identity() {
    using Limits = std::numeric_limits<Number>;
    if constexpr (kFold == Fold::sum) {
      return 0;
    } else if constexpr (Limits::has_infinity) {
      return kFold == Fold::min ? Limits::infinity() : -Limits::infinity();
    } else {
      return kFold == Fold::min ? Limits::max() : Limits::min();
    }
  }

  /// Integers wrap, and NaN wins.
  template <class Number>
  static OVL_RULE Number fold(Number left, Number right) {
    if constexpr (kFold != Fold::sum) {
      return (kFold == Fold::min ? right < left : left < right) || right != right ? right : left;
    } else if constexpr (std::is_integral_v<Number>) {
      using Bits = std::make_unsigned_t<Number>;
      return static_cast<Number>(static_cast<Bits>(left) + static_cast<Bits>(right));
    } else {
      return left + right;
    }
  }

  /// The result for a Partial or a Total of `count` values.
  template <class Number, class Count>
  static OVL_RULE T finish(Number folded, bool mean, Count count) {
    if constexpr (kIsFloat<T> && kFold == Fold::sum) {
      return convert<T>(mean ? folded / static_cast<Number>(count) : folded);
    } else {
      return convert<T>(folded);
    }
  }
};

/// Whether back ends reduce this type themselves.
constexpr bool is_reducible(element::Type type) {
  return type.is_real() ? type.size() >= 2
                        : type == element::i32 || type == element::i64 || type == element::u64;
}

/// Returns `visitor(Tag<Reducer<...>>{})`.
template <class Visitor>
auto visit_reducer(element::Id type, std::uint32_t reduction, const Visitor& visitor) {
  const auto with = [&](auto value) {
    using T = decltype(value);
    return reduction == OVL_REDUCE_MIN   ? visitor(Tag<Reducer<T, Fold::min>>{})
           : reduction == OVL_REDUCE_MAX ? visitor(Tag<Reducer<T, Fold::max>>{})
                                         : visitor(Tag<Reducer<T, Fold::sum>>{});
  };
  using element::Id;
  return type == Id::f32    ? with(float{})
         : type == Id::f64  ? with(double{})
         : type == Id::f16  ? with(F16{})
         : type == Id::bf16 ? with(BF16{})
         : type == Id::i32  ? with(std::int32_t{})
         : type == Id::i64  ? with(std::int64_t{})
                            : with(std::uint64_t{});
}

struct Closeness {
  static Closeness of(const ovl_compare_op& op) {
    // Between these bounds the f32 sum is a normal number, and rounds by far less than the margin.
    const bool moderate = op.absolute > 1e-30 && op.absolute < 1e30 && op.relative < 0.5;
    constexpr double kMargin = 0.999;
    return {op.relative, op.absolute, op.equal_nan != 0,
            moderate && op.relative > 1e-30 ? static_cast<float>(op.relative * kMargin) : 0,
            moderate ? static_cast<float>(op.absolute * kMargin) : 0};
  }

  /// For a `distance` between numbers, of which the expected one has this `size`.
  template <class Float>
  OVL_RULE bool allows(Float distance, Float size) const {
    const bool finite = distance <= std::numeric_limits<Float>::max();
    const bool near = distance <= absolute + relative * size;
    return finite && near;
  }

  /// True for most close values and for no others, at less cost: it stays in f32, with a margin for
  /// that type's rounding.
  template <class T>
  OVL_RULE bool surely(T actual, T expected) const {
    const auto left = decode(actual);
    const auto right = decode(expected);
    const bool same = left == right;
    if constexpr (std::is_same_v<decltype(left), const float>) {
      const bool near = std::fabs(left - right) < sure_absolute + sure_relative * std::fabs(right);
      return same | near;
    } else {
      return same;
    }
  }

  template <class T>
  OVL_RULE bool operator()(T actual, T expected) const {
    const auto left = decode(actual);
    const auto right = decode(expected);
    const double size = std::fabs(static_cast<double>(right));
    const bool same = left == right;
    if constexpr (kIsFloat<T>) {
      const bool near =
          allows(std::fabs(static_cast<double>(left) - static_cast<double>(right)), size);
      const bool left_nan = left != left;
      const bool right_nan = right != right;
      return same | near | (equal_nan & left_nan & right_nan);
    } else {
      // Subtracting first keeps the difference of two 64-bit integers that a double would lose.
      using Bits = std::make_unsigned_t<decltype(+left)>;
      const Bits distance = static_cast<Bits>(left < right ? right : left) -
                            static_cast<Bits>(left < right ? left : right);
      const bool near = allows(static_cast<double>(distance), size);
      return same | near;
    }
  }

  double relative;
  double absolute;
  bool equal_nan;
  float sure_relative;
  float sure_absolute;
};

}  // namespace ovl::numeric
