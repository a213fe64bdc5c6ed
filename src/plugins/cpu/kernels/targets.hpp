#pragma once

// Include before any Highway header. It limits Highway to the targets in InstructionSet, whose
// vectors have a fixed size of 16 bytes or more. Highway always compiles a scalar target too, which
// the kernels skip with `#if HWY_TARGET & OVL_SIMD_TARGETS`.

// Under a sanitiser, each target takes minutes to compile.
#if defined(__SANITIZE_THREAD__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
#define OVL_SIMD_TARGETS (HWY_AVX2 | HWY_NEON)
#elif defined(__SANITIZE_ADDRESS__)
#define OVL_SIMD_TARGETS (HWY_AVX3 | HWY_AVX2 | HWY_NEON)
#else
#define OVL_SIMD_TARGETS (HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON)
#endif
#define HWY_DISABLED_TARGETS (~(OVL_SIMD_TARGETS | HWY_EMU128 | HWY_SCALAR))

/// Calls the version of `function` for one InstructionSet. Highway's own dispatch is not used,
/// because its choice of target is shared with the host program.
#define OVL_CALL_FOR(isa, function, Result)                                         \
  std::array<Result (*)(), 4>{HWY_CHOOSE_AVX3(function), HWY_CHOOSE_AVX2(function), \
                              HWY_CHOOSE_SSE4(function), HWY_CHOOSE_NEON(function)} \
      .at(static_cast<std::size_t>(isa))()
