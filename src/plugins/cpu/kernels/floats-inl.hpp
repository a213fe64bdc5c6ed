// Vectors of f32 from and to the types that fused stages serve. Included once for each Highway
// target.

#if defined(OVL_CPU_FLOATS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OVL_CPU_FLOATS_INL
#undef OVL_CPU_FLOATS_INL
#else
#define OVL_CPU_FLOATS_INL
#endif

#include "plugins/cpu/kernels/lines-inl.hpp"

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {

using numeric::BF16;
using numeric::F16;

using Floats = hn::ScalableTag<float>;
using FloatVector = hn::Vec<Floats>;
inline constexpr std::int64_t kFloats = kVectorBytes / kWidth<float>;

// Below AVX2, Highway imitates the f16 instructions, and rounds differently.
inline constexpr bool kHasF16 = HWY_TARGET != HWY_SSE4;

template <class T>
constexpr bool kIsFusedResult = std::is_same_v<T, float> || std::is_same_v<T, BF16> ||
                                (std::is_same_v<T, F16> && kHasF16);
template <class T>
constexpr bool kIsF8 = std::is_same_v<T, numeric::F8E4M3> || std::is_same_v<T, numeric::F8E5M2>;
template <class T>
constexpr bool kIsFusedSource = kIsFusedResult<T> || (kIsF8<T> && kHasF16) ||
                                (std::is_integral_v<T> && sizeof(T) <= 2);

template <class T>
constexpr bool kIsIntegerNibble = std::is_same_v<T, numeric::I4> || std::is_same_v<T, numeric::U4>;

template <class T>
HWY_INLINE FloatVector load_floats(const std::byte* from) {
  const Floats d;
  const hn::RebindToSigned<Floats> d32;
  const hn::Rebind<std::uint16_t, Floats> d16;
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(d, as<float>(from));
  } else if constexpr (std::is_same_v<T, F16>) {
    const hn::Rebind<hwy::float16_t, Floats> half;
    return hn::PromoteTo(d, hn::BitCast(half, hn::LoadU(d16, as<std::uint16_t>(from))));
  } else if constexpr (std::is_same_v<T, BF16>) {
    return hn::BitCast(
        d, hn::ShiftLeft<16>(hn::PromoteTo(d32, hn::LoadU(d16, as<std::uint16_t>(from)))));
  } else if constexpr (kIsF8<T>) {
    const hn::Rebind<hwy::float16_t, Floats> half;
    const auto bytes = hn::LoadU(hn::Rebind<std::int8_t, Floats>(), as<std::int8_t>(from));
    const auto bits = hn::BitCast(d16, hn::PromoteTo(hn::Rebind<std::int16_t, Floats>(), bytes));
    if constexpr (std::is_same_v<T, numeric::F8E5M2>) {
      // A compiler may drop a round trip through f32, which would have made a NaN quiet.
      const auto code = hn::ShiftLeft<8>(bits);
      const auto signals = hn::Eq(hn::And(code, hn::Set(d16, 0x7F00)), hn::Set(d16, 0x7D00));
      const auto quiet = hn::Or(code, hn::IfThenElseZero(signals, hn::Set(d16, 0x0200)));
      return hn::PromoteTo(d, hn::BitCast(half, quiet));
    } else {
      // With a 0 before its exponent it is an f16, and 256 times too small.
      const auto small = hn::And(hn::ShiftLeft<7>(bits), hn::Set(d16, 0xBF80));
      const auto nan = hn::Eq(hn::And(bits, hn::Set(d16, 0x7F)), hn::Set(d16, 0x7F));
      const auto code = hn::Xor(small, hn::IfThenElseZero(nan, hn::Set(d16, 0x3F80 ^ 0x7E00)));
      return hn::Mul(hn::PromoteTo(d, hn::BitCast(half, code)), hn::Set(d, 256));
    }
  } else if constexpr (kIsIntegerNibble<T>) {
    const auto bytes =
        hn::PromoteTo(d32, hn::LoadU(hn::Rebind<std::uint8_t, Floats>(), as<std::uint8_t>(from)));
    return hn::ConvertTo(d, std::is_same_v<T, numeric::U4>
                                ? hn::And(bytes, hn::Set(d32, 15))
                                : hn::ShiftRight<28>(hn::ShiftLeft<28>(bytes)));
  } else {
    return hn::ConvertTo(d, hn::PromoteTo(d32, hn::LoadU(hn::Rebind<T, Floats>(), as<T>(from))));
  }
}

/// numeric::round_to_bf16 on a vector, with each result in the upper half of its lane.
HWY_INLINE auto round_to_bf16(FloatVector values) {
  const hn::RebindToUnsigned<Floats> d;
  const auto bits = hn::BitCast(d, values);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1U));
  return hn::IfThenElse(hn::RebindMask(d, hn::IsNaN(values)), hn::Or(bits, hn::Set(d, 0x00400000U)),
                        hn::Add(hn::Add(bits, hn::Set(d, 0x7FFFU)), odd));
}

