#include "plugins/cpu/tile_copier.hpp"

namespace ovl::cpu {
namespace {

// In shorter rows, the call and the ragged ends cost more than a pass through a buffer.
constexpr std::int64_t kShortRowElements = 48;
// In a shorter run, too many lines are ragged for streaming to pay.
constexpr std::int64_t kShortRunBytes = 512;

bool has_dense_rows(const Geometry& geometry, Operand operand) {
  return geometry.col.steps[operand] == geometry.widths[operand] && !geometry.packed[operand];
}

bool has_dense_tiles(const Geometry& geometry, Operand operand) {
  return has_dense_rows(geometry, operand) &&
         (geometry.row.extent == 1 ||
          geometry.row.steps[operand] == geometry.col.extent * geometry.widths[operand]);
}

bool has_whole_lines(const Geometry& geometry) {
  std::int64_t bits = geometry.row.steps[kDst] | geometry.col.extent * geometry.widths[kDst];
  for (std::size_t axis = 0; axis < geometry.outer_rank; ++axis) {
    bits |= geometry.outer[axis].steps[kDst];
  }
  return geometry.aligned && bits % kLineBytes == 0;
}

}  // namespace

struct TileCopier::Scratch {
  alignas(kLineBytes) PerOperand<std::array<std::byte, kMostBufferedBytes>> buffers;
  /// What each buffer was last gathered from. Operands often repeat from tile to tile.
  struct Gathered {
    const std::byte* corner;
    std::int64_t rows;
    std::int64_t cols;
  };
  PerOperand<Gathered> gathered{};
};

TileCopier::Route::Route(const Kernels& kernels, const ovl_copy_op& copy, const Geometry& geometry,
                         bool streaming)
    : follows_source(geometry.follows_source) {
  const std::int64_t row_bytes = geometry.col.extent * geometry.widths[kDst];
  const bool rows_stream = streaming && has_dense_rows(geometry, kDst) &&
                           (row_bytes >= kShortRunBytes || has_whole_lines(geometry));
  const bool tiles_stream = streaming && !rows_stream && has_dense_tiles(geometry, kDst) &&
                            row_bytes * geometry.row.extent >= kShortRunBytes;
  if (geometry.plain) {
    streams = rows_stream || tiles_stream;
    flat = tiles_stream;
    buffered[kSrc] = flat || geometry.packed[kSrc] ||
                     (streams && kernels.find_streaming_mover(geometry.whole_move()) == nullptr);
    direct = !buffered[kSrc];
    // Cached results stay apart, or a core would fetch the lines that another is about to write.
    follows_source &= streaming || !direct || !is_transpose(geometry.whole_move());
    // Whole lines can be written in any order, and so are read in the best.
    follows_source |= direct && streams && geometry.scattered;
    return;
  }

  flat = geometry.row.extent > 1 && (geometry.col.extent < kShortRowElements || tiles_stream);
  streams = rows_stream || tiles_stream;
  const auto is_usable = [&](Operand operand) {
    return flat ? has_dense_tiles(geometry, operand) : has_dense_rows(geometry, operand);
  };
  const auto is_constant = [&](Operand operand) {
    return geometry.col.steps[operand] == 0 && (!flat || geometry.row.steps[operand] == 0);
  };
  const Operands operands = copy.transform == OVL_TRANSFORM_NONE ? Operands::none
                            : is_constant(kA) && is_constant(kB) ? Operands::constant
                                                                 : Operands::arrays;
  converter = Converter(
      kernels, {numeric::type_of(copy.src), numeric::type_of(copy.dst), numeric::hub_of(copy),
                operands, streams && is_usable(kDst), copy.transform});
  // Stages read some elements twice, so a copy in place needs the source set aside.
  buffered[kSrc] = !is_usable(kSrc) || geometry.in_place;
  buffered[kA] = operands == Operands::arrays && !is_usable(kA);
  buffered[kB] = operands == Operands::arrays && !is_usable(kB);
  buffered[kDst] = !is_usable(kDst);
}

bool TileCopier::streams_whole_lines(const ovl_copy_op& copy) {
  const Geometry geometry(copy);
  return geometry.plain && has_dense_rows(geometry, kSrc) && has_dense_rows(geometry, kDst) &&
         has_whole_lines(geometry) &&
         geometry.row.extent * geometry.col.extent * geometry.widths[kDst] >= kLongRunBytes;
}

std::int64_t TileCopier::most_tile_elements(const Geometry& geometry, const Route& route,
                                            std::int64_t workers) {
  std::int64_t widest_buffered = 0;
  for (std::size_t k = 0; k < kOperandCount; ++k) {
    widest_buffered = std::max(widest_buffered, route.buffered[k] ? geometry.widths[k] : 0);
  }
  if (widest_buffered != 0) {
    return kMostBufferedBytes / widest_buffered;
  }
  // The transposing kernels block for the cache themselves, and gain from long sweeps.
  const std::int64_t width = geometry.widths[kDst];
  if (is_transpose(geometry.whole_move())) {
    constexpr std::int64_t kTilesPerWorker = 2;
    constexpr std::int64_t kSweepBytes = 8192;
    return std::clamp(geometry.elements / (workers == 1 ? 1 : workers * kTilesPerWorker),
                      kMostBufferedBytes / width, (kSweepBytes / width) * (kSweepBytes / width));
  }
  return (geometry.transposing ? kMostBufferedBytes : 2 * kMostBufferedBytes) / width;
}

TileCopier::TileCopier(const Kernels& kernels, const ovl_copy_op& copy, const Geometry& geometry,
                       Way way, std::int64_t workers)
    : geometry_(geometry),
      route_(kernels, copy, geometry, way.has(Way::kStreaming)),
      tiling_(geometry, most_tile_elements(geometry, route_, workers),
              route_.follows_source != way.has(Way::kOtherOrder)) {
  for (const Operand input : {kSrc, kA, kB}) {
    if (route_.buffered[input]) {
      steps_[input] = find_step(kernels, input, buffer_steps(input), geometry.steps(input), false);
    }
  }
  if (geometry.packed[kSrc]) {
    find_unpacking_steps(kernels);
  }
  if (geometry.packed[kDst]) {
    steps_[kDst] = {{1, tiling_.rows(), tiling_.cols(), geometry.steps(kDst), buffer_steps(kDst)},
                    kernels.nibbles.pack};
  } else if (geometry.plain || route_.buffered[kDst]) {
    steps_[kDst] =
        find_step(kernels, kDst, geometry.steps(kDst),
                  route_.direct ? geometry.steps(kSrc) : buffer_steps(kDst), route_.streams);
    one_run_ = route_.flat && route_.streams && has_dense_tiles(geometry, kDst);
  }
}

void TileCopier::find_unpacking_steps(const Kernels& kernels) {
  const Steps source = geometry_.steps(kSrc);
  if (!geometry_.transposing) {
    steps_[kSrc].mover = kernels.nibbles.unpack;
    return;
  }
  unpack_columns_ = {
      {1, tiling_.cols(), tiling_.rows(), {tiling_.rows(), 1}, {source.col, source.row}},
      kernels.nibbles.unpack};
  steps_[kSrc] = find_step(kernels, kSrc, buffer_steps(kSrc), {1, tiling_.rows()}, false);
}

Steps TileCopier::buffer_steps(Operand operand) const {
  return {tiling_.cols() * geometry_.widths[operand], geometry_.widths[operand]};
}

TileCopier::Step TileCopier::find_step(const Kernels& kernels, Operand operand, Steps to,
                                       Steps from, bool streaming) const {
  // A smaller source may be in the last-level cache, where asking twice only costs.
  constexpr std::int64_t kLeastPrefetchedBytes = std::int64_t{32} << 20;
  const bool is_far =
      route_.direct && geometry_.elements * geometry_.widths[kSrc] >= kLeastPrefetchedBytes;
  const std::int64_t next_rows = is_far ? tiling_.rows() * from.row : 0;
  const Move move{geometry_.widths[operand],
                  tiling_.rows(),
                  tiling_.cols(),
                  to,
                  from,
                  streaming ? next_rows : tiling_.source_step()};
  const Mover streamer = streaming ? kernels.find_streaming_mover(move) : nullptr;
  return {move, streamer != nullptr ? streamer : kernels.find_mover(move)};
}

void TileCopier::run(const Origins& origins, std::int64_t begin, std::int64_t end) const {
  if (!route_.direct) {
    run_through_buffers(origins, begin, end);
    return;
  }
  tiling_.for_each(origins, begin, end, [&](const Tile& tile) {
    steps_[kDst](tile.rows, tile.cols, tile.corners[kDst], tile.corners[kSrc]);
  });
}

// Its buffers and a direct mover's must not be on the stack together.
[[gnu::noinline]] void TileCopier::run_through_buffers(const Origins& origins, std::int64_t begin,
                                                       std::int64_t end) const {
  Scratch scratch;
  tiling_.for_each(origins, begin, end, [&](const Tile& tile) { run_steps(tile, scratch); });
}

void TileCopier::run_steps(const Tile& tile, Scratch& scratch) const {
  PerOperand<std::byte*> at = tile.corners;
  for (const Operand input : {kSrc, kA, kB}) {
    if (!route_.buffered[input]) {
      continue;
    }
    at[input] = scratch.buffers[input].data();
    Scratch::Gathered& last = scratch.gathered[input];
    if (last.corner != tile.corners[input] || last.rows < tile.rows || last.cols < tile.cols) {
      const std::byte* from = tile.corners[input];
      if (input == kSrc && unpack_columns_.mover != nullptr) {
        unpack_columns_(tile.cols, tile.rows, scratch.buffers[kDst].data(), from);
        from = scratch.buffers[kDst].data();
      }
      steps_[input](tile.rows, tile.cols, at[input], from);
      last = {tile.corners[input], tile.rows, tile.cols};
    }
  }

  // Rows follow each other only in a tile that has all the columns.
  const bool whole_rows = route_.flat && tile.cols == geometry_.col.extent;
  const std::int64_t runs = whole_rows ? 1 : tile.rows;
  const std::int64_t run_length = whole_rows ? tile.rows * tile.cols : tile.cols;
  const std::byte* result = at[kSrc];
  if (!geometry_.plain) {
    if (route_.buffered[kDst]) {
      result = at[kDst] = scratch.buffers[kDst].data();
    }
    PerOperand<std::int64_t> pitch;
    for (const Operand operand : {kDst, kSrc, kA, kB}) {
      pitch[operand] =
          route_.buffered[operand] ? buffer_steps(operand).row : geometry_.row.steps[operand];
    }
    for (std::int64_t run = 0; run < runs; ++run) {
      route_.converter(at[kDst] + run * pitch[kDst], at[kSrc] + run * pitch[kSrc], run_length,
                       at[kA] + run * pitch[kA], at[kB] + run * pitch[kB]);
    }
  }
  if (steps_[kDst].mover != nullptr) {
    steps_[kDst](one_run_ ? runs : tile.rows, one_run_ ? run_length : tile.cols, tile.corners[kDst],
                 result);
  }
}

}  // namespace ovl::cpu
