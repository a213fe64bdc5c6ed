#pragma once

#include <span>
#include <vector>

#include "plugins/cpu/blocks.hpp"
#include "plugins/cpu/kernels/kernels.hpp"

namespace ovl::cpu {

/// Offsets in a block, from its fastest axis outward.
class OffsetTable {
 public:
  /// Leaves the one entry of no axes.
  void reset(std::int64_t from = 0) { entries_.assign(1, {0, static_cast<std::int32_t>(from)}); }
  /// Repeats it for every `unit` indices of `axis`. The last may overlap the one before.
  void add(const BlockAxis& axis, std::int64_t unit = 1);
  std::span<const Offset> entries() const { return entries_; }

 private:
  std::vector<Offset> entries_;
};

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
  OffsetTable rows_;
};

}  // namespace ovl::cpu
