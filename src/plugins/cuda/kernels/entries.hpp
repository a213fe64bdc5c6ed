#pragma once

#include "plugins/cuda/kernels/launch.hpp"

namespace ovl::cuda {

/// The __global__ function that takes this launch as its one argument.
const void* kernel_of(const AnyLaunch& any);

}  // namespace ovl::cuda
