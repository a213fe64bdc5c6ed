#pragma once

#include "plugins/cuda/plan/region.hpp"

namespace ovl::cuda {

/// The most chunks that a run touches, if it starts at a multiple of `alignment`.
constexpr std::int64_t chunks_to_cover(std::int64_t run_bytes, std::int64_t alignment) {
  return numeric::divide_up(run_bytes + kChunkBytes - alignment, kChunkBytes);
}

/// Fills in all of a zeroed launch but its width and conversion. False if no tile has runs of a
/// useful length on both sides.
bool plan_tiles(const Region& region, TileLaunch& launch);

}  // namespace ovl::cuda
