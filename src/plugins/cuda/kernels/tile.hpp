#pragma once

// Copies through shared memory: see TileLaunch.

#include "plugins/cuda/kernels/values.hpp"

namespace ovl::cuda {

inline constexpr std::int32_t kStrandLength = 8;

/// Held is the element of a same-type copy, or the hub of a conversion.
template <class Held, bool kConverts, bool kTransforms>
class TileKernel {
 public:
  static OVL_RULE void run(const TileLaunch& launch, const Block& block) {
    const TileKernel tile(launch, block);
    block.together([&](std::uint32_t thread) { tile.fetch_source(thread); });
    block.together([&](std::uint32_t thread) {
      for_each_item(launch.strands, thread, [&](const auto& place) { tile.move_strand(place); });
    });
    block.each_thread([&](std::uint32_t thread) { tile.write_destination(thread); });
  }

 private:
  using Image = TileLaunch::Image;

  OVL_RULE TileKernel(const TileLaunch& launch, const Block& block)
      : launch_(launch), shared_(block.shared) {
    std::uint32_t number = block.index;
    OVL_NO_UNROLL
    for (int axis = 0; axis < launch.tiled_axes; ++axis) {
      const TileLaunch::Tiles& tiles = launch.tiles[axis];
      const std::uint32_t start =
          lesser(tiles.count.split(number) * tiles.length, tiles.last_start);
      OVL_UNROLL
      for (std::size_t k = 0; k < kOperandCount; ++k) {
        corner_[k] += static_cast<std::int32_t>(start) * tiles.steps[k];
      }
    }
  }

  template <std::size_t kOffsets, std::size_t kMostLoops, class Visit>
  static OVL_RULE void for_each_item(const Loops<kOffsets, kMostLoops>& loops, std::uint32_t thread,
                                     const Visit& visit) {
    OVL_NO_UNROLL
    for (std::uint32_t round = 0; round * kBlockThreads + thread < loops.items; ++round) {
      visit(Places<1, kOffsets>(loops, round, thread));
    }
  }

  /// The lowest byte of the first run.
  OVL_RULE char* in_device(Operand side) const {
    return launch_.origins[side] + (corner_[side] - launch_.images[side].lead);
  }
  OVL_RULE char* in_shared(Operand side) const {
    return shared_ + launch_.images[side].base + misalignment(in_device(side));
  }

  /// Calls `visit(in device memory, in shared memory, its start in the run)`.
  template <class Visit>
  OVL_RULE void for_each_chunk(Operand side, std::uint32_t thread, const Visit& visit) const {
    const Image& image = launch_.images[side];
    for_each_item(image.chunks, thread, [&](const auto& place) {
      char* const run = in_device(side) + place.offsets[0][Image::kInDevice];
      const std::int32_t start =
          static_cast<std::int32_t>(place.first_turns[0]) * kChunkBytes - misalignment(run);
      if (start < image.run_bytes) {
        visit(run + start, in_shared(side) + (place.offsets[0][Image::kInShared] + start), start);
      }
    });
  }

  OVL_RULE void fetch_source(std::uint32_t thread) const {
    for_each_chunk(kSrc, thread, [&](const char* chunk, char* copy, std::int32_t /*start*/) {
      if (launch_.readable.hold(chunk)) {
        fetch(copy, chunk);
      } else {
        write(copy, launch_.readable.read_inside(chunk));
      }
    });
    finish_fetching();
  }

  OVL_RULE void write_destination(std::uint32_t thread) const {
    for_each_chunk(kDst, thread, [&](char* chunk, const char* copy, std::int32_t start) {
      write_part(chunk, read<Chunk>(copy), -start, launch_.images[kDst].run_bytes - start);
    });
  }

  OVL_RULE void move_strand(const Places<1, TileLaunch::kStrandOffsets>& place) const {
    const std::int32_t* offsets = place.offsets[0];
    const std::int32_t* steps = launch_.strand_steps;
    const std::int32_t count =
        launch_.strand_length - (offsets[TileLaunch::kAlong] >= launch_.long_strands ? 1 : 0);
    const auto element = [&](Operand side, std::int32_t at) {
      return in_shared(side) + (launch_.images[side].lead + offsets[side] + at * steps[side]);
    };
    const auto load = [&](auto& values) {
      OVL_UNROLL
      for (std::int32_t at = 0; at < kStrandLength; ++at) {
        if (at < count) {
          values[at] = read<std::decay_t<decltype(values[0])>>(element(kSrc, at));
        }
      }
    };
    const auto store = [&](const auto& values) {
      OVL_UNROLL
      for (std::int32_t at = 0; at < kStrandLength; ++at) {
        if (at < count) {
          write(element(kDst, at), values[at]);
        }
      }
    };

    Held held[kStrandLength]{};
    if constexpr (!kConverts) {
      load(held);
      store(held);
    } else {
      const Conversion& conversion = launch_.conversion;
      numeric::visit(conversion.from, [&](auto tag) {
        typename decltype(tag)::type values[kStrandLength]{};
        load(values);
        convert_all<kStrandLength>([&](std::uint32_t at) -> Held& { return held[at]; },
                                   [&](std::uint32_t at) { return values[at]; });
      });
      if constexpr (kTransforms) {
        const std::int32_t places[]{0, 0, corner_[kA] + offsets[kA], corner_[kB] + offsets[kB]};
        Operands<Held, kStrandLength>(conversion, launch_.origins, places)
            .transform(conversion, launch_.origins, places, steps,
                       static_cast<std::uint32_t>(count), held);
      }
      numeric::visit(conversion.to, [&](auto tag) {
        typename decltype(tag)::type values[kStrandLength];
        convert_all<kStrandLength>(
            [&](std::uint32_t at) -> auto& { return values[at]; },
            [&](std::uint32_t at) { return numeric::decode(held[at]); });
        store(values);
      });
    }
  }

  const TileLaunch& launch_;
  char* shared_;
  std::int32_t corner_[kOperandCount]{};
};

}  // namespace ovl::cuda
