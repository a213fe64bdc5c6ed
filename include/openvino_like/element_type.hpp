#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <type_traits>

#include "openvino_like/export.hpp"
#include "openvino_like/float16.hpp"
#include "openvino_like/plugin.h"

namespace ovl::element {

/// For `switch (type.id())`. The values are those of the plugin interface.
enum class Id : std::uint8_t {
  undefined = OVL_UNDEFINED,
  boolean = OVL_BOOLEAN,
  i8 = OVL_I8,
  i16 = OVL_I16,
  i32 = OVL_I32,
  i64 = OVL_I64,
  u8 = OVL_U8,
  u16 = OVL_U16,
  u32 = OVL_U32,
  u64 = OVL_U64,
  f16 = OVL_F16,
  bf16 = OVL_BF16,
  f32 = OVL_F32,
  f64 = OVL_F64,
  i4 = OVL_I4,
  u4 = OVL_U4,
  c64 = OVL_C64,
  c128 = OVL_C128,
  f8e4m3 = OVL_F8E4M3,
  f8e5m2 = OVL_F8E5M2,
  f8e8m0 = OVL_F8E8M0,
  i4_packed = OVL_I4_PACKED,
  u4_packed = OVL_U4_PACKED,
  f4e2m1_packed = OVL_F4E2M1_PACKED,
};

namespace detail {

enum class Kind : std::uint8_t { boolean, signed_integer, unsigned_integer, real, complex };

struct Traits {
  const char* name;
  Kind kind;
  std::uint8_t value_bits;
  std::uint8_t storage_bits;
};

/// In the order of Id.
inline constexpr std::array<Traits, 24> kTraits{{
    {"undefined", Kind::boolean, 0, 0},
    {"boolean", Kind::boolean, 8, 8},
    {"i8", Kind::signed_integer, 8, 8},
    {"i16", Kind::signed_integer, 16, 16},
    {"i32", Kind::signed_integer, 32, 32},
    {"i64", Kind::signed_integer, 64, 64},
    {"u8", Kind::unsigned_integer, 8, 8},
    {"u16", Kind::unsigned_integer, 16, 16},
    {"u32", Kind::unsigned_integer, 32, 32},
    {"u64", Kind::unsigned_integer, 64, 64},
    {"f16", Kind::real, 16, 16},
    {"bf16", Kind::real, 16, 16},
    {"f32", Kind::real, 32, 32},
    {"f64", Kind::real, 64, 64},
    {"i4", Kind::signed_integer, 4, 8},
    {"u4", Kind::unsigned_integer, 4, 8},
    {"c64", Kind::complex, 64, 64},
    {"c128", Kind::complex, 128, 128},
    {"f8e4m3", Kind::real, 8, 8},
    {"f8e5m2", Kind::real, 8, 8},
    {"f8e8m0", Kind::real, 8, 8},
    {"i4_packed", Kind::signed_integer, 4, 4},
    {"u4_packed", Kind::unsigned_integer, 4, 4},
    {"f4e2m1_packed", Kind::real, 4, 4},
}};

}  // namespace detail

class Type {
 public:
  /// Undefined, as is a Type made from a number that names none. No tensor accepts it.
  constexpr Type() noexcept = default;
  constexpr explicit Type(Id id) noexcept
      : id_(static_cast<std::size_t>(id) < detail::kTraits.size() ? id : Id::undefined) {}

  constexpr Id id() const noexcept { return id_; }
  constexpr std::string_view name() const noexcept { return traits().name; }

  /// Bits that carry the value: 4 for i4.
  constexpr std::size_t bitwidth() const noexcept { return traits().value_bits; }
  /// Bits from one element to the next: 8 for i4.
  constexpr std::size_t storage_bits() const noexcept { return traits().storage_bits; }
  /// Bytes per element, rounded up.
  constexpr std::size_t size() const noexcept { return (storage_bits() + 7) / 8; }
  constexpr std::size_t alignment() const noexcept { return is_complex() ? size() / 2 : size(); }

