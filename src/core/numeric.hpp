#pragma once

// The rules for converting one value, shared by every back end. They select instead of branching,
// so that loops over them vectorise. C++17, because device compilers include this too.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#ifdef __CUDACC__
#define OVL_RULE __host__ __device__ __forceinline__
#else
#define OVL_RULE inline __attribute__((always_inline))
#endif

namespace ovl::numeric {

// Element types that C++ lacks. Bool is one of them: any non-zero byte is true.
struct Bool {
  std::uint8_t bits;
};
struct I4 {
  std::uint8_t bits;
};
struct U4 {
  std::uint8_t bits;
};
struct F16 {
  std::uint16_t bits;
};
struct BF16 {
  std::uint16_t bits;
};

struct F8E4M3 {
  std::uint8_t bits;
};
struct F8E5M2 {
  std::uint8_t bits;
};
struct F8E8M0 {
  std::uint8_t bits;
};
/// In the low nibble.
struct F4E2M1 {
  std::uint8_t bits;
};

/// An f32 rounded to odd. Rounding it again to a narrower float equals one rounding of the
/// original.
struct OddF32 {
  float value;
};

template <class To, class From>
OVL_RULE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

/// Reads at any alignment.
template <class T>
OVL_RULE T load(const void* address) {
  if constexpr (std::is_class_v<T>) {
    // Through the member, since compilers vectorise copies of numbers but not of structs.
    const auto [member] = T{};
    return {load<std::remove_const_t<decltype(member)>>(address)};
  } else {
    T value;
    std::memcpy(&value, address, sizeof value);
    return value;
  }
}

/// Writes at any alignment.
template <class T>
OVL_RULE void store(void* address, T value) {
  if constexpr (std::is_class_v<T>) {
    const auto [member] = value;
    store(address, member);
  } else {
    std::memcpy(address, &value, sizeof value);
  }
}

constexpr std::uint32_t kF32Magnitude = 0x7FFFFFFF;
constexpr std::uint32_t kF32Infinity = 0x7F800000;

/// The exact value of an element, as a built-in type.
template <class T>
OVL_RULE T decode(T value) {
  return value;
}
OVL_RULE std::uint8_t decode(Bool value) { return value.bits != 0 ? 1 : 0; }
OVL_RULE std::int8_t decode(I4 value) {
  return static_cast<std::int8_t>(((value.bits & 15) ^ 8) - 8);
}
OVL_RULE std::uint8_t decode(U4 value) { return value.bits & 15; }
OVL_RULE float decode(OddF32 value) { return value.value; }
OVL_RULE float decode(BF16 value) { return bit_cast<float>(std::uint32_t{value.bits} << 16); }

/// The finite numbers of a float that is narrower than f32 in its exponent too, without their sign.
template <unsigned kFractionBits, unsigned kBias>
struct SmallFloat {
  static constexpr unsigned kShift = 23 - kFractionBits;
  static constexpr std::uint32_t kRebias = (127 - kBias) << 23;
  static constexpr float kLeast = 2.0F / static_cast<float>(1U << (kBias + kFractionBits));

  /// Returns an f32's bits.
  static OVL_RULE std::uint32_t widen(std::uint32_t magnitude) {
    const float subnormal = static_cast<float>(static_cast<std::int32_t>(magnitude)) * kLeast;
    return magnitude < 1U << kFractionBits ? bit_cast<std::uint32_t>(subnormal)
                                           : (magnitude << kShift) + kRebias;
  }

