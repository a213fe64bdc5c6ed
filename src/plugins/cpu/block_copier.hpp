#pragma once

#include <array>

#include "core/float_mode.hpp"
#include "plugins/cpu/block_gather.hpp"
#include "plugins/cpu/converter.hpp"

namespace ovl::cpu {

/// Copies one block after another, each in up to two steps: gather it in the destination's order,
/// and convert or stream its runs. A gather that has a second step goes into a buffer.
///
/// A plan depends on a copy's types and layout, and not on its addresses.
class BlockCopier {
 public:
  /// Transforms, packed types and copies in place are left to tiles.
  static bool may_suit(const ovl_copy_op& copy) {
    return copy.transform == OVL_TRANSFORM_NONE && !numeric::type_of(copy.src).is_packed() &&
           !numeric::type_of(copy.dst).is_packed() && !is_in_place(copy);
  }

  /// With Way::kOtherCopier, it suits even where tiles should be faster.
  void plan(const Kernels& kernels, const ovl_copy_op& copy, Way way);
  /// False where tiles are faster.
  bool suits() const { return suits_; }
  /// The traffic of a plain copy that takes as long.
  std::int64_t effort() const { return effort_; }

  void run(std::byte* to, const std::byte* from, const ovl_context& context) const {
    if (is_one_block_ && !converts_) {
      gather_(to, from, from + source_reach_);
    } else if (is_one_block_) {
      const numeric::StandardFloatMode mode;
      copy_in_two_steps(to, from, from + source_reach_, nullptr);
    } else {
      copy_blocks(to, from, context);
    }
  }

 private:
  /// Returns the gather's cycles for a line.
  double plan_steps(const Kernels& kernels, TabledStage convert_runs);
  void plan_prefetching();
  void copy_blocks(std::byte* to, const std::byte* from, const ovl_context& context) const;
  /// `next` is the source of the block to prefetch, or null.
  void copy_block(std::byte* to, const std::byte* from, const std::byte* source_end,
                  const std::byte* next) const {
    if (run_length_ == 0) {
      gather_(to, from, source_end);
    } else {
      copy_in_two_steps(to, from, source_end, next);
    }
  }
  void copy_in_two_steps(std::byte* to, const std::byte* from, const std::byte* source_end,
                         const std::byte* next) const;
  void stream_runs(std::byte* to, const std::byte* from, const std::byte* next) const;
  /// Part of a line is written through the caches, and later stores would wait for it to be read.
  void prefetch_ragged_ends(const std::byte* to, std::size_t run) const;

  bool suits_ = false;
  bool is_one_block_ = false;
  bool converts_ = false;
  bool streaming_ = false;
  bool gathers_ = false;
  /// From the first element to past the highest.
  std::int64_t source_reach_ = 0;
  std::int64_t traffic_ = 0;
  std::int64_t effort_ = 0;
  /// 0 if there is no second step.
  std::int64_t run_length_ = 0;
  OffsetTable runs_;
  /// The lines of a block's source, if it streams.
  OffsetTable lines_;
  Converter converter_;
  /// Takes its place where runs are short, and they stay in the caches.
  TabledStage convert_runs_ = nullptr;
  Mover stream_ = nullptr;
  BlockGather gather_;
  Blocks blocks_;
};

}  // namespace ovl::cpu
