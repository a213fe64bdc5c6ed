#pragma once

// Cuts a copy into equal blocks of any rank, for layouts whose two fastest axes are too short to
// make a tile. A block fits the first-level cache, and has long runs on both sides. Those at the
// far edges are moved back to overlap their neighbours, so one set of tables serves them all.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/conversion_route.hpp"
#include "openvino_like/plugin.h"
#include "plugins/cpu/way.hpp"

namespace ovl::cpu {

struct BlockAxis {
  std::int64_t extent;
  /// The length of a block.
  std::int64_t taken;
  // In bytes.
  std::int64_t to;
  std::int64_t from;
};

class Blocks {
 public:
  Blocks() = default;
  /// `copy` has no transform and no packed type. It starts as one block.
  explicit Blocks(const ovl_copy_op& copy);

  /// Cuts it into blocks of at most kMostBufferedBytes of the source's elements. False if the way's
  /// shape or order makes no difference.
  bool cut(Way way);

  /// In the destination's order, the fastest first.
  std::span<const BlockAxis> axes() const { return {axes_.data(), rank_}; }
  std::int64_t count() const { return count_; }
  std::int64_t elements() const { return elements_; }
  std::int64_t to_width() const { return to_width_; }
  std::int64_t from_width() const { return from_width_; }

  /// The first axes, over which a block is dense in the destination, and their elements.
  struct Run {
    std::size_t rank;
    std::int64_t length;
  };
  Run run() const;

  /// The indices of the axes, the source's fastest first. Only after `cut`.
  std::span<const std::uint8_t> source_order() const { return {by_source_.data(), rank_}; }

  /// The first of those, which leave no line unread in `bytes` from the offset `lowest`.
  struct SourceRun {
    std::size_t rank;
    std::int64_t lowest;
    std::int64_t bytes;
  };
  SourceRun source_run() const;

  /// Calls `visit(to, from)` with the byte offsets of the blocks numbered [begin, end).
  template <class Visit>
  void for_each(std::int64_t begin, std::int64_t end, const Visit& visit) const {
    std::array<std::int64_t, OVL_MAX_RANK> starts;
    for (std::int64_t rest = begin; const std::uint8_t axis : loops()) {
      starts[axis] = rest % pieces(axes_[axis]) * axes_[axis].taken;
      rest /= pieces(axes_[axis]);
    }
    for (; begin < end; ++begin) {
      std::int64_t to = 0;
      std::int64_t from = 0;
      bool carries = true;
      for (const std::uint8_t index : loops()) {
        const BlockAxis& axis = axes_[index];
        std::int64_t& start = starts[index];
        to += std::min(start, axis.extent - axis.taken) * axis.to;
        from += std::min(start, axis.extent - axis.taken) * axis.from;
        start += carries ? axis.taken : 0;
        carries = start >= axis.extent;
        start = carries ? 0 : start;
      }
      visit(to, from);
    }
  }

 private:
  using Order = std::array<std::uint8_t, OVL_MAX_RANK>;

  static std::int64_t pieces(const BlockAxis& axis) {
    return numeric::divide_up(axis.extent, axis.taken);
  }
  std::span<const std::uint8_t> loops() const { return {loops_.data(), loop_count_}; }
  void take_shape(const Order& by_destination, Way way);
  /// Takes more of the axes in `order`, until they have `wanted` elements or the block is full.
  void grow(const Order& order, std::int64_t wanted);

  std::array<BlockAxis, OVL_MAX_RANK> axes_;
  std::size_t rank_ = 0;
  std::int64_t to_width_ = 0;
  std::int64_t from_width_ = 0;
  std::int64_t elements_ = 1;
  std::int64_t count_ = 1;
  Order by_source_;
  /// The axes that a block does not span, innermost first.
  Order loops_;
  std::size_t loop_count_ = 0;
};

}  // namespace ovl::cpu
