#pragma once

#include <cstdint>

#include "openvino_like/export.hpp"

namespace ovl {

// These hold single values. To convert many, use Tensor::astype or Tensor::copy_to.

/// IEEE 754 binary16: the C++ type of element::f16.
class OVL_API float16 {
 public:
  float16() = default;
  /// Rounds once, to nearest even.
  float16(double value) noexcept;
  operator float() const noexcept;

  static constexpr float16 from_bits(std::uint16_t bits) noexcept {
    float16 value{};
    value.bits_ = bits;
    return value;
  }
  constexpr std::uint16_t to_bits() const noexcept { return bits_; }

 private:
  std::uint16_t bits_;
};

/// The upper half of an IEEE 754 binary32: the C++ type of element::bf16.
class OVL_API bfloat16 {
 public:
  bfloat16() = default;
  /// Rounds once, to nearest even.
  bfloat16(double value) noexcept;
  operator float() const noexcept;

  static constexpr bfloat16 from_bits(std::uint16_t bits) noexcept {
    bfloat16 value{};
    value.bits_ = bits;
    return value;
  }
  constexpr std::uint16_t to_bits() const noexcept { return bits_; }

 private:
  std::uint16_t bits_;
};

}  // namespace ovl
