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

using numeric::Tag;

template <class To, class From>
void convert_loop(std::byte* HWY_RESTRICT to, const std::byte* HWY_RESTRICT from,
                  std::int64_t count, const std::byte* /*a*/, const std::byte* /*b*/) {
  const auto convert_one = [&](std::int64_t index) {
    numeric::store(to + index * kWidth<To>,
                   numeric::convert<To>(numeric::load<From>(from + index * kWidth<From>)));
  };
  constexpr std::int64_t kTurn = 64;
  std::int64_t first = 0;
  for (; first + kTurn <= count; first += kTurn) {
    prefetch_run<From>(from, first, kTurn);
    for (std::int64_t index = 0; index < kTurn; ++index) {
      convert_one(first + index);
    }
  }
  for (; first < count; ++first) {
    convert_one(first);
  }
}

template <class Float, Operands kOperands>
void normalize_loop(std::byte* HWY_RESTRICT to, const std::byte* HWY_RESTRICT from,
                    std::int64_t count, const std::byte* a, const std::byte* b) {
  constexpr std::int64_t kStep = kOperands == Operands::arrays ? kWidth<Float> : 0;
  for (std::int64_t index = 0; index < count; ++index) {
    numeric::store(to + index * kWidth<Float>,
                   numeric::normalize(numeric::load<Float>(from + index * kWidth<Float>),
                                      numeric::load<Float>(a + index * kStep),
                                      numeric::load<Float>(b + index * kStep)));
  }
}

template <class T>
constexpr bool kIsFloat = std::is_floating_point_v<decltype(numeric::decode(T{}))>;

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

template <class Float>
Stage normalize_stage(Operands operands) {
  return operands == Operands::constant ? normalize_loop<Float, Operands::constant>
                                        : normalize_loop<Float, Operands::arrays>;
}

Stage find_normalize(numeric::Hub hub, Operands operands) {
  return hub == numeric::Hub::f64 ? normalize_stage<double>(operands)
                                  : normalize_stage<float>(operands);
}

ConvertKernels kernels() { return {find_widen, find_normalize, find_narrow}; }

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
