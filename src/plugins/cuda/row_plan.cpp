#include "plugins/cuda/row_plan.hpp"

#include <algorithm>
#include <bit>

#include "plugins/cuda/kernels/row_kernels.hpp"

namespace ovl::cuda {
namespace {

using numeric::divide_up;
using numeric::type_of;

char* address_of(const ovl_operand& operand) {
  return reinterpret_cast<char*>(numeric::first_element(operand));
}

/// For a kernel whose threads stride over its items: enough blocks to fill any GPU.
std::uint32_t blocks_to_stride_over(std::int64_t items) {
  return static_cast<std::uint32_t>(std::min<std::int64_t>(divide_up(items, kBlockThreads), 16384));
}

std::uint32_t power_of_two(std::int64_t at_least, std::uint32_t at_most) {
  return std::bit_ceil(static_cast<std::uint32_t>(std::min<std::int64_t>(at_least, at_most)));
}

bool can_run(const ovl_copy_op& op) { return has_kernels(op); }
bool can_run(const ovl_index_op& op) { return is_aligned(op.indices); }
bool can_run(const ovl_reduce_op& op) {
  return is_aligned(op.dst) && is_aligned(op.src) && is_aligned(op.splits);
}
bool can_run(const ovl_compare_op& op) { return is_aligned(op.actual) && is_aligned(op.expected); }

void plan(const ovl_copy_op& op, const Launcher& launcher) {
  for_each_launch(op, launcher.launch, launcher.most_elements);
}

void plan(const ovl_index_op& op, const Launcher& launcher) {
  const bool gathers = op.op.kind == OVL_OP_GATHER;
  const auto indices = numeric::IndexRule::of(op);
  long long* winners = nullptr;
  if (!gathers && op.count > 1) {
    winners = static_cast<long long*>(
        launcher.scratch(static_cast<std::size_t>(op.limit) * sizeof *winners));
    for (const bool clears : {true, false}) {
      launcher.launch(WinnerLaunch{indices, winners, clears, blocks_to_stride_over(op.count)});
    }
  }
  const std::int64_t step =
      (gathers ? op.src_step : op.dst_step) * static_cast<std::int64_t>(type_of(op.row.dst).size());
  for_each_launch(
      op,
      [&](const Launch& move) {
        launcher.launch(IndexLaunch{move, indices, step, winners, op.fault, move.blocks});
      },
      launcher.most_elements);
}

void plan(const ovl_reduce_op& op, const Launcher& launcher) {
  ReduceLaunch launch{};
  launch.type = type_of(op.src).id();
  launch.reduction = op.reduction;
  launch.splits = numeric::IndexRule::of(op);
  launch.values = address_of(op.src);
  launch.results = address_of(op.dst);
  launch.width = op.width;
  launch.fault = op.fault;
  launch.columns = power_of_two(op.width, kBlockThreads);
  launch.tiles_across = divide_up(op.width, launch.columns);
  const std::uint32_t most_lanes = kBlockThreads / launch.columns;
  // A thread takes 16 rows of a window, or more where its totals would outweigh them.
  launch.window = std::max<std::int64_t>(16 * most_lanes, 256);

  const auto run = [&](ReduceLaunch::Stage stage, std::int64_t units, std::uint32_t lanes) {
    launch.stage = stage;
    launch.units = units;
    launch.lanes = lanes;
    const std::int64_t blocks = divide_up(units * launch.tiles_across, most_lanes / lanes);
    const std::int64_t at_once = divide_up(launcher.most_elements, kBlockThreads);
    for (launch.first_block = 0; launch.first_block < blocks; launch.first_block += at_once) {
      launch.blocks = static_cast<std::uint32_t>(std::min(at_once, blocks - launch.first_block));
      launcher.launch(launch);
    }
  };
  // About four rows for each lane of a segment of the mean length.
  run(ReduceLaunch::Stage::short_segments, op.segments,
      power_of_two(divide_up(op.rows, 4 * op.segments), std::min(most_lanes, 32U)));
  if (op.rows > launch.window) {
    const std::int64_t windows = divide_up(op.rows, launch.window);
    launch.totals =
        static_cast<char*>(launcher.scratch(static_cast<std::size_t>(2 * windows * op.width * 8)));
    run(ReduceLaunch::Stage::windows, windows, most_lanes);
    run(ReduceLaunch::Stage::joins, windows, most_lanes);
  }
}

void plan(const ovl_compare_op& op, const Launcher& launcher) {
  launcher.launch(CompareLaunch{type_of(op.actual).id(), numeric::Closeness::of(op), op.count,
                                address_of(op.actual), address_of(op.expected),
                                address_of(op.differs),
                                blocks_to_stride_over(divide_up(op.count, 4))});
}

}  // namespace

bool has_kernels(const ovl_op& op) {
  return numeric::is_known(op) &&
         numeric::visit_descriptor(op, [](const auto& whole) { return can_run(whole); });
}

void launch_all(const ovl_op& op, const Launcher& launcher) {
  numeric::visit_descriptor(op, [&](const auto& whole) { plan(whole, launcher); });
}

}  // namespace ovl::cuda
