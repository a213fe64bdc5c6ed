#pragma once

// From a copy in one device's memory to kernel launches. It calls nothing in CUDA.

#include <cstdint>
#include <functional>

#include "plugins/cuda/kernels/launch.hpp"

namespace ovl::cuda {

inline constexpr std::int64_t kMostLaunchElements = (std::int64_t{1} << 31) - 1;

/// Whether a descriptor is one dense run of one type, which a copy engine can move.
bool is_flat(const ovl_op& op);

bool is_aligned(const ovl_operand& operand);

/// False for a conversion or a fill of misaligned memory, and for a fill of packed values.
bool has_kernels(const ovl_copy_op& copy);

/// Calls `launch` for each part of a copy that has kernels.
void for_each_launch(const ovl_copy_op& copy, const std::function<void(const Launch&)>& launch,
                     std::int64_t most_elements = kMostLaunchElements);

/// The same for the moves of a gather or a scatter: see IndexLaunch.
void for_each_launch(const ovl_index_op& op, const std::function<void(const Launch&)>& launch,
                     std::int64_t most_elements);

}  // namespace ovl::cuda
