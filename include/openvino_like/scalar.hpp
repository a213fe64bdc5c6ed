#pragma once

#include <complex>
#include <concepts>
#include <cstring>

#include "openvino_like/element_type.hpp"

namespace ovl {

/// One value of any element type, held exactly: what `fill` and `full` take.
class Scalar {
 public:
  template <class T>
  requires std::is_arithmetic_v<T> || std::same_as<T, float16> || std::same_as<T, bfloat16> Scalar(
      T value)
  noexcept : type_(element::from<T>()) { std::memcpy(bytes_, &value, sizeof value); }

  template <std::floating_point T>
  Scalar(std::complex<T> value) noexcept : type_(element::from<std::complex<T>>()) {
    std::memcpy(bytes_, &value, sizeof value);
  }

  element::Type get_element_type() const noexcept { return type_; }
  const void* data() const noexcept { return bytes_; }

 private:
  alignas(double) unsigned char bytes_[sizeof(std::complex<double>)]{};
  element::Type type_;
};

}  // namespace ovl
