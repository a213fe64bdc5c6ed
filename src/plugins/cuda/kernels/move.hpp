#pragma once

// Same-type copies and fills that go straight from device memory to device memory.

#include "plugins/cuda/kernels/launch.hpp"

namespace ovl::cuda {

/// The loads that each thread keeps in flight: enough bytes to cover the memory's latency.
constexpr std::uint32_t words_per_thread(std::size_t width) {
  return width == 16 ? 2 : width == 8 ? 4 : 8;
}

template <class Word>
struct MoveKernel {
  static constexpr std::uint32_t kItems = words_per_thread(sizeof(Word));

  template <class AnyMove>
  static OVL_RULE void move(const AnyMove& move, const Chunk* value, std::uint32_t block,
                            std::uint32_t thread) {
    const Places<kItems, 2> places(move.words, block, thread);
    Word words[kItems];
    OVL_UNROLL
    for (std::uint32_t k = 0; k < kItems; ++k) {
      words[k] = value != nullptr && move.from == nullptr
                     ? read<Word>(reinterpret_cast<const char*>(value))
                     : read<Word>(move.from + places.offsets[k][kSrc]);
    }
    OVL_UNROLL
    for (std::uint32_t k = 0; k < kItems; ++k) {
      if (places.exists[k]) {
        write(move.to + places.offsets[k][kDst], words[k]);
      }
    }
  }

  static OVL_RULE void run(const MoveLaunch& launch, const Block& block) {
    block.each_thread(
        [&](std::uint32_t thread) { move(launch.move, &launch.value, block.index, thread); });
  }
};

struct BatchKernel {
  template <std::size_t kMostMoves>
  static OVL_RULE void run(const BatchLaunch<kMostMoves>& launch, const Block& block) {
    int mine = 0;
    for (int past = launch.count; past - mine > 1;) {
      const int middle = (mine + past) / 2;
      (launch.first_blocks[middle] <= block.index ? mine : past) = middle;
    }
    visit_word(launch.moves[mine].width, [&](auto word) {
      block.each_thread([&](std::uint32_t thread) {
        MoveKernel<decltype(word)>::move(launch.moves[mine], nullptr,
                                         block.index - launch.first_blocks[mine], thread);
      });
    });
  }
};

/// Each item is a chunk of the destination, which takes its bytes from two of the source.
struct RunKernel {
  static constexpr std::uint32_t kItems = words_per_thread(kChunkBytes);

  static OVL_RULE void run(const RunLaunch& launch, const Block& block) {
    block.each_thread([&](std::uint32_t thread) {
      const Places<kItems, 2> places(launch.chunks, block.index, thread);
      // Where the chunk starts in its run, which may be before it.
      std::int32_t starts[kItems];
      std::int32_t skips[kItems]{};
      Chunk halves[kItems][2];
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kItems; ++k) {
        starts[k] = static_cast<std::int32_t>(places.first_turns[k]) * kChunkBytes -
                    misalignment(launch.to + places.offsets[k][kDst]);
        halves[k][0] = halves[k][1] = launch.value;
        if (launch.from != nullptr) {
          const char* const first = launch.from + places.offsets[k][kSrc] + starts[k];
          skips[k] = misalignment(first);
          read_two(launch.readable, first - skips[k], halves[k]);
        }
      }
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kItems; ++k) {
        if (places.exists[k]) {
          write_part(launch.to + places.offsets[k][kDst] + starts[k],
                     shifted(halves[k][0], halves[k][1], skips[k]), -starts[k],
                     launch.run_bytes - starts[k]);
        }
      }
    });
  }

 private:
  static OVL_RULE void read_two(const Bounds& bounds, const char* first, Chunk (&chunks)[2]) {
    const char* const second = first + kChunkBytes;
    if (first >= bounds.lowest && bounds.hold(second)) {
      chunks[0] = read<Chunk>(first);
      chunks[1] = read<Chunk>(second);
    } else {
      chunks[0] = bounds.read_inside(first);
      chunks[1] = bounds.read_inside(second);
    }
  }
};

}  // namespace ovl::cuda
