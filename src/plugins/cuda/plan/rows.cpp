#include "plugins/cuda/plan/rows.hpp"

#include <algorithm>
#include <bit>

#include "plugins/cuda/kernels/compare.hpp"
#include "plugins/cuda/kernels/index.hpp"
#include "plugins/cuda/kernels/reduce.hpp"
#include "plugins/cuda/plan/region.hpp"

namespace ovl::cuda {
namespace {

using numeric::divide_up;
using numeric::type_of;

/// The exponent of the least power of two that reaches a number, or `most`.
std::uint32_t bits_for(std::int64_t number, std::uint32_t most) {
  return std::min(static_cast<std::uint32_t>(std::bit_width(
                      static_cast<std::uint64_t>(std::max<std::int64_t>(number, 1) - 1))),
                  most);
}

/// No table if there are so few indices that looking through them is quicker than another launch.
Winners find_winners(const ovl_index_op& op, Launcher& launcher) {
  constexpr std::int64_t kMostToLookThrough = 32;
  if (op.op.kind == OVL_OP_GATHER || op.count <= kMostToLookThrough) {
    return {};
  }
  Winners winners{nullptr, bits_for(2 * op.count, 63)};
  winners.positions =
      static_cast<long long*>(launcher.scratch(winners.slots() * sizeof(long long)));
  const std::uint32_t blocks = blocks_for(op.count, WinnerKernel::kItems);
  WinnerLaunch launch{{blocks}, numeric::IndexRule::of(op), winners, true, blocks == 1};
  launcher.launch(&launch);
  if (!launch.marks) {
    launch.clears = false;
    launch.marks = true;
    launcher.launch(&launch);
  }
  return winners;
}

}  // namespace

void plan(const ovl_index_op& op, Launcher& launcher) {
  const Winners winners = find_winners(op, launcher);
  Region(op).for_each_part(launcher.most_elements, [&](const Region& region) {
    IndexLaunch launch{};
    launch.to = region.origin(kDst);
    launch.from = region.origin(kSrc);
    launch.width = static_cast<std::uint32_t>(region.width(kDst));
    launch.indices = numeric::IndexRule::of(op);
    launch.first_position = region.offset(kA);
    launch.table_step =
        (op.op.kind == OVL_OP_GATHER ? op.src_step : op.dst_step) * width_of(op.row.dst);
    launch.winners = winners;
    launch.fault = op.fault;
    region.add_loops(launch.words);
    visit_word(launch.width, [&](auto word) {
      launch.blocks = blocks_for(launch.words.items, IndexKernel<decltype(word)>::kItems);
    });
    launcher.launch(&launch);
  });
}

void plan(const ovl_reduce_op& op, Launcher& launcher) {
  // Enough to keep a GPU's memory busy with one vast segment.
  constexpr std::int64_t kMostWindowBlocks = 512;
  constexpr std::uint32_t kWarpBits = 5;

  ReduceLaunch launch{};
  launch.shared_bytes = sizeof(ReduceShared);
  launch.type = type_of(op.src).id();
  launch.reduction = op.reduction;
  launch.splits = numeric::IndexRule::of(op);
  launch.values = address_of(op.src);
  launch.results = address_of(op.dst);
  launch.width = op.width;
  launch.fault = op.fault;
  launch.column_bits = bits_for(op.width, kWarpBits);
  launch.across = divide_up(op.width, std::int64_t{1} << launch.column_bits);
  const std::uint32_t block_lane_bits = kBlockBits - launch.column_bits;
  const std::int64_t mean_rows = op.rows / op.segments;
  launch.lane_bits = bits_for(mean_rows / kRowsAtOnce, block_lane_bits);
  launch.window = std::max(std::int64_t{32} << block_lane_bits,
                           op.rows / divide_up(kMostWindowBlocks, launch.across) + 1);
  const std::int64_t team_bytes = op.rows * width_of(op.src) << launch.column_bits;
  if (mean_rows <= launch.window && team_bytes <= launcher.most_unshared_bytes) {
    launch.window = std::max(launch.window, op.rows);
  }
  if (op.rows > launch.window) {
    launch.windows = divide_up(op.rows, launch.window);
    launch.starters = static_cast<std::int64_t*>(
        launcher.scratch(static_cast<std::size_t>(launch.windows * (1 + 2 * op.width) * 8)));
    launch.totals = reinterpret_cast<char*>(launch.starters + launch.windows);
  }

  const auto run = [&](std::int64_t blocks) {
    const std::int64_t at_once = divide_up(launcher.most_elements, kBlockThreads);
    for (launch.first_block = 0; launch.first_block < blocks; launch.first_block += at_once) {
      launch.blocks = static_cast<std::uint32_t>(std::min(at_once, blocks - launch.first_block));
      launcher.launch(&launch);
    }
  };
  const std::int64_t window_blocks = launch.windows * launch.across;
  run(window_blocks + divide_up(op.segments * launch.across,
                                std::int64_t{1} << (block_lane_bits - launch.lane_bits)));
  launch.joins = true;
  run(window_blocks);
}

void plan(const ovl_compare_op& op, Launcher& launcher) {
  const CompareLaunch launch{{blocks_for(op.count, CompareKernel::kItems)},
                             type_of(op.actual).id(),
                             numeric::Closeness::of(op),
                             op.count,
                             address_of(op.actual),
                             address_of(op.expected),
                             address_of(op.differs)};
  launcher.launch(&launch);
}

}  // namespace ovl::cuda
