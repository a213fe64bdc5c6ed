#pragma once

// A conversion runs as two loops, source to hub and hub to destination, so a back end needs code
// for each type rather than for each pair. The hub is chosen so that the two steps give what
// numeric::convert gives in one.

#include <cstdint>

#include "core/nibbles.hpp"
#include "core/numeric.hpp"
#include "openvino_like/element_type.hpp"

namespace ovl::numeric {

/// For positive numbers.
constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) {
  return (value - 1) / divisor + 1;
}

enum class Hub { i32, i64, f32, odd_f32, f64 };

constexpr element::Type type_of(const ovl_operand& operand) {
  return element::Type(static_cast<element::Id>(operand.type));
}

/// The address of an operand's first element, where its base is one. For a packed type it is a
/// nibble address, so in both cases an element is `size()` from the next.
inline std::byte* first_element(const ovl_operand& operand) {
  const element::Type type = type_of(operand);
  return (type.is_packed() ? nibble_address(operand.base) : static_cast<std::byte*>(operand.base)) +
         operand.offset * static_cast<std::int64_t>(type.size());
}

/// Whether a copy only moves bits: no conversion and no transform.
constexpr bool is_plain(const ovl_copy_op& copy) {
  return copy.transform == OVL_TRANSFORM_NONE && copy.src.type == copy.dst.type;
}

constexpr bool is_exact_in_f32(element::Type type) {
  return type.size() <= 2 || type == element::f32;
}

constexpr Hub hub_between(element::Type from, element::Type to) {
  if (!from.is_real() && !to.is_real()) {
    return from.size() == 8 || to.size() == 8 ? Hub::i64 : Hub::i32;
  }
  if (to == element::f64) {
    return Hub::f64;
  }
  if (is_exact_in_f32(from) || to == element::f32) {
    return Hub::f32;
  }
  return to.is_real() && to != element::f8e8m0 ? Hub::odd_f32 : Hub::f64;
}

template <class T>
struct Tag {
  using type = T;
};

/// Returns `visitor(Tag<T>{})` for the T that numeric::convert uses for `type`, which is not
/// complex. A packed type's T holds one value in a byte.
template <class Visitor>
OVL_RULE auto visit(element::Id type, Visitor visitor) {
  using element::Id;
  // clang-format off
  switch (type) {
    case Id::boolean: return visitor(Tag<Bool>{});
    case Id::i4_packed:
    case Id::i4:      return visitor(Tag<I4>{});
    case Id::i8:      return visitor(Tag<std::int8_t>{});
    case Id::i16:     return visitor(Tag<std::int16_t>{});
    case Id::i32:     return visitor(Tag<std::int32_t>{});
    case Id::i64:     return visitor(Tag<std::int64_t>{});
    case Id::u4_packed:
    case Id::u4:      return visitor(Tag<U4>{});
    case Id::u8:      return visitor(Tag<std::uint8_t>{});
    case Id::u16:     return visitor(Tag<std::uint16_t>{});
    case Id::u32:     return visitor(Tag<std::uint32_t>{});
    case Id::u64:     return visitor(Tag<std::uint64_t>{});
    case Id::f16:     return visitor(Tag<F16>{});
    case Id::bf16:    return visitor(Tag<BF16>{});
    case Id::f32:     return visitor(Tag<float>{});
    case Id::f64:     return visitor(Tag<double>{});
    case Id::f8e4m3:  return visitor(Tag<F8E4M3>{});
    case Id::f8e5m2:  return visitor(Tag<F8E5M2>{});
    case Id::f8e8m0:  return visitor(Tag<F8E8M0>{});
    case Id::f4e2m1_packed: return visitor(Tag<F4E2M1>{});
    case Id::undefined:
    case Id::c64:
    case Id::c128:    break;
  }
  // clang-format on
  __builtin_unreachable();
}

template <class Visitor>
auto visit(element::Type type, Visitor visitor) {
  return visit(type.id(), visitor);
}

template <class Visitor>
constexpr auto visit(Hub hub, Visitor visitor) {
  // clang-format off
  switch (hub) {
    case Hub::i32:     return visitor(Tag<std::int32_t>{});
    case Hub::i64:     return visitor(Tag<std::int64_t>{});
    case Hub::f32:     return visitor(Tag<float>{});
    case Hub::odd_f32: return visitor(Tag<OddF32>{});
    case Hub::f64:     return visitor(Tag<double>{});
  }
  // clang-format on
  __builtin_unreachable();
}

/// The hub of a copy. A transform computes in the type of its operands.
constexpr Hub hub_of(const ovl_copy_op& copy) {
  if (copy.transform == OVL_TRANSFORM_NONE) {
    return hub_between(type_of(copy.src), type_of(copy.dst));
  }
  return copy.a.type == OVL_F64 ? Hub::f64 : Hub::f32;
}

}  // namespace ovl::numeric
