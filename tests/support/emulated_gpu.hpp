#pragma once

#include "plugins/cuda/row_plan.hpp"

namespace ovl::test {

/// Runs a launch of the CUDA plugin's kernels on the CPU, one thread at a time.
void emulate(const cuda::AnyLaunch& any);

/// The same for one of its blocks.
void emulate(const cuda::AnyLaunch& any, std::uint32_t block);

}  // namespace ovl::test
