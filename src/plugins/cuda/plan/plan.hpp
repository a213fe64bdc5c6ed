#pragma once

// From descriptors in one device's memory to kernel launches. Nothing in this folder calls CUDA.

#include <cstdint>
#include <span>

#include "plugins/cuda/kernels/launch.hpp"

namespace ovl::cuda {

/// A stream of a GPU, or of what stands in for one.
class Launcher {
 public:
  virtual void launch(const AnyLaunch& launch) = 0;
  /// Device memory for the launches of the current descriptor. It is asked for once at most.
  virtual void* scratch(std::size_t bytes) = 0;

  /// What one launch may cover.
  std::int64_t most_elements = (std::int64_t{1} << 31) - 1;
  /// Below this a launch takes longer than its work, so the plainest kernel is the quickest.
  std::int64_t least_tiled_elements = 1 << 14;
  /// Up to this, a block that reduces all the values alone is no slower than a few launches.
  std::int64_t most_unshared_bytes = 1 << 20;

 protected:
  ~Launcher() = default;
};

/// Whether a descriptor is a copy that leaves its device's memory, and so needs a copy engine.
bool is_transfer(const ovl_op& op, std::uint32_t device);

/// False for misaligned memory, except in a same-type copy, and for a fill of packed values.
bool has_kernels(const ovl_op& op);

/// For descriptors that have kernels. If they are `unordered`, small ones may share a launch.
void launch_all(std::span<const ovl_op* const> ops, bool unordered, Launcher& launcher);

}  // namespace ovl::cuda
