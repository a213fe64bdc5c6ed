// Stages for the types that models use most, which keep f32 vectors in registers from end to end.

// clang-format off
#include "plugins/cpu/kernels/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/kernels/fused.cpp"
#include <hwy/foreach_target.h>
#include "plugins/cpu/kernels/stages-inl.hpp"
// clang-format on

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {
namespace {

using numeric::Tag;

template <class T>
using Normalized = Transformed<T, OVL_TRANSFORM_NORMALIZE>;

/// The same bits as Normalized at several times the speed. A product with the rounded reciprocal,
/// corrected once by its exact remainder, is the correctly rounded quotient as long as nothing
/// overflows or underflows. `applies` sees to that for integer sources.
template <class T>
struct NormalizedByReciprocal : Normalized<T> {
  static bool applies(const std::byte* a, const std::byte* b) {
    const auto is_moderate = [](float value) {
      return std::abs(value) >= 0x1p-40F && std::abs(value) <= 0x1p40F;
    };
    const auto offset = numeric::load<float>(a);
    return (offset == 0 || is_moderate(offset)) && is_moderate(numeric::load<float>(b));
  }

  HWY_INLINE NormalizedByReciprocal(const std::byte* from, const std::byte* a, const std::byte* b)
      : Normalized<T>(from, a, b), reciprocal(hn::Set(Floats(), 1 / numeric::load<float>(b))) {}
  HWY_INLINE FloatVector operator()(std::int64_t index) const {
    const FloatVector dividend = hn::Sub(this->values(index), this->mean);
    const FloatVector estimate = hn::Mul(dividend, reciprocal);
    return hn::MulAdd(hn::NegMulAdd(estimate, this->scale, dividend), reciprocal, estimate);
  }

  FloatVector reciprocal;
};

template <class To, class From, bool kStreaming>
void normalize(std::byte* to, const std::byte* from, std::int64_t count, const std::byte* a,
               const std::byte* b) {
  if constexpr (HWY_NATIVE_FMA && std::is_integral_v<From>) {
    if (NormalizedByReciprocal<From>::applies(a, b)) {
      kStage<To, NormalizedByReciprocal<From>, kStreaming>(to, from, count, a, b);
      return;
    }
  }
  kStage<To, Normalized<From>, kStreaming>(to, from, count, a, b);
}

template <class To, class From, bool kStreaming>
Stage stage_for(const Conversion& conversion) {
  const bool constant = conversion.operands == Operands::constant;
  // f32 serves the quantised types that are widened first.
  if constexpr (!numeric::kIsFloat<From> || kIsF8<From> || std::is_same_v<From, float>) {
    if (conversion.transform == OVL_TRANSFORM_DEQUANTIZE) {
      return constant ? kStage<To, Transformed<From, OVL_TRANSFORM_DEQUANTIZE>, kStreaming>
                      : kStage<To, TransformedByArrays<From, OVL_TRANSFORM_DEQUANTIZE>, kStreaming>;
    }
  }
  if constexpr (kIsFusedSource<From> && !kIsF8<From>) {
    if (conversion.transform == OVL_TRANSFORM_NORMALIZE) {
      return constant ? normalize<To, From, kStreaming>
                      : kStage<To, TransformedByArrays<From, OVL_TRANSFORM_NORMALIZE>, kStreaming>;
    }
  }
  return conversion.transform == OVL_TRANSFORM_NONE ? kStage<To, Converted<From>, kStreaming>
                                                    : nullptr;
}

template <class T>
constexpr bool kIsWideInteger = std::is_same_v<T, std::int32_t> || std::is_same_v<T, std::int64_t>;

template <class To, class From>
constexpr bool kGoesByRule =
    !std::is_same_v<To, From> &&
    (kIsWideInteger<From>           ? kIsWideInteger<To> || std::is_floating_point_v<To>
     : std::is_same_v<From, double> ? kIsFusedResult<To>
                                    : std::is_same_v<From, float> && std::is_same_v<To, double>);

/// Returns `visitor(Tag<To>, Tag<Source>)` if one source of vectors serves the conversion.
template <class Result, class Visitor>
Result visit_source(const Conversion& conversion, const Visitor& visitor) {
  return numeric::visit(conversion.from, [&]<class From>(Tag<From>) {
    return numeric::visit(conversion.to, [&]<class To>(Tag<To> to) -> Result {
      if constexpr (kGoesByRule<To, From>) {
        // On the way to a narrower float, an f32 is rounded to odd instead.
        const bool is_halfway =
            std::is_same_v<To, float> && conversion.hub == numeric::Hub::odd_f32;
        return is_halfway || conversion.transform != OVL_TRANSFORM_NONE
                   ? nullptr
                   : visitor(to, Tag<ByRule<From>>());
      } else if constexpr ((kIsFusedSource<From> || kIsIntegerNibble<From>)&&kIsFusedResult<To>) {
        return conversion.hub != numeric::Hub::f32 ? nullptr : visitor(to, Tag<Converted<From>>());
      }
      return nullptr;
    });
  });
}

Stage find(const Conversion& conversion) {
  return visit_source<Stage>(conversion, [&]<class To, class Source>(Tag<To>, Tag<Source>) {
    using From = typename Source::From;
    if constexpr (kGoesByRule<To, From>) {
      return conversion.streaming ? kStage<To, Source, true> : kStage<To, Source, false>;
    } else {
      return conversion.streaming ? stage_for<To, From, true>(conversion)
                                  : stage_for<To, From, false>(conversion);
    }
  });
}

TabledStage find_tabled(const Conversion& conversion) {
  return visit_source<TabledStage>(conversion,
                                   []<class To, class Source>(Tag<To>, Tag<Source>) -> TabledStage {
                                     return convert_runs<To, Source>;
                                   });
}

FusedKernels kernels() { return {find, find_tabled}; }

}  // namespace
}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace ovl::cpu {

FusedKernels fused_kernels(InstructionSet isa) { return OVL_CALL_FOR(isa, kernels, FusedKernels); }

}  // namespace ovl::cpu
#endif
