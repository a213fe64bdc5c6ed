#include "plugins/cpu/instruction_set.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>

// clang-format off
#include "plugins/cpu/kernels/targets.hpp"
#include <hwy/detect_targets.h>
// clang-format on

#if HWY_ARCH_X86
#include <cpuid.h>
#elif HWY_ARCH_ARM_A64
#include <sys/auxv.h>
#endif

namespace ovl::cpu {
namespace {

struct Target {
  const char* name;
  std::int64_t bit;
};

/// In the order of InstructionSet.
constexpr std::array<Target, 4> kTargets{
    {{"AVX512", HWY_AVX3}, {"AVX2", HWY_AVX2}, {"SSE4", HWY_SSE4}, {"NEON", HWY_NEON}}};

/// By the features that Highway compiles each for. Its own test needs its shared library, which in
/// 1.0 takes 4 ms to load and aborts if memory runs out, and later resets the host's own choice.
std::int64_t supported_targets() {
#if HWY_ARCH_X86
  std::array<unsigned, 4> leaf{};
  __get_cpuid(1, leaf.data(), &leaf[1], &leaf[2], &leaf[3]);
  const auto has = [&](unsigned features) { return (leaf[2] & features) == features; };
  const bool sse4 = has(bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_PCLMUL | bit_AES);
  const bool avx2 = sse4 && has(bit_FMA | bit_F16C) && __builtin_cpu_supports("avx2") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
  return (sse4 ? HWY_SSE4 : 0) | (avx2 ? HWY_AVX2 : 0) | (avx512 ? HWY_AVX3 : 0);
#elif HWY_ARCH_ARM_A64
  return (getauxval(AT_HWCAP) & HWCAP_AES) != 0 ? HWY_NEON : 0;
#else
  return 0;
#endif
}

}  // namespace

InstructionSet choose_instruction_set() {
  const auto* best = kTargets.begin();
  if (const char* limit = std::getenv("OVL_CPU_ISA"); limit != nullptr && *limit != '\0') {
    best = std::find_if(kTargets.begin(), kTargets.end(),
                        [&](const Target& target) { return strcasecmp(target.name, limit) == 0; });
    if (best == kTargets.end()) {
      throw std::runtime_error(std::string("OVL_CPU_ISA is \"") + limit +
                               "\". Use AVX512, AVX2, SSE4 or NEON.");
    }
  }
  const std::int64_t usable = supported_targets() & HWY_TARGETS;
  best = std::find_if(best, kTargets.end(),
                      [&](const Target& target) { return (usable & target.bit) != 0; });
  if (best == kTargets.end()) {
    throw std::runtime_error(
        "this CPU runs none of AVX512, AVX2, SSE4 and NEON that OVL_CPU_ISA allows.");
  }
  return static_cast<InstructionSet>(best - kTargets.begin());
}

std::string_view name_of(InstructionSet isa) {
  return kTargets.at(static_cast<std::size_t>(isa)).name;
}

}  // namespace ovl::cpu
