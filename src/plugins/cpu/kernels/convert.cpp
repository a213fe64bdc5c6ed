// Stages for any type: loops over the shared rules, which the compiler vectorises.

// clang-format off
#include "plugins/cpu/kernels/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/kernels/convert.cpp"
#include <hwy/foreach_target.h>
#include "plugins/cpu/kernels/lines-inl.hpp"
// clang-format on

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {
namespace {

using numeric::kIsFloat;
using numeric::Tag;

/// Calls `visit` for each index, in turns that fill a vector of the narrower type. The last turn
/// overlaps the one before.
template <class To, class From, class Visit>
HWY_INLINE void for_each_in_run(std::int64_t count, const Visit& visit) {
  constexpr std::int64_t kTurn =
      std::max<std::int64_t>(16, kVectorBytes / std::min(kWidth<To>, kWidth<From>));
  const auto turn = [&](std::int64_t first) HWY_ATTR {
#pragma GCC ivdep
#pragma GCC unroll 1
    for (std::int64_t index = 0; index < kTurn; ++index) {
      visit(first + index);
    }
  };
  if (count < kTurn) {
    for (std::int64_t index = 0; index < count; ++index) {
      visit(index);
    }
    return;
  }
  for (std::int64_t first = 0; first < count; first += kTurn) {
    turn(std::min(first, count - kTurn));
  }
}

template <class To, class From>
void convert_loop(std::byte* HWY_RESTRICT to, const std::byte* HWY_RESTRICT from,
                  std::int64_t count, const std::byte* /*a*/, const std::byte* /*b*/) {
  for_each_in_run<To, From>(count, [&](std::int64_t index) {
    numeric::store(to + index * kWidth<To>,
                   numeric::convert<To>(numeric::load<From>(from + index * kWidth<From>)));
  });
}

template <class To, class Float, std::uint32_t kTransform, Operands kOperands>
void transform_loop(std::byte* HWY_RESTRICT to, const std::byte* HWY_RESTRICT from,
                    std::int64_t count, const std::byte* a, const std::byte* b) {
  constexpr std::int64_t kStep = kOperands == Operands::arrays ? kWidth<Float> : 0;
  for_each_in_run<To, Float>(count, [&](std::int64_t index) {
    const Float value = numeric::apply(
        kTransform, numeric::kGrid<To>, numeric::load<Float>(from + index * kWidth<Float>),
        numeric::load<Float>(a + index * kStep), numeric::load<Float>(b + index * kStep));
    numeric::store(to + index * kWidth<To>, numeric::convert<To>(value));
  });
}

/// Null for the pairs that no route takes: integer hubs never meet floats.
template <class To, class From, class Hub>
constexpr Stage general_stage() {
  if constexpr (std::is_integral_v<Hub> && (kIsFloat<To> || kIsFloat<From>)) {
    return nullptr;
  } else {
    return convert_loop<To, From>;
  }
}

Stage find_widen(element::Type from, numeric::Hub hub) {
  return numeric::visit(from, [&]<class From>(Tag<From>) {
    return numeric::visit(hub, []<class Hub>(Tag<Hub>) { return general_stage<Hub, From, Hub>(); });
  });
}

Stage find_narrow(numeric::Hub hub, element::Type to) {
  return numeric::visit(to, [&]<class To>(Tag<To>) {
    return numeric::visit(hub, []<class Hub>(Tag<Hub>) {
      using Held = decltype(numeric::decode(Hub{}));
      return general_stage<To, Held, Held>();
    });
  });
}

template <class To, class Float, std::uint32_t kTransform>
Stage transform_stage(Operands operands) {
  return operands == Operands::constant ? transform_loop<To, Float, kTransform, Operands::constant>
                                        : transform_loop<To, Float, kTransform, Operands::arrays>;
}

Stage find_transform(const Conversion& conversion) {
  const std::uint32_t transform = conversion.transform;
  const Operands operands = conversion.operands;
  if (transform == OVL_TRANSFORM_NORMALIZE) {
    return conversion.hub == numeric::Hub::f64
               ? transform_stage<double, double, OVL_TRANSFORM_NORMALIZE>(operands)
               : transform_stage<float, float, OVL_TRANSFORM_NORMALIZE>(operands);
  }
  if (transform == OVL_TRANSFORM_DEQUANTIZE) {
    return transform_stage<float, float, OVL_TRANSFORM_DEQUANTIZE>(operands);
  }
  return numeric::visit(conversion.to, [&]<class To>(Tag<To>) -> Stage {
    if constexpr (sizeof(To) <= (kIsFloat<To> ? 1 : 2) && !std::is_same_v<To, numeric::Bool> &&
                  !std::is_same_v<To, numeric::F8E8M0>) {
      return transform == OVL_TRANSFORM_QUANTIZE_F16
                 ? transform_stage<To, float, OVL_TRANSFORM_QUANTIZE_F16>(operands)
             : transform == OVL_TRANSFORM_QUANTIZE_BF16
                 ? transform_stage<To, float, OVL_TRANSFORM_QUANTIZE_BF16>(operands)
                 : transform_stage<To, float, OVL_TRANSFORM_QUANTIZE>(operands);
    }
    return nullptr;
  });
}

ConvertKernels kernels() { return {find_widen, find_transform, find_narrow}; }

}  // namespace
}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace ovl::cpu {

ConvertKernels convert_kernels(InstructionSet isa) {
  return OVL_CALL_FOR(isa, kernels, ConvertKernels);
}

}  // namespace ovl::cpu
#endif
