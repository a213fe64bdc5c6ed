#pragma once

#include <span>

#include "plugins/cpu/blocks.hpp"
#include "plugins/cpu/crossing.hpp"
#include "plugins/cpu/kernels/kernels.hpp"
#include "plugins/cpu/offset_table.hpp"

namespace ovl::cpu {

/// Moves one block without converting it, by whichever kernel should take the fewest cycles.
class BlockGather {
 public:
  /// The first `run_rank` of `axes` are dense where it writes, for 16 bytes or the whole block.
  /// Returns about how many cycles a line of the result will take.
  double plan(const Kernels& kernels, std::span<const BlockAxis> axes, std::size_t run_rank,
              std::int64_t width, bool streaming);

  /// No read reaches `source_end`.
  void operator()(std::byte* to, const std::byte* from, const std::byte* source_end) const {
    mover_(move_, to, from, source_end);
  }

 private:
  class Planner;

  TabledMover mover_ = nullptr;
  TabledMove move_{};
  OffsetTable outer_;
  OffsetTable inner_;
  StripTables strips_;
};

}  // namespace ovl::cpu