template <class T>
constexpr bool kIsByteResult = sizeof(T) == 1 && !std::is_same_v<T, numeric::Bool> &&
                               !std::is_same_v<T, numeric::F8E8M0>;

/// numeric::convert to a type of one byte, with each result in the low byte of its lane.
template <class T, bool kWholeNumbers>
HWY_INLINE auto byte_codes(FloatVector values) {
  const Floats d;
  const hn::RebindToSigned<Floats> d32;
  if constexpr (!numeric::kIsFloat<T>) {
    const auto nearest = [](float value) {
      return numeric::convert<float>(numeric::convert<T>(value));
    };
    const FloatVector numbers = hn::IfThenZeroElse(hn::IsNaN(values), values);
    const FloatVector inside =
        hn::Min(hn::Max(numbers, hn::Set(d, nearest(-256))), hn::Set(d, nearest(256)));
    // The sum's last place is 1, so its low bits are the integer.
    return hn::BitCast(d32,
                       hn::Add(kWholeNumbers ? inside : hn::Trunc(inside), hn::Set(d, 0x1.8p23F)));
  } else {
    constexpr bool kE4 = std::is_same_v<T, numeric::F8E4M3>;
    constexpr bool kE5 = std::is_same_v<T, numeric::F8E5M2>;
    constexpr int kFractionBits = kE4 ? 3 : kE5 ? 2 : 1;
    constexpr int kShift = 23 - kFractionBits;
    constexpr int kLeastExponent = kE4 ? 121 : kE5 ? 113 : 127;
    constexpr float kMost = kE4 ? 448 : kE5 ? 65536 : 6;
    // Adding a power of two whose last place is the result's leaves the rounded significand in the
    // sum's low bits. The exponent's bias is taken off in the same addition.
    const auto size =
        hn::Min(hn::BitCast(d32, hn::Abs(values)), hn::BitCast(d32, hn::Set(d, kMost)));
    const auto exponent =
        hn::Max(hn::And(size, hn::Set(d32, 0x7F800000)), hn::Set(d32, kLeastExponent << 23));
    const auto magic = hn::Add(
        exponent, hn::Set(d32, (kShift << 23) + (-(kLeastExponent << kFractionBits) & 255)));
    const auto rounded = hn::BitCast(d32, hn::Add(hn::BitCast(d, size), hn::BitCast(d, magic)));
    const auto number = hn::Add(rounded, hn::ShiftRight<kShift>(exponent));
    const auto nan = hn::RebindMask(d32, hn::IsNaN(values));
    if constexpr (kE4 || kE5) {
      return hn::OrAnd(hn::IfThenElse(nan, hn::Set(d32, kE4 ? 0x7F : 0x7E), number),
                       hn::ShiftRight<24>(hn::BitCast(d32, values)), hn::Set(d32, 0x80));
    } else {
      return hn::IfThenZeroElse(
          nan, hn::OrAnd(number, hn::ShiftRight<28>(hn::BitCast(d32, values)), hn::Set(d32, 8)));
    }
  }
}

/// For bytes from four vectors, of which each 16-byte block has a lane from each.
HWY_INLINE auto in_order(hn::Vec<hn::RebindToSigned<Floats>> grouped) {
  static constexpr auto kOrder = [] {
    std::array<std::int32_t, kFloats> order{};
    for (std::size_t lane = 0; lane < order.size(); ++lane) {
      order[lane] = static_cast<std::int32_t>(lane % (kFloats / 4) * 4 + lane / (kFloats / 4));
    }
    return order;
  }();
  return hn::TableLookupLanes(grouped,
                              hn::SetTableIndices(hn::RebindToSigned<Floats>(), kOrder.data()));
}

/// The low bytes of the lanes of four vectors, in order.
template <class Codes>
HWY_INLINE auto join_low_bytes(Codes first, Codes second, Codes third, Codes fourth) {
  const hn::RebindToSigned<Floats> d;
  const hn::Repartition<std::uint8_t, Floats> d8;
  const auto low =
      hn::OrAnd(hn::And(hn::ShiftLeft<8>(second), hn::Set(d, 0xFF00)), first, hn::Set(d, 0xFF));
  const auto high = hn::OrAnd(hn::ShiftLeft<8>(fourth), third, hn::Set(d, 0xFF));
  const auto mixed = hn::Or(low, hn::ShiftLeft<16>(high));
  alignas(16) static constexpr std::array<std::uint8_t, 16> kByVector{0, 4, 8,  12, 1, 5, 9,  13,
                                                                      2, 6, 10, 14, 3, 7, 11, 15};
  return in_order(hn::BitCast(
      d, hn::TableLookupBytes(hn::BitCast(d8, mixed), hn::LoadDup128(d8, kByVector.data()))));
}

