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
  void reset(Offset first = {}) { entries_.assign(1, first); }
  /// Repeats it for every `unit` indices of `axis`. The last may overlap the one before.
  void add(const BlockAxis& axis, std::int64_t unit = 1);
  std::span<const Offset> entries() const { return entries_; }

 private:
  std::vector<Offset> entries_;
};

}  // namespace ovl::cpu
