#include <cmath>
#include <complex>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/table.hpp"
#include "core/error.hpp"
#include "core/parts.hpp"

namespace ovl::cli {
namespace {

using detail::compose;

/// Real and imaginary parts, so that any two tensors can be compared.
class Values {
 public:
  explicit Values(const Tensor& run) {
    const element::Type type = run.get_element_type();
    if (type == element::i64 || type == element::u64) {
      type == element::i64 ? take(run.to_vector<std::int64_t>())
                           : take(run.to_vector<std::uint64_t>());
    } else {
      complex_ = type.is_complex();
      doubles_ =
          (!complex_ ? run : run.reinterpret(type == element::c64 ? element::f32 : element::f64))
              .to_vector<double>();
    }
  }

  /// 0 for two NaNs, and infinite for one.
  double distance(const Values& other, std::size_t index) const {
    if (!integers_.empty() || !other.integers_.empty()) {
      return combine(gap(exact(index), other.exact(index)), imaginary(index),
                     other.imaginary(index));
    }
    return combine(gap(real(index), other.real(index)), imaginary(index), other.imaginary(index));
  }

 private:
  template <class Integer>
  void take(const std::vector<Integer>& values) {
    integers_.assign(values.begin(), values.end());
  }

  template <class Float>
  static double gap(Float left, Float right) {
    if (std::isnan(left) || std::isnan(right)) {
      return std::isnan(left) && std::isnan(right) ? 0 : HUGE_VAL;
    }
    return left == right ? 0 : static_cast<double>(std::abs(left - right));
  }

  static double combine(double real_gap, double left, double right) {
    return left == right ? real_gap : std::hypot(real_gap, gap(left, right));
  }
  double real(std::size_t index) const { return doubles_[complex_ ? 2 * index : index]; }
  double imaginary(std::size_t index) const { return complex_ ? doubles_[2 * index + 1] : 0; }
  long double exact(std::size_t index) const {
    return integers_.empty() ? real(index) : integers_[index];
  }

  std::vector<double> doubles_;
  /// For 64-bit integers, which a double cannot hold.
  std::vector<long double> integers_;
  bool complex_ = false;
};

/// For row-major tensors of one shape.
std::string worst_difference(const Tensor& left, const Tensor& right) {
  double worst = 0;
  std::size_t worst_at = 0;
  std::size_t done = 0;
  const auto scan = [&](const Tensor& one, const Tensor& other) {
    const Values ones(one);
    const Values others(other);
    const std::size_t count = one.get_size();
    for (std::size_t index = 0; index < count; ++index) {
      if (const double distance = ones.distance(others, index); distance > worst) {
        worst = distance;
        worst_at = done + index;
      }
    }
    done += count;
  };
  detail::for_each_part(4096, scan, left.reshape({left.get_size()}),
                        right.reshape({right.get_size()}));
  Shape place = left.get_shape();
  for (std::size_t axis = place.size(); axis-- > 0;) {
    place[axis] = std::exchange(worst_at, worst_at / place[axis]) % place[axis];
  }
  return compose(worst, " at ", place);
}

struct Verdict {
  bool agrees;
  std::vector<std::string> words;
};

Verdict compare(const Tensor& left, const Tensor& right, const Tolerance& tolerance) {
  const element::Type type = left.get_element_type();
  const std::string types = type == right.get_element_type()
                                ? compose(type)
                                : compose(type, ", ", right.get_element_type());
  if (left.get_shape() != right.get_shape()) {
    return {false,
            {types, "DIFFERENT", compose("shapes ", left.get_shape(), " and ", right.get_shape())}};
  }
  if (allclose(left, right, {0, 0, true})) {
    return {true, {types, "equal", "0"}};
  }
  const bool close = allclose(left, right, tolerance);
  return {close, {types, close ? "close" : "DIFFERENT", worst_difference(left, right)}};
}

}  // namespace

int show_differences(const std::string& first, const std::string& second,
                     const Tolerance& tolerance) {
  const Archive left(first);
  const Archive right(second);
  const std::vector<TensorInfo> lefts = left.list();
  const std::vector<TensorInfo> rights = right.list();
  Table table{{"name", "type", "result", "worst difference"}};
  std::size_t different = 0;
  const auto add = [&](const std::string& name, Verdict verdict) {
    different += verdict.agrees ? 0 : 1;
    verdict.words.insert(verdict.words.begin(), name_to_print(name));
    table.push_back(std::move(verdict.words));
  };
  bool trouble = false;
  const auto compare_named = [&](const std::string& one, const std::string& other) -> Verdict {
    try {
      return compare(left.load(one), right.load(other), tolerance);
    } catch (const Exception& error) {
      std::cerr << "ovl: " << error.what() << '\n';
      trouble = true;
      return {true, {"-", "unreadable"}};
    }
  };
  // An npy file's tensor has no name, so it stands for another file's only one.
  if (lefts.size() == 1 && rights.size() == 1 &&
      (left.format() == FileFormat::npy || right.format() == FileFormat::npy)) {
    add(lefts[0].name + rights[0].name, compare_named(lefts[0].name, rights[0].name));
  } else {
    for (const TensorInfo& info : lefts) {
      add(info.name,
          right.contains(info.name)
              ? compare_named(info.name, info.name)
              : Verdict{false, {compose(info.type), "DIFFERENT", "only in the first file"}});
    }
    for (const TensorInfo& info : rights) {
      if (!left.contains(info.name)) {
        add(info.name, {false, {compose(info.type), "DIFFERENT", "only in the second file"}});
      }
    }
  }
  print(table);
  std::cout << '\n'
            << different << " of " << table.size() - 1
            << (trouble ? " tensors differ, and some could not be compared.\n"
                        : " tensors differ.\n");
  return trouble ? kTrouble : different == 0 ? kSuccess : kDifferent;
}

}  // namespace ovl::cli
