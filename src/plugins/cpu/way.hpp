#pragma once

#include <array>
#include <cstdint>

namespace ovl::cpu {

/// How to run a copy: a set of departures from what is expected to be fastest.
struct Way {
  /// Past the caches. In Trials, it stands for the other choice than the size suggests.
  static constexpr std::uint8_t kStreaming = 1;
  /// By blocks instead of tiles, or the reverse.
  static constexpr std::uint8_t kOtherCopier = 2;
  /// Blocks or tiles follow the source instead of the destination, or the reverse.
  static constexpr std::uint8_t kOtherOrder = 4;
  /// Blocks have their longest runs on that side.
  static constexpr std::uint8_t kLongReads = 8;
  static constexpr std::uint8_t kLongWrites = 16;
  static constexpr std::uint8_t kShapes = kLongReads | kLongWrites;

  /// What is worth trying, in order. The first two depend on each other.
  static constexpr std::array<std::uint8_t, 7> kChanges{
      kStreaming,  kOtherCopier, kStreaming | kOtherCopier, kStreaming, kLongReads,
      kLongWrites, kOtherOrder};

  constexpr bool has(unsigned any) const { return (bits & any) != 0; }
  constexpr Way only(unsigned kept) const { return {static_cast<std::uint8_t>(bits & kept)}; }
  /// Whether it departs in nothing else.
  constexpr bool only_streams() const { return bits <= kStreaming; }
  /// A shape takes the place of the other, and does not outlast its copier.
  constexpr Way changed_by(unsigned change) const {
    const unsigned dropped = (change & (kShapes | kOtherCopier)) != 0 ? kShapes & ~change : 0;
    return {static_cast<std::uint8_t>((bits & ~dropped) ^ change)};
  }

  std::uint8_t bits = 0;
};

}  // namespace ovl::cpu
