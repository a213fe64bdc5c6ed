#include "openvino_like/float16.hpp"

#include "core/float_mode.hpp"
#include "core/numeric.hpp"

namespace ovl {
namespace {

template <class To>
std::uint16_t rounded(double given) {
  const numeric::StandardFloatMode mode;
  // Volatile, or the arithmetic might be moved outside the mode.
  const volatile double value = given;
  const volatile std::uint16_t bits = numeric::convert<To>(double{value}).bits;
  return bits;
}

}  // namespace

float16::float16(double value) noexcept : bits_(rounded<numeric::F16>(value)) {}

float16::operator float() const noexcept { return numeric::decode(numeric::F16{bits_}); }

bfloat16::bfloat16(double value) noexcept : bits_(rounded<numeric::BF16>(value)) {}

bfloat16::operator float() const noexcept { return numeric::decode(numeric::BF16{bits_}); }

}  // namespace ovl
