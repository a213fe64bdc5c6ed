#pragma once

// From any descriptor to kernel launches. It calls nothing in CUDA.

#include "plugins/cuda/launch_plan.hpp"

namespace ovl::cuda {

struct Launcher {
  std::function<void(const AnyLaunch&)> launch;
  /// Uninitialised device memory for the launches that follow. Called once at most.
  std::function<void*(std::size_t bytes)> scratch;
  std::int64_t most_elements = kMostLaunchElements;
};

/// False for an operation that is newer than these kernels, or whose memory is too misaligned.
bool has_kernels(const ovl_op& op);

void launch_all(const ovl_op& op, const Launcher& launcher);

}  // namespace ovl::cuda
