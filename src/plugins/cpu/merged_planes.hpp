#pragma once

#include <span>

#include "plugins/cpu/kernels/kernels.hpp"

namespace ovl::cpu {

/// Runs copies as one if each fills a channel of the same pixels, as those of a stack on the last
/// axis do. Alone, each would write an element at a time. False, with nothing done, for any others.
bool try_to_merge_planes(const Kernels& kernels, std::span<const ovl_op* const> copies,
                         const ovl_context& context);

}  // namespace ovl::cpu
