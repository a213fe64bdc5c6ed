#pragma once

#include "plugins/cuda/launch_plan.hpp"

namespace ovl::test {

/// Runs a launch of the CUDA plugin's kernels on the CPU, one thread at a time.
void emulate(const cuda::Launch& launch);

/// The same for one of its blocks.
void emulate(const cuda::Launch& launch, std::uint32_t block);

}  // namespace ovl::test
