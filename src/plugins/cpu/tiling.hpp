#pragma once

// Cuts a copy into two-dimensional tiles. A tile's columns run along the destination's fastest
// axis. Its rows run along the source's fastest axis if that is another, or else along the
// destination's next.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "openvino_like/plugin.h"
#include "plugins/cpu/kernels/kernels.hpp"

namespace ovl::cpu {

/// Positions in the arrays that hold something for each operand.
enum Operand : std::size_t { kDst, kSrc, kA, kB, kOperandCount };

template <class T>
using PerOperand = std::array<T, kOperandCount>;

/// Memory takes scattered runs of this length as fast as one stream.
inline constexpr std::int64_t kLongRunBytes = 1024;

struct Axis {
  std::int64_t extent;
  /// In bytes. 0 for absent operands.
  PerOperand<std::int64_t> steps;
};

struct Tile {
  PerOperand<std::byte*> corners;
  std::int64_t rows;
  std::int64_t cols;
};

/// The bytes that a copy reads and writes, counting a broadcast element once.
inline std::int64_t traffic_of(const ovl_copy_op& copy) {
  auto written = static_cast<std::int64_t>(numeric::type_of(copy.dst).size());
  auto read = static_cast<std::int64_t>(numeric::type_of(copy.src).size());
  for (std::size_t axis = 0; axis < copy.rank; ++axis) {
    written *= copy.extents[axis];
    read *= copy.src.strides[axis] == 0 ? 1 : copy.extents[axis];
  }
  return written + read;
}

/// The first element of each operand.
using Origins = PerOperand<std::byte*>;
Origins origins_of(const ovl_copy_op& copy);

/// A copy in bytes, with the two axes of its tiles set apart.
struct Geometry {
  explicit Geometry(const ovl_copy_op& copy);

  Steps steps(Operand operand) const { return {row.steps[operand], col.steps[operand]}; }

  /// The two tile axes of a plain copy, at full length.
  Move whole_move() const {
    return {widths[kDst], row.extent, col.extent, steps(kDst), steps(kSrc)};
  }

  /// No conversion and no transform.
  bool plain;
  bool in_place;
  /// Whether the destination starts on a line.
  bool aligned;
  /// A packed operand has nibble addresses, and a width of 1.
  PerOperand<bool> packed{};
  /// From each operand's first element to the first tile's.
  PerOperand<std::int64_t> starts{};
  PerOperand<std::int64_t> widths{};
  std::int64_t elements = 1;
  Axis row{1, {}};
  Axis col{1, {}};
  /// Whether the source is faster down a tile's columns than along its rows.
  bool transposing = false;
  /// Whether a tile may leave parts of its lines unread, for the next in the source's order.
  bool follows_source = false;
  /// Whether an outer axis is faster in the source than a tile's rows are.
  bool scattered = false;
  std::size_t outer_rank = 0;
  std::array<Axis, OVL_MAX_RANK> outer;
};

/// The tiles of a copy, numbered so that neighbours are near each other in memory.
class Tiling {
 public:
  /// No tile has more than `most_elements`. They go in the source's order, or else the
  /// destination's.
  Tiling(const Geometry& geometry, std::int64_t most_elements, bool follows_source);

  std::int64_t count() const { return count_; }
  /// The size of every tile but those at the far edges.
  std::int64_t rows() const { return rows_; }
  std::int64_t cols() const { return cols_; }

  /// The usual distance in the source from one tile to the next.
  std::int64_t source_step() const { return loops_[0].steps[kSrc]; }

  /// Calls `visit(tile)` for the tiles numbered [begin, end).
  template <class Visit>
  void for_each(const Origins& origins, std::int64_t begin, std::int64_t end, Visit&& visit) const {
    std::array<std::int64_t, kMostLoops> indices;
    PerOperand<std::byte*> corners;
    for (std::size_t k = 0; k < kOperandCount; ++k) {
      corners[k] = origins[k] + geometry_.starts[k];
    }
    const auto advance = [&](const Axis& loop, std::int64_t by) {
      for (std::size_t k = 0; k < kOperandCount; ++k) {
        corners[k] += by * loop.steps[k];
      }
    };
    std::int64_t rest = begin;
    for (std::size_t level = 0; level < loop_count_; ++level) {
      indices[level] = 0;
      if (rest != 0) {
        indices[level] = rest % loops_[level].extent;
        rest /= loops_[level].extent;
        advance(loops_[level], indices[level]);
      }
    }
    for (std::int64_t number = begin;;) {
      visit(Tile{corners, std::min(rows_, geometry_.row.extent - indices[row_level_] * rows_),
                 std::min(cols_, geometry_.col.extent - indices[col_level_] * cols_)});
      if (++number == end) {
        return;
      }
      std::size_t level = 0;
      for (; indices[level] + 1 == loops_[level].extent; ++level) {
        advance(loops_[level], -indices[level]);
        indices[level] = 0;
      }
      ++indices[level];
      advance(loops_[level], 1);
    }
  }

 private:
  static constexpr std::size_t kMostLoops = OVL_MAX_RANK + 2;

  /// Returns its level. Loops already placed at or beyond it move outward.
  std::size_t insert_loop(const Axis& axis, std::int64_t tile_extent);

  const Geometry& geometry_;
  bool follows_source_;
  std::int64_t rows_;
  std::int64_t cols_;
  std::int64_t count_ = 1;
  /// Innermost first.
  std::array<Axis, kMostLoops> loops_;
  std::size_t loop_count_ = 0;
  std::size_t row_level_ = 0;
  std::size_t col_level_ = 0;
};

}  // namespace ovl::cpu