#if HWY_ARCH_X86
/// The same as join_low_bytes of byte_codes, for i8 and u8, in under half the instructions. x86
/// converts NaN and all that is too large to the lowest integer, and its packs saturate.
template <class T, class Floats4>
HWY_INLINE auto pack_bytes(const Floats4& floats) {
#if HWY_TARGET == HWY_AVX3
#define OVL_X86(name) _mm512_##name
#elif HWY_TARGET == HWY_AVX2
#define OVL_X86(name) _mm256_##name
#else
#define OVL_X86(name) _mm_##name
#endif
  const auto integers = [&](std::int64_t k) HWY_ATTR {
    FloatVector values = floats(k);
    values = std::is_signed_v<T> ? hn::IfThenZeroElse(hn::IsNaN(values), values) : values;
    // With a NaN, the minimum is its second operand.
    return OVL_X86(cvttps_epi32)(OVL_X86(min_ps)(OVL_X86(set1_ps)(255), values.raw));
  };
  const auto low = OVL_X86(packs_epi32)(integers(0), integers(1));
  const auto high = OVL_X86(packs_epi32)(integers(2), integers(3));
  return in_order(hn::Vec<hn::RebindToSigned<Floats>>{
      std::is_signed_v<T> ? OVL_X86(packs_epi16)(low, high) : OVL_X86(packus_epi16)(low, high)});
#undef OVL_X86
}
#endif

HWY_INLINE auto narrow_to_bf16(FloatVector low, FloatVector high) {
  const hn::ScalableTag<std::uint16_t> d;
#if HWY_TARGET == HWY_AVX3
  // AVX-512's own conversion agrees with ours, except that it takes subnormals for zero.
  constexpr int kSubnormal = 0x20;
  if (__builtin_cpu_supports("avx512bf16") &&
      _kortestz_mask16_u8(_mm512_fpclass_ps_mask(low.raw, kSubnormal),
                          _mm512_fpclass_ps_mask(high.raw, kSubnormal)) != 0) [[likely]] {
    hn::Vec<decltype(d)> result;
    asm volatile("vcvtne2ps2bf16 %1, %2, %0" : "=v"(result.raw) : "v"(low.raw), "v"(high.raw));
    return result;
  }
#elif HWY_TARGET == HWY_AVX2
  // Without a NaN, the halves of both vectors can be rounded at once.
  if (_mm256_movemask_ps(_mm256_cmp_ps(low.raw, high.raw, _CMP_UNORD_Q)) == 0) [[likely]] {
    const hn::ScalableTag<std::uint8_t> d8;
    const hn::ScalableTag<std::uint64_t> d64;
    alignas(16) static constexpr std::array<std::uint8_t, 16> kByHalf{0, 1, 4, 5, 8,  9,  12, 13,
                                                                      2, 3, 6, 7, 10, 11, 14, 15};
    const auto by_half = [&](FloatVector values) HWY_ATTR {
      return hn::BitCast(
          d64, hn::TableLookupBytes(hn::BitCast(d8, values), hn::LoadDup128(d8, kByHalf.data())));
    };
    const auto lower = hn::BitCast(d, hn::InterleaveLower(d64, by_half(low), by_half(high)));
    const auto upper = hn::BitCast(d, hn::InterleaveUpper(d64, by_half(low), by_half(high)));
    // An average keeps the carry of the sum that round_to_bf16 makes.
    const auto carry = hn::ShiftRight<15>(
        hn::AverageRound(lower, hn::OrAnd(hn::Set(d, 0x7FFE), upper, hn::Set(d, 1))));
    return hn::Vec<decltype(d)>{_mm256_permute4x64_epi64(hn::Add(upper, carry).raw, 0xD8)};
  }
#endif
  return hn::ConcatOdd(d, hn::BitCast(d, round_to_bf16(high)), hn::BitCast(d, round_to_bf16(low)));
}

/// The elements that one call of narrow_floats gives.
template <class T>
constexpr std::int64_t kNarrowed = std::is_same_v<T, F16> ? kFloats : kVectorBytes / kWidth<T>;

/// Converts the vectors from `floats(index)` on into a vector of T's bits.
template <class T, class Source>
HWY_INLINE auto narrow_floats(const Source& floats, std::int64_t index) {
  if constexpr (std::is_same_v<T, F16>) {
    return hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>(), floats(index));
  } else if constexpr (std::is_same_v<T, BF16>) {
    return narrow_to_bf16(floats(index), floats(index + kFloats));
#if HWY_ARCH_X86
  } else if constexpr (sizeof(T) == 1 && std::is_integral_v<T>) {
    return pack_bytes<T>([&](std::int64_t k) HWY_ATTR { return floats(index + k * kFloats); });
#endif
  } else if constexpr (sizeof(T) == 1) {
    const auto codes = [&](std::int64_t k) HWY_ATTR {
      return byte_codes<T, Source::kQuantizes>(floats(index + k * kFloats));
    };
    return join_low_bytes(codes(0), codes(1), codes(2), codes(3));
  } else {
    return floats(index);
  }
}

}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
