// Shapes a tile so that its runs are long on both sides, and lays it out in shared memory.

#include "plugins/cuda/plan/tiles.hpp"

#include <algorithm>
#include <cstdlib>

#include "plugins/cuda/kernels/tile.hpp"

namespace ovl::cuda {
namespace {

using numeric::divide_up;

// What a block may have without asking for more.
constexpr std::int64_t kMostSharedBytes = 48 << 10;
// Both images together, so that a multiprocessor holds all the blocks that it has threads for.
constexpr std::int64_t kTileBytes = 20000;
constexpr std::int64_t kLeastBlocks = 512;
// The least that device memory transfers.
constexpr std::int64_t kSectorBytes = 32;

class TilePlanner {
 public:
  TilePlanner(const Region& region, std::int64_t shared_bytes)
      : region_(region), axes_(region.axes()) {
    lengths_.fill(1);
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      for (const Operand side : {kDst, kSrc}) {
        Order& order = orders_[side];
        if (step(side, axis) != 0) {
          std::size_t place = order.count++;
          for (; place > 0 && step(side, order.axes[place - 1]) > step(side, axis); --place) {
            order.axes[place] = order.axes[place - 1];
          }
          order.axes[place] = axis;
        }
      }
    }
    const std::int64_t source_bytes =
        orders_[kSrc].count == 0 ? 0 : step(kSrc, orders_[kSrc].axes[0]);
    const std::int64_t fitting =
        shared_bytes / (region.width(kDst) + std::min(source_bytes, kSectorBytes));
    // A small copy takes smaller tiles, to have blocks for every multiprocessor.
    const std::int64_t spread = std::max<std::int64_t>(region.elements() / kLeastBlocks,
                                                       std::int64_t{kStrandLength} * kBlockThreads);
    grow(std::min(fitting, spread));
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      even_out(axis);
    }
  }

  bool has_useful_runs() const {
    return run_of(kDst).bytes >= kSectorBytes && run_of(kSrc).bytes >= kSectorBytes;
  }