  /// Takes an f32's bits, and rounds to nearest even. Gives at most `highest`.
  static OVL_RULE std::uint32_t narrow(std::uint32_t magnitude, std::uint32_t highest) {
    const std::uint32_t normal =
        (magnitude - kRebias + ((1U << (kShift - 1)) - 1) + ((magnitude >> kShift) & 1)) >> kShift;
    // The spacing of floats above this is that of the subnormals, so the sum does the rounding.
    constexpr float kMagic = kLeast * 0x1p23F;
    const std::uint32_t subnormal = bit_cast<std::uint32_t>(bit_cast<float>(magnitude) + kMagic) -
                                    bit_cast<std::uint32_t>(kMagic);
    const std::uint32_t bounded = normal < highest ? normal : highest;
    return magnitude < kRebias + (1U << 23) ? subnormal : bounded;
  }
};

constexpr std::uint32_t kF32Nan = 0x7FC00000;

OVL_RULE float decode(F16 value) {
  const std::uint32_t sign = std::uint32_t{value.bits & 0x8000U} << 16;
  const std::uint32_t magnitude = value.bits & 0x7FFFU;
  // A NaN turns quiet, as it does in the hardware instructions.
  const std::uint32_t special = (magnitude << 13) | (magnitude > 0x7C00 ? kF32Nan : kF32Infinity);
  const std::uint32_t finite = SmallFloat<10, 15>::widen(magnitude);
  return bit_cast<float>(sign | (magnitude >= 0x7C00 ? special : finite));
}
OVL_RULE float decode(F8E5M2 value) {
  return decode(F16{static_cast<std::uint16_t>(value.bits << 8)});
}
OVL_RULE float decode(F8E4M3 value) {
  const std::uint32_t bits = value.bits;
  const std::uint32_t finite = SmallFloat<3, 7>::widen(bits & 0x7F);
  return bit_cast<float>((bits & 0x80) << 24 | ((bits & 0x7F) == 0x7F ? kF32Nan : finite));
}
OVL_RULE float decode(F4E2M1 value) {
  const std::uint32_t bits = value.bits;
  return bit_cast<float>((bits & 8) << 28 | SmallFloat<1, 1>::widen(bits & 7));
}
OVL_RULE float decode(F8E8M0 value) {
  const std::uint32_t bits = value.bits;
  // The lowest is a subnormal f32, and the highest a quiet NaN. Both take the same extra bit.
  return bit_cast<float>(bits << 23 | (bits == 0 || bits == 255 ? 0x00400000U : 0U));
}

OVL_RULE F16 round_to_f16(float value) {
  const auto bits = bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & kF32Magnitude;
  const std::uint32_t nan = 0x7E00 | ((bits >> 13) & 0x3FF);
  const std::uint32_t number = SmallFloat<10, 15>::narrow(magnitude, 0x7C00);
  return {static_cast<std::uint16_t>(((bits >> 16) & 0x8000) |
                                     (magnitude > kF32Infinity ? nan : number))};
}

/// f8e5m2 overflows to infinity. The others have none, so they saturate, and f4e2m1 takes NaN for
/// 0.
template <class To>
OVL_RULE To round_to_byte(float value) {
  const auto bits = bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & kF32Magnitude;
  const bool nan = magnitude > kF32Infinity;
  std::uint32_t code = 0;
  if constexpr (std::is_same_v<To, F8E4M3>) {
    const std::uint32_t number = SmallFloat<3, 7>::narrow(magnitude, 0x7E);
    code = (bits >> 24 & 0x80) | (nan ? 0x7F : number);
  } else if constexpr (std::is_same_v<To, F8E5M2>) {
    const std::uint32_t number = SmallFloat<2, 15>::narrow(magnitude, 0x7C);
    code = (bits >> 24 & 0x80) | (nan ? 0x7E : number);
  } else if constexpr (std::is_same_v<To, F4E2M1>) {
    const std::uint32_t number = (bits >> 28 & 8) | SmallFloat<1, 1>::narrow(magnitude, 7);
    code = nan ? 0 : number;
  } else {
    // The nearest power of two, with ties going up. What is negative or too large becomes NaN.
    const std::uint32_t nearest = magnitude < 0x00600000 ? 0 : (magnitude + 0x00400000) >> 23;
    code = nan || bits > 0x80000000 ? 255 : nearest;
  }
  return {static_cast<std::uint8_t>(code)};
}

template <class T>
constexpr bool kIsByteFloat = std::is_same_v<T, F8E4M3> || std::is_same_v<T, F8E5M2> ||
                              std::is_same_v<T, F8E8M0> || std::is_same_v<T, F4E2M1>;

OVL_RULE BF16 round_to_bf16(float value) {
  const auto bits = bit_cast<std::uint32_t>(value);
  const std::uint32_t rounded = bits + 0x7FFF + ((bits >> 16) & 1);
  const std::uint32_t quiet_nan = bits | 0x00400000;
  return {static_cast<std::uint16_t>(
      ((bits & kF32Magnitude) > kF32Infinity ? quiet_nan : rounded) >> 16)};
}

/// See OddF32.
template <class T>
OVL_RULE float round_to_odd(T value) {
  if constexpr (std::is_same_v<T, float> || sizeof(T) < 4) {
    return static_cast<float>(value);
  } else if constexpr (std::is_same_v<T, double>) {
    // 15 significant bits are enough for any narrower float, and are exact in an f32 down to half
    // the least bf16. The sum carries into the last of them if any bit below is set.
    constexpr std::uint64_t kBelow = (std::uint64_t{1} << 38) - 1;
    const auto bits = bit_cast<std::uint64_t>(value);
    return static_cast<float>(bit_cast<double>((bits | ((bits & kBelow) + kBelow)) & ~kBelow));
  } else if constexpr (sizeof(T) == 4) {
    return round_to_odd(static_cast<double>(value));
  } else {
    // Beyond 2^53, fold the 11 bits that a double may lack into the bit above them.
    constexpr T kLow = 0x7FF;
    const T folded = (value & ~kLow) | ((value & kLow) != 0 ? kLow + 1 : 0);
    const bool exact = std::fabs(static_cast<double>(value)) < 0x1p53;
    return round_to_odd(static_cast<double>(exact ? value : folded));
  }
}

/// Truncates toward zero, saturates, and maps NaN to 0.
template <class Integer, Integer kLowest, Integer kHighest, class Float>
OVL_RULE Integer saturate(Float value) {
  constexpr auto kFloor = static_cast<Float>(kLowest);
  // kHighest + 1: a power of two, so exact where kHighest itself is not.
  constexpr Float kCeiling = static_cast<Float>((kHighest >> 1) + 1) * 2;
  const Float number = value == value ? value : 0;
  const Float floored = number > kFloor ? number : kFloor;
  if constexpr (sizeof(Integer) < 4) {
    constexpr auto kTop = static_cast<Float>(kHighest);
    return static_cast<Integer>(static_cast<std::int32_t>(floored < kTop ? floored : kTop));
  } else {
    const auto inside = static_cast<Integer>(floored < kCeiling ? floored : 0);
    return floored < kCeiling ? inside : kHighest;
  }
}

/// Converts between any two real element types. Floats round once, to nearest even; floats
/// saturate into integers; integers wrap into narrower ones.
template <class To, class From>
OVL_RULE To convert(From from) {
  const auto value = decode(from);
  constexpr bool kFromFloat = std::is_floating_point_v<decltype(value)>;
  if constexpr (std::is_same_v<To, Bool>) {
    return {static_cast<std::uint8_t>(value != 0)};
  } else if constexpr (std::is_same_v<To, F16>) {
    return round_to_f16(round_to_odd(value));
  } else if constexpr (std::is_same_v<To, BF16>) {
    return round_to_bf16(round_to_odd(value));
  } else if constexpr (std::is_same_v<To, F8E8M0> && std::is_same_v<From, double>) {
    // A tiny negative number would become -0 on the way.
    return round_to_byte<To>(value < 0 ? -1.0F : round_to_odd(value));
  } else if constexpr (kIsByteFloat<To>) {
    return round_to_byte<To>(round_to_odd(value));
  } else if constexpr (std::is_same_v<To, OddF32>) {
    return {round_to_odd(value)};
  } else if constexpr (std::is_same_v<To, I4> && kFromFloat) {
    return {static_cast<std::uint8_t>(saturate<std::int8_t, -8, 7>(value))};
  } else if constexpr (std::is_same_v<To, U4> && kFromFloat) {
    return {saturate<std::uint8_t, 0, 15>(value)};
  } else if constexpr (std::is_same_v<To, I4> || std::is_same_v<To, U4>) {
    return {static_cast<std::uint8_t>(decode(To{static_cast<std::uint8_t>(value)}))};
  } else if constexpr (std::is_integral_v<To> && kFromFloat) {
    return saturate<To, std::numeric_limits<To>::min(), std::numeric_limits<To>::max()>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <class T>
constexpr bool kIsFloat = std::is_floating_point_v<decltype(decode(T{}))>;

}  // namespace ovl::numeric
