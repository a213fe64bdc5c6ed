#pragma once

#include <cstddef>

// NOLINTBEGIN(readability-identifier-naming): these are oneTBB's names.
namespace tbb::global_control {

inline constexpr int max_allowed_parallelism = 0;
inline std::size_t active_value(int /*parameter*/) { return 4; }

}  // namespace tbb::global_control
// NOLINTEND(readability-identifier-naming)
