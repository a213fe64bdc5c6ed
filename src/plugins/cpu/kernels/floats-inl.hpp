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
constexpr bool kIsFusedSource = kIsFusedResult<T> || (std::is_integral_v<T> && sizeof(T) <= 2);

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

/// The elements that one call of narrow_floats gives.
template <class T>
constexpr std::int64_t kNarrowed = std::is_same_v<T, BF16> ? 2 * kFloats : kFloats;

/// Converts the vectors from `floats(index)` on into a vector of T's bits.
template <class T, class Source>
HWY_INLINE auto narrow_floats(const Source& floats, std::int64_t index) {
  if constexpr (std::is_same_v<T, F16>) {
    return hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>(), floats(index));
  } else if constexpr (std::is_same_v<T, BF16>) {
    const hn::ScalableTag<std::uint16_t> d;
    return hn::ConcatOdd(d, hn::BitCast(d, round_to_bf16(floats(index + kFloats))),
                         hn::BitCast(d, round_to_bf16(floats(index))));
  } else {
    return floats(index);
  }
}

}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
