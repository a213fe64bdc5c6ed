#include "support/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace ovl::oracle {
namespace {

struct Format {
  explicit Format(element::Type type)
      : fraction_bits(type == element::f16             ? 10
                      : type == element::bf16          ? 7
                      : type == element::f8e4m3        ? 3
                      : type == element::f8e5m2        ? 2
                      : type == element::f4e2m1_packed ? 1
                      : type == element::f32           ? 23
                                                       : 52),
        sign_bit(static_cast<int>(type.bitwidth()) - 1),
        top_exponent((1 << (sign_bit - fraction_bits)) - 1),
        bias(top_exponent / 2),
        highest(type == element::f8e4m3          ? 448
                : type == element::f4e2m1_packed ? 6
                                                 : 0) {}

  int fraction_bits;
  int sign_bit;
  int top_exponent;
  int bias;
  /// Of a format with no infinity, whose top exponent holds numbers. Otherwise 0.
  long double highest;
};

long double decode_float(const Format& format, std::uint64_t bits) {
  const std::uint64_t one = std::uint64_t{1} << format.fraction_bits;
  const std::uint64_t fraction = bits % one;
  const int exponent = static_cast<int>(bits / one) & format.top_exponent;
  long double size = fraction == 0 ? HUGE_VALL : NAN;
  if (exponent != format.top_exponent || format.highest != 0) {
    size = std::ldexp(static_cast<long double>(exponent == 0 ? fraction : one + fraction),
                      std::max(exponent, 1) - format.bias - format.fraction_bits);
  }
  size = format.highest != 0 && size > format.highest ? NAN : size;
  return (bits >> format.sign_bit) % 2 != 0 ? -size : size;
}

std::uint64_t encode_float(const Format& format, long double value) {
  const std::uint64_t one = std::uint64_t{1} << format.fraction_bits;
  const std::uint64_t infinity = static_cast<std::uint64_t>(format.top_exponent) * one;
  const std::uint64_t sign = std::signbit(value) ? std::uint64_t{1} << format.sign_bit : 0;
  if (std::isnan(value)) {
    return format.highest == 0 ? infinity + one / 2 : format.highest == 448 ? 0x7F : 0;
  }
  if (format.highest != 0) {
    value = std::clamp(value, -format.highest, format.highest);
  }
  if (value == 0 || std::isinf(value)) {
    return sign + (value == 0 ? 0 : infinity);
  }
  const int exponent = std::clamp(std::ilogb(value), 1 - format.bias, format.bias + 1);
  const long double steps =
      std::rint(std::ldexp(std::fabs(value), format.fraction_bits - exponent));
  if (exponent > format.bias && format.highest == 0) {
    return sign + infinity;
  }
  return sign + static_cast<std::uint64_t>(exponent + format.bias - 1) * one +
         static_cast<std::uint64_t>(steps);
}

std::uint64_t encode_power_of_two(long double value) {
  if (!(value >= 0 && value < 0x1.8p127L)) {
    return 255;
  }
  const int below = value == 0 ? -200 : std::ilogb(value);
  return static_cast<std::uint64_t>(
      std::max(0, 127 + below + (value >= std::ldexp(1.5L, below) ? 1 : 0)));
}

/// The value of the low bits of an integer type.
long double decode_integer(element::Type type, std::uint64_t bits) {
  const auto spare = static_cast<int>(64 - type.bitwidth());
  return type.is_signed()
             ? static_cast<long double>(static_cast<std::int64_t>(bits << spare) >> spare)
             : static_cast<long double>(bits << spare >> spare);
}

std::uint64_t twos_complement(long double value) {
  return value < 0 ? -static_cast<std::uint64_t>(-value) : static_cast<std::uint64_t>(value);
}

}  // namespace

long double read(element::Type type, const std::byte* address) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, address, type.size());
  if (type == element::boolean) {
    return bits != 0 ? 1 : 0;
  }
  if (type == element::f8e8m0) {
    return bits == 255 ? NAN : std::ldexp(1.0L, static_cast<int>(bits) - 127);
  }
  return type.is_real() ? decode_float(Format(type), bits) : decode_integer(type, bits);
}

void write(element::Type from, long double value, element::Type to, std::byte* address) {
  std::uint64_t bits = 0;
  if (to == element::boolean) {
    bits = value != 0 ? 1 : 0;
  } else if (to == element::f8e8m0) {
    bits = encode_power_of_two(value);
  } else if (to.is_real()) {
    bits = encode_float(Format(to), value);
  } else if (from.is_real()) {
    const long double limit =
        std::ldexp(1.0L, static_cast<int>(to.bitwidth()) - (to.is_signed() ? 1 : 0));
    bits = std::isnan(value) ? 0
                             : twos_complement(std::clamp(std::trunc(value),
                                                          to.is_signed() ? -limit : 0, limit - 1));
  } else {
    bits = twos_complement(decode_integer(to, twos_complement(value)));
  }
  std::memcpy(address, &bits, to.size());
}

void convert(element::Type from, const std::byte* source, element::Type to,
             std::byte* destination) {
  if (from == to) {
    std::memcpy(destination, source, to.size());
  } else {
    write(from, read(from, source), to, destination);
  }
}

bool agree(element::Type type, const std::byte* left, const std::byte* right) {
  return std::memcmp(left, right, type.size()) == 0 ||
         (type.is_real() && std::isnan(read(type, left)) && std::isnan(read(type, right)));
}

std::vector<std::int64_t> offsets(const Tensor& tensor, const Shape& shape) {
  const Shape& own = tensor.get_shape();
  const std::size_t missing = shape.size() - own.size();
  const auto width = static_cast<std::int64_t>(tensor.get_element_type().size());
  std::vector<std::int64_t> result{0};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const bool repeats = axis < missing || own[axis - missing] == 1;
    const std::int64_t step = repeats ? 0 : tensor.get_strides()[axis - missing] * width;
    std::vector<std::int64_t> longer;
    longer.reserve(result.size() * shape[axis]);
    for (const std::int64_t start : result) {
      for (std::size_t index = 0; index < shape[axis]; ++index) {
        longer.push_back(start + static_cast<std::int64_t>(index) * step);
      }
    }
    result = std::move(longer);
  }
  return result;
}

}  // namespace ovl::oracle
