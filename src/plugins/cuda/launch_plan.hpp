#pragma once

// From a copy in one device's memory to kernel launches. It calls nothing in CUDA.

#include <cstdint>
#include <functional>

#include "plugins/cuda/kernels/launch.hpp"

namespace ovl::cuda {

inline constexpr std::int64_t kMostLaunchElements = (std::int64_t{1} << 31) - 1;

/// Whether a descriptor is one dense run of one type, which a copy engine can move.
bool is_flat(const ovl_copy_op& copy);

/// False for an operation that is newer than these kernels, and for a conversion or a fill of
/// misaligned memory.
bool has_kernels(const ovl_op& op);

/// Calls `launch` for each part of a copy that has kernels.
void for_each_launch(const ovl_copy_op& copy, const std::function<void(const Launch&)>& launch,
                     std::int64_t most_elements = kMostLaunchElements);

}  // namespace ovl::cuda