  /// Two values in each byte.
  constexpr bool is_packed() const noexcept { return storage_bits() == 4; }
  /// Floating point, and not complex.
  constexpr bool is_real() const noexcept { return is(detail::Kind::real); }
  constexpr bool is_complex() const noexcept { return is(detail::Kind::complex); }
  /// False for boolean.
  constexpr bool is_integer() const noexcept {
    return is(detail::Kind::signed_integer) || is(detail::Kind::unsigned_integer);
  }
  constexpr bool is_signed() const noexcept {
    return !is(detail::Kind::boolean) && !is(detail::Kind::unsigned_integer) && id_ != Id::f8e8m0;
  }

  friend constexpr bool operator==(Type left, Type right) noexcept { return left.id_ == right.id_; }
  friend constexpr bool operator!=(Type left, Type right) noexcept { return left.id_ != right.id_; }
  friend constexpr bool operator<(Type left, Type right) noexcept { return left.id_ < right.id_; }

 private:
  constexpr const detail::Traits& traits() const noexcept {
    return detail::kTraits[static_cast<std::size_t>(id_)];
  }
  constexpr bool is(detail::Kind kind) const noexcept { return traits().kind == kind; }

  Id id_ = Id::undefined;
};

inline constexpr Type boolean{Id::boolean};
inline constexpr Type i8{Id::i8};
inline constexpr Type i16{Id::i16};
inline constexpr Type i32{Id::i32};
inline constexpr Type i64{Id::i64};
inline constexpr Type u8{Id::u8};
inline constexpr Type u16{Id::u16};
inline constexpr Type u32{Id::u32};
inline constexpr Type u64{Id::u64};
inline constexpr Type f16{Id::f16};
inline constexpr Type bf16{Id::bf16};
inline constexpr Type f32{Id::f32};
inline constexpr Type f64{Id::f64};
/// A byte per value: read from the low nibble, written sign-extended.
inline constexpr Type i4{Id::i4};
/// A byte per value, in the low nibble.
inline constexpr Type u4{Id::u4};
inline constexpr Type c64{Id::c64};
inline constexpr Type c128{Id::c128};
/// Up to 448, with NaN but no infinity. Also known as e4m3fn.
inline constexpr Type f8e4m3{Id::f8e4m3};
/// Up to 57,344, with NaN and infinity.
inline constexpr Type f8e5m2{Id::f8e5m2};
/// The powers of two from 2^-127 to 2^127, and NaN: the scales of MXFP4.
inline constexpr Type f8e8m0{Id::f8e8m0};
// Two values in each byte, low nibble first. Shapes, strides and offsets count values.
inline constexpr Type i4_packed{Id::i4_packed};
inline constexpr Type u4_packed{Id::u4_packed};
/// 0, 0.5, 1, 1.5, 2, 3, 4 and 6, of either sign.
inline constexpr Type f4e2m1_packed{Id::f4e2m1_packed};

/// Every type but the undefined one.
inline constexpr auto kAll = [] {
  std::array<Type, detail::kTraits.size() - 1> types{};
  for (std::size_t index = 0; index < types.size(); ++index) {
    types[index] = Type(static_cast<Id>(index + 1));
  }
  return types;
}();

/// The type whose `name()` this is, or the undefined one.
constexpr Type named(std::string_view name) noexcept {
  for (const Type type : kAll) {
    if (type.name() == name) {
      return type;
    }
  }
  return {};
}

/// The element type of the C++ type T.
template <class T>
constexpr Type from() noexcept {
  using U = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<U, bool>) {
    return boolean;
  } else if constexpr (std::is_integral_v<U> && sizeof(U) <= 8) {
    constexpr std::array<Type, 8> kIntegers{u8, u16, u32, u64, i8, i16, i32, i64};
    return kIntegers[(std::is_signed_v<U> ? 4 : 0) + (sizeof(U) == 8 ? 3 : sizeof(U) / 2)];
  } else if constexpr (std::is_same_v<U, float16>) {
    return f16;
  } else if constexpr (std::is_same_v<U, bfloat16>) {
    return bf16;
  } else if constexpr (std::is_same_v<U, float>) {
    return f32;
  } else if constexpr (std::is_same_v<U, double>) {
    return f64;
  } else if constexpr (std::is_same_v<U, std::complex<float>>) {
    return c64;
  } else {
    static_assert(std::is_same_v<U, std::complex<double>>, "T is not an element type");
    return c128;
  }
}

OVL_API std::ostream& operator<<(std::ostream& out, Type type);

}  // namespace ovl::element
