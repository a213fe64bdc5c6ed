#pragma once

// How a thread finds its elements. One launch covers fewer than 2^31 items, and each of its
// operands spans fewer than 2^31 bytes, so all of this has 32 bits.

#include "plugins/cuda/kernels/block.hpp"

namespace ovl::cuda {

/// Positions in the arrays that hold something for each operand.
enum Operand { kDst, kSrc, kA, kB, kOperandCount };

/// Divides numbers below 2^31 by multiplying, since a GPU has no instruction for it.
struct Divisor {
  static Divisor by(std::uint32_t value) {
    const auto shift = static_cast<std::uint32_t>(31 - __builtin_clz(2 * value - 1));
    const std::uint64_t excess = (std::uint64_t{1} << shift) - value;
    return {value, static_cast<std::uint32_t>((excess << 32) / value + 1), shift};
  }

  /// Returns the remainder, and leaves the quotient in `number`.
  OVL_RULE std::uint32_t split(std::uint32_t& number) const {
    const auto high = static_cast<std::uint32_t>(std::uint64_t{number} * multiplier >> 32);
    const std::uint32_t quotient = (high + number) >> shift;
    const std::uint32_t remainder = number - quotient * value;
    number = quotient;
    return remainder;
  }

  std::uint32_t value;
  std::uint32_t multiplier;
  std::uint32_t shift;
};

/// What an item's number counts through, fastest first.
template <std::size_t kOffsets, std::size_t kMostLoops>
struct Loops {
  struct Loop {
    Divisor turns;
    /// What each turn adds to each offset.
    std::int32_t steps[kOffsets];
  };

  /// Each turn moves by `group` of the `steps`, of which the first kOffsets count.
  template <class Steps>
  void add(std::int64_t turns, const Steps& steps, std::int64_t group = 1) {
    Loop& loop = loops[count++];
    loop.turns = Divisor::by(static_cast<std::uint32_t>(turns));
    for (std::size_t k = 0; k < kOffsets; ++k) {
      loop.steps[k] = static_cast<std::int32_t>(steps[k] * group);
    }
    items *= loop.turns.value;
  }

  std::uint32_t items = 1;
  int count = 0;
  Loop loops[kMostLoops];
};

/// Where one thread's kItems items lie, which are a block's width apart. Those past the end repeat
/// the last, so that they may be read.
template <std::uint32_t kItems, std::size_t kOffsets>
struct Places {
  static constexpr std::uint32_t kPerBlock = kItems * kBlockThreads;

  template <class AnyLoops>
  OVL_RULE Places(const AnyLoops& loops, std::uint32_t block, std::uint32_t thread) {
    std::uint32_t numbers[kItems];
    OVL_UNROLL
    for (std::uint32_t k = 0; k < kItems; ++k) {
      const std::uint32_t item = block * kPerBlock + k * kBlockThreads + thread;
      exists[k] = item < loops.items;
      numbers[k] = lesser(item, loops.items - 1);
      first_turns[k] = loops.count == 1 ? numbers[k] : loops.loops[0].turns.split(numbers[k]);
      advance(k, first_turns[k], loops.loops[0].steps);
    }
    OVL_NO_UNROLL
    for (int level = 1; level < loops.count; ++level) {
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kItems; ++k) {
        advance(k, loops.loops[level].turns.split(numbers[k]), loops.loops[level].steps);
      }
    }
  }

  bool exists[kItems];
  /// Of the fastest loop.
  std::uint32_t first_turns[kItems];
  std::int32_t offsets[kItems][kOffsets]{};

 private:
  OVL_RULE void advance(std::uint32_t item, std::uint32_t turn, const std::int32_t* steps) {
    OVL_UNROLL
    for (std::size_t k = 0; k < kOffsets; ++k) {
      offsets[item][k] += static_cast<std::int32_t>(turn) * steps[k];
    }
  }
};

}  // namespace ovl::cuda
