// Fused stages from floats to the types of one byte: conversions and quantisation.

// clang-format off
#include "plugins/cpu/kernels/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/kernels/bytes.cpp"
#include <hwy/foreach_target.h>
#include "plugins/cpu/kernels/stages-inl.hpp"
// clang-format on

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {
namespace {

using numeric::Tag;

template <class To, class From, bool kStreaming>
Stage stage_for(const Conversion& conversion) {
  // With scales of another type, a narrow source is widened first.
  constexpr std::uint32_t kOwn = std::is_same_v<From, F16>    ? OVL_TRANSFORM_QUANTIZE_F16
                                 : std::is_same_v<From, BF16> ? OVL_TRANSFORM_QUANTIZE_BF16
                                                              : OVL_TRANSFORM_QUANTIZE;
  if (conversion.transform == kOwn) {
    return conversion.operands == Operands::constant
               ? kStage<To, Transformed<From, kOwn, numeric::kGrid<To>>, kStreaming>
               : kStage<To, TransformedByArrays<From, kOwn, numeric::kGrid<To>>, kStreaming>;
  }
  return conversion.transform == OVL_TRANSFORM_NONE ? kStage<To, Converted<From>, kStreaming>
                                                    : nullptr;
}

Stage find(const Conversion& conversion) {
  return numeric::visit(conversion.from, [&]<class From>(Tag<From>) {
    return numeric::visit(conversion.to, [&]<class To>(Tag<To>) -> Stage {
      if constexpr (kIsFusedResult<From> && kIsByteResult<To>) {
        if constexpr (!numeric::kIsNibble<To>) {
          if (conversion.streaming) {
            return stage_for<To, From, true>(conversion);
          }
        }
        return conversion.streaming ? nullptr : stage_for<To, From, false>(conversion);
      }
      return nullptr;
    });
  });
}

FusedKernels kernels() { return {find}; }

}  // namespace
}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace ovl::cpu {

FusedKernels byte_kernels(InstructionSet isa) { return OVL_CALL_FOR(isa, kernels, FusedKernels); }

}  // namespace ovl::cpu
#endif