  void describe(TileLaunch& launch) {
    launch.blocks = 1;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (lengths_[axis] < axes_[axis].extent) {
        TileLaunch::Tiles& tiles = launch.tiles[launch.tiled_axes++];
        tiles.count =
            Divisor::by(static_cast<std::uint32_t>(divide_up(axes_[axis].extent, lengths_[axis])));
        tiles.length = static_cast<std::uint32_t>(lengths_[axis]);
        tiles.last_start = static_cast<std::uint32_t>(axes_[axis].extent - lengths_[axis]);
        std::ranges::transform(axes_[axis].steps, tiles.steps,
                               [](std::int64_t step) { return static_cast<std::int32_t>(step); });
        launch.blocks *= tiles.count.value;
      }
    }
    for (const Operand operand : {kDst, kSrc, kA, kB}) {
      launch.origins[operand] = region_.origin(operand);
    }
    launch.readable = region_.bounds(kSrc);
    for (const Operand side : {kDst, kSrc}) {
      launch.images[side].base = static_cast<std::int32_t>(launch.shared_bytes);
      launch.shared_bytes += static_cast<std::uint32_t>(lay_out(side, launch.images[side]));
    }
    describe_strands(launch);
  }

 private:
  /// The axes that move through one side, its fastest first.
  struct Order {
    std::size_t count = 0;
    std::array<std::size_t, kMostAxes> axes;
  };

  struct Run {
    /// The first so many of the side's order.
    std::size_t axes = 0;
    std::int64_t bytes = 0;
    /// Whether the last of them can be longer.
    bool is_open = false;
  };

  std::int64_t step(Operand side, std::size_t axis) const {
    return std::abs(axes_[axis].steps[side]);
  }

  /// A run of the source may have small gaps, which are read too.
  Run run_of(Operand side, bool for_banks = false) const {
    Run run{0, region_.width(side)};
    for (; run.axes < orders_[side].count && !run.is_open; ++run.axes) {
      const std::size_t axis = orders_[side].axes[run.axes];
      const std::int64_t distance = step(side, axis);
      const std::int64_t most_gap = side == kDst ? 0 : std::min(3 * run.bytes, kSectorBytes - 1);
      // Threads that read at such a distance would queue for few banks, so each gets a padded run.
      if (distance > run.bytes + most_gap || (for_banks && distance % (2 * kChunkBytes) == 0)) {
        break;
      }
      run.bytes += (lengths_[axis] - 1) * distance;
      run.is_open = lengths_[axis] < axes_[axis].extent;
    }
    return run;
  }

  /// The axis that lengthens the shorter run, or failing that any. The rank if all are whole.
  std::size_t axis_to_grow() const {
    const Run to = run_of(kDst);
    const Run from = run_of(kSrc);
    if (to.is_open && (!from.is_open || to.bytes <= from.bytes)) {
      return orders_[kDst].axes[to.axes - 1];
    }
    if (from.is_open) {
      return orders_[kSrc].axes[from.axes - 1];
    }
    std::size_t axis = 0;
    while (axis < axes_.size() && lengths_[axis] == axes_[axis].extent) {
      ++axis;
    }
    return axis;
  }

  void grow(std::int64_t most_elements) {
    std::int64_t elements = 1;
    int tile_axes = 0;
    while (2 * elements <= most_elements) {
      const std::size_t axis = axis_to_grow();
      if (axis == axes_.size() ||
          (lengths_[axis] == 1 && ++tile_axes > TileLaunch::kMostTileAxes)) {
        return;
      }
      // Doubling would leave two tiles that overlap by much.
      const bool whole = axes_[axis].extent <= 3 * lengths_[axis];
      elements = whole ? elements / lengths_[axis] * axes_[axis].extent : 2 * elements;
      lengths_[axis] = whole ? axes_[axis].extent : 2 * lengths_[axis];
    }
  }

  /// Shortens the tiles along an axis until they overlap little, to as round a length as that
  /// allows.
  void even_out(std::size_t axis) {
    const std::int64_t extent = axes_[axis].extent;
    if (lengths_[axis] == 1 || lengths_[axis] == extent) {
      return;
    }
    const std::int64_t count = divide_up(extent, lengths_[axis]);
    const std::int64_t least = divide_up(extent, count);
    for (std::int64_t unit = lengths_[axis];
         lengths_[axis] * count > extent + extent / 16 && unit > 1;) {
      unit /= 2;
      lengths_[axis] = (least + unit - 1) & -unit;
    }
  }

  /// Returns the image's bytes.
  std::int64_t lay_out(Operand side, TileLaunch::Image& image) {
    const Order& order = orders_[side];
    const Run run = run_of(side, side == kSrc);
    std::int64_t lead = 0;
    std::int64_t starts = kChunkBytes;
    for (std::size_t place = 0; place < order.count; ++place) {
      const std::size_t axis = order.axes[place];
      if (place < run.axes) {
        pitches_[side][axis] = axes_[axis].steps[side];
        lead -= (lengths_[axis] - 1) * std::min<std::int64_t>(axes_[axis].steps[side], 0);
        const bool is_tiled = lengths_[axis] < axes_[axis].extent;
        starts |= is_tiled ? (lengths_[axis] | axes_[axis].extent) * step(side, axis) : 0;
      } else {
        starts |= step(side, axis);
      }
    }
    starts |= reinterpret_cast<std::intptr_t>(region_.origin(side)) - lead;
    const std::int64_t alignment = starts & -starts;
    image.lead = static_cast<std::int32_t>(lead);
    image.run_bytes = static_cast<std::int32_t>(run.bytes);
    image.chunks.add(chunks_to_cover(run.bytes, alignment), Axis{}.steps);

    std::int64_t span = run.bytes;
    for (std::size_t place = run.axes; place < order.count; ++place) {
      if (const std::size_t axis = order.axes[place]; lengths_[axis] > 1) {
        // No two runs share a chunk, and as few as can be share a bank.
        std::int64_t pitch = span + kChunkBytes - alignment;
        pitch += (axes_[axis].steps[side] - pitch) & (kChunkBytes - 1);
        pitch += pitch % (2 * kChunkBytes) == 0 ? kChunkBytes : 0;
        pitches_[side][axis] = pitch;
        image.chunks.add(lengths_[axis], std::array{axes_[axis].steps[side], pitch});
        span += (lengths_[axis] - 1) * pitch;
      }
    }
    return chunks_to_cover(span, alignment) * kChunkBytes;
  }

  /// Strands go along the axis that keeps the most threads usefully busy.
  std::size_t strand_axis() const {
    const auto merit = [&](std::size_t axis) {
      const std::int64_t strands = divide_up(lengths_[axis], kStrandLength);
      const bool scatters_warp = axis == 0 && strands < 8;
      const bool reloads = (axes_[axis].steps[kA] | axes_[axis].steps[kB]) != 0;
      return static_cast<float>(lengths_[axis]) / static_cast<float>(strands) *
             (scatters_warp ? 0.6F : 1) * (reloads ? 0.7F : 1);
    };
    std::size_t best = 0;
    for (std::size_t axis = 1; axis < axes_.size(); ++axis) {
      best = merit(axis) > merit(best) ? axis : best;
    }
    return best;
  }

  void describe_strands(TileLaunch& launch) const {
    const std::size_t along = strand_axis();
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      const std::array<std::int64_t, TileLaunch::kStrandOffsets> steps{
          pitches_[kDst][axis], pitches_[kSrc][axis], axes_[axis].steps[kA], axes_[axis].steps[kB],
          axis == along ? 1 : 0};
      if (axis == along) {
        const std::int64_t strands = divide_up(lengths_[axis], kStrandLength);
        const std::int64_t length = divide_up(lengths_[axis], strands);
        launch.strand_length = static_cast<std::int32_t>(length);
        launch.long_strands = static_cast<std::int32_t>(lengths_[axis] - (length - 1) * strands);
        std::ranges::transform(steps, launch.strand_steps, [&](std::int64_t step) {
          return static_cast<std::int32_t>(step * strands);
        });
        launch.strands.add(strands, steps);
      } else if (lengths_[axis] > 1) {
        launch.strands.add(lengths_[axis], steps);
      }
    }
  }

  const Region& region_;
  std::span<const Axis> axes_;
  std::array<Order, 2> orders_;
  /// The tile's shape.
  std::array<std::int64_t, kMostAxes> lengths_;
  /// Each axis's step in each image.
  std::array<std::array<std::int64_t, kMostAxes>, 2> pitches_{};
};

}  // namespace

bool plan_tiles(const Region& region, TileLaunch& launch) {
  // Padding and gaps may make the images much larger than their elements.
  for (std::int64_t bytes = kTileBytes;; bytes /= 2, launch = {}) {
    TilePlanner planner(region, bytes);
    if (!planner.has_useful_runs()) {
      return false;
    }
    planner.describe(launch);
    if (launch.shared_bytes <= kMostSharedBytes) {
      return true;
    }
  }
}

}  // namespace ovl::cuda
