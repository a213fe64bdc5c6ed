// Chooses the kernel for a copy.

#include "plugins/cuda/plan/copies.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "plugins/cuda/kernels/convert.hpp"
#include "plugins/cuda/kernels/move.hpp"
#include "plugins/cuda/plan/tiles.hpp"

namespace ovl::cuda {
namespace {

using numeric::divide_up;
using numeric::type_of;

/// The value of a fill, repeated.
Chunk pattern_of(const ovl_copy_op& copy) {
  std::array<char, kChunkBytes> bytes{};
  const std::size_t width = type_of(copy.src).size();
  for (std::size_t at = 0; copy.src.memory == OVL_MEMORY_INLINE && at < bytes.size(); ++at) {
    bytes[at] = address_of(copy.src)[at & (width - 1)];
  }
  return numeric::bit_cast<Chunk>(bytes);
}

Conversion conversion_of(const ovl_copy_op& copy) {
  if (numeric::is_plain(copy)) {
    return {element::Id::u4_packed,
            element::Id::u4_packed,
            numeric::Hub::i32,
            OVL_TRANSFORM_NONE,
            {},
            {}};
  }
  Conversion result{type_of(copy.dst).id(),
                    type_of(copy.src).id(),
                    numeric::hub_of(copy),
                    static_cast<std::uint8_t>(copy.transform),
                    numeric::grid_of(type_of(copy.dst)),
                    {}};
  for (std::size_t k = 0; copy.transform != OVL_TRANSFORM_NONE && k < 2; ++k) {
    if (const ovl_operand& operand = k == 0 ? copy.a : copy.b;
        operand.memory == OVL_MEMORY_INLINE) {
      std::memcpy(result.constants[k], address_of(operand), type_of(operand).size());
    }
  }
  return result;
}

/// Returns its blocks.
template <std::size_t kMostLoops>
std::uint32_t describe(const Region& region, Move<kMostLoops>& move) {
  move.to = region.origin(kDst);
  move.from = region.origin(kSrc);
  move.width = static_cast<std::uint32_t>(region.width(kDst));
  region.add_loops(move.words);
  return blocks_for(move.words.items, words_per_thread(move.width));
}

void launch_move(const Region& region, Launcher& launcher) {
  MoveLaunch launch{};
  launch.blocks = describe(region, launch.move);
  launch.value = pattern_of(region.copy());
  launcher.launch(&launch);
}

void launch_runs(const Region& region, Launcher& launcher) {
  RunLaunch launch{};
  launch.to = region.origin(kDst);
  launch.from = region.origin(kSrc);
  launch.value = pattern_of(region.copy());
  launch.readable = launch.from != nullptr ? region.bounds(kSrc) : Bounds{};
  const std::int64_t run = region.axes()[0].extent * region.width(kDst);
  launch.run_bytes = static_cast<std::int32_t>(run);
  launch.chunks.add(chunks_to_cover(run, region.alignment(kDst, 1)), Axis{}.steps);
  region.add_loops(launch.chunks, 1);
  launch.blocks = blocks_for(launch.chunks.items, RunKernel::kItems);
  launcher.launch(&launch);
}

bool has_vectors(const Region& region, Operand side) {
  const std::int64_t width = region.width(side);
  return region.axes()[0].steps[side] == width &&
         region.alignment(side, 1) >= std::min<std::int64_t>(kGroup * width, kChunkBytes);
}

void launch_conversion(const Region& region, Launcher& launcher) {
  ConvertLaunch launch{};
  launch.conversion = conversion_of(region.copy());
  launch.packed[kDst] = type_of(region.copy().dst).is_packed();
  launch.packed[kSrc] = type_of(region.copy().src).is_packed();
  launch.vectors[kDst] = has_vectors(region, kDst);
  launch.vectors[kSrc] = has_vectors(region, kSrc);
  const Axis& columns = region.axes()[0];
  launch.columns = static_cast<std::uint32_t>(columns.extent);
  for (const Operand operand : {kDst, kSrc, kA, kB}) {
    launch.origins[operand] = region.origin(operand);
    launch.column_steps[operand] = static_cast<std::int32_t>(columns.steps[operand]);
  }
  launch.groups.add(divide_up(columns.extent, kGroup), columns.steps, kGroup);
  region.add_loops(launch.groups, 1);
  launch.blocks =
      blocks_for(launch.groups.items, numeric::visit(launch.conversion.hub, [](auto hub) {
                   return groups_per_thread(sizeof(typename decltype(hub)::type));
                 }));
  launcher.launch(&launch);
}

/// Whether narrow words would waste much of each access, in runs that are long enough for few of
/// their chunks to be partial.
bool wants_runs(const Region& region) {
  return region.has_runs() && region.width(kDst) < 8 && region.axes()[0].extent >= 64;
}

/// Whether a warp's direct accesses would be scattered or narrow.
bool wants_tiles(const Region& region) {
  const Axis& first = region.axes()[0];
  if (!is_move(region.copy())) {
    return !has_vectors(region, kDst) || !has_vectors(region, kSrc) || first.extent < 8;
  }
  return region.width(kDst) < 4 || std::abs(first.steps[kSrc]) > 4 * region.width(kSrc) ||
         first.extent * region.width(kSrc) < 32;
}

bool try_tiles(const Region& region, Launcher& launcher) {
  const ovl_copy_op& copy = region.copy();
  // In place, a tile would read what the one that it overlaps has written.
  if (region.elements() < launcher.least_tiled_elements || !wants_tiles(region) ||
      region.origin(kSrc) == nullptr || region.origin(kSrc) == region.origin(kDst) ||
      type_of(copy.dst).is_packed() || type_of(copy.src).is_packed()) {
    return false;
  }
  TileLaunch launch{};
  if (!plan_tiles(region, launch)) {
    return false;
  }
  if (is_move(copy)) {
    launch.width = static_cast<std::uint32_t>(region.width(kDst));
  } else {
    launch.conversion = conversion_of(copy);
  }
  launcher.launch(&launch);
  return true;
}

}  // namespace

void plan(const ovl_copy_op& copy, Launcher& launcher) {
  Region(copy).for_each_part(launcher.most_elements, [&](const Region& region) {
    if (is_move(copy) && wants_runs(region)) {
      launch_runs(region, launcher);
    } else if (!try_tiles(region, launcher)) {
      is_move(copy) ? launch_move(region, launcher) : launch_conversion(region, launcher);
    }
  });
}

bool MoveBatch::try_add(const ovl_copy_op& copy) {
  // About as many words as move in the time that a launch of their own would take.
  constexpr std::int64_t kMostAwkwardWords = 1 << 20;
  if (!is_move(copy) || copy.src.memory == OVL_MEMORY_INLINE) {
    return false;
  }
  const Region region(copy);
  const bool awkward = wants_runs(region) || wants_tiles(region);
  if (region.axes().size() > 2 || !region.fits_one_launch(launcher_.most_elements) ||
      (awkward && region.elements() > kMostAwkwardWords)) {
    return false;
  }
  if (batch_.count == std::ssize(batch_.moves)) {
    flush();
  }
  batch_.first_blocks[batch_.count] = batch_.blocks;
  batch_.blocks += describe(region, batch_.moves[batch_.count++] = {});
  return true;
}

void MoveBatch::flush() {
  if (ShortBatchLaunch few{}; batch_.count > std::ssize(few.moves)) {
    launcher_.launch(&batch_);
  } else if (batch_.count > 0) {
    few.blocks = batch_.blocks;
    few.count = batch_.count;
    std::copy_n(batch_.first_blocks, few.count, few.first_blocks);
    std::copy_n(batch_.moves, few.count, few.moves);
    launcher_.launch(&few);
  }
  batch_.count = 0;
  batch_.blocks = 0;
}

}  // namespace ovl::cuda
