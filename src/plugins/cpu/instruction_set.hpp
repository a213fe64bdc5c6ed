#pragma once

#include <string_view>

namespace ovl::cpu {

/// Best first.
enum class InstructionSet { avx512, avx2, sse4, neon };

/// The best that this CPU runs and that OVL_CPU_ISA allows. Throws the reason if there is none.
InstructionSet choose_instruction_set();

std::string_view name_of(InstructionSet isa);

}  // namespace ovl::cpu
