#include "openvino_like/element_type.hpp"

#include <ostream>

#include "core/numeric.hpp"

namespace ovl {

float16::float16(double value) noexcept : bits_(numeric::convert<numeric::F16>(value).bits) {}

float16::operator float() const noexcept { return numeric::decode(numeric::F16{bits_}); }

bfloat16::bfloat16(double value) noexcept : bits_(numeric::convert<numeric::BF16>(value).bits) {}

bfloat16::operator float() const noexcept { return numeric::decode(numeric::BF16{bits_}); }

std::ostream& element::operator<<(std::ostream& out, Type type) { return out << type.name(); }

}  // namespace ovl
