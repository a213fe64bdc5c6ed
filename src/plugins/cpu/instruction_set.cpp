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
#include <hwy/targets.h>
// clang-format on

namespace ovl::cpu {
namespace {

struct Target {
  const char* name;
  std::int64_t bit;
};

/// In the order of InstructionSet.
constexpr std::array<Target, 4> kTargets{
    {{"AVX512", HWY_AVX3}, {"AVX2", HWY_AVX2}, {"SSE4", HWY_SSE4}, {"NEON", HWY_NEON}}};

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
  const std::int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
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
