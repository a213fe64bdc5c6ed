#pragma once

// What one kernel launch is told. Like the kernels, this is C++17 that the CPU can run too.

#include <cstdint>
#include <variant>

#include "core/descriptors.hpp"
#include "core/indices.hpp"

namespace ovl::cuda {

inline constexpr std::uint32_t kBlockThreads = 256;

/// Positions in the arrays that hold something for each operand.
enum Operand { kDst, kSrc, kA, kB, kOperandCount };

struct alignas(16) Bits128 {
  std::uint64_t low;
  std::uint64_t high;
};

/// Divides numbers below 2^31 by multiplying, since a GPU has no instruction for it.
struct Divisor {
  static Divisor by(std::uint32_t value) {
    std::uint32_t shift = 0;
    while ((std::uint64_t{1} << shift) < value) {
      ++shift;
    }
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

struct Loop {
  Divisor turns;
  /// Bytes for each turn.
  std::int64_t steps[kOperandCount];
};

enum class Kernel : std::uint8_t { move, convert, transposing_move, transposing_convert };

/// Covers fewer than 2^31 elements, so its indices have 32 bits. Its byte offsets have 64.
struct Launch {
  /// The most axes of length 2 or more that so few elements can have, and two that may have
  /// length 1.
  static constexpr int kMostLoops = 32;

  Kernel kernel;
  /// Of a move: the bytes that a thread takes at once.
  std::uint8_t width;
  numeric::Hub hub;
  element::Id to;
  element::Id from;
  std::uint8_t transform;
  numeric::Grid grid;
  /// Such an operand has nibble addresses.
  bool packed[2];
  /// The source of a move is `value`.
  bool fills;
  /// Whether a conversion may read or write each whole group as one vector.
  bool vectors[2];

  std::uint32_t blocks;
  /// Elements of a move, or groups of a conversion.
  std::uint32_t items;
  /// Columns run along the destination's fastest axis, and in a transpose rows along the source's.
  std::uint32_t cols;
  std::uint32_t rows;
  std::int64_t col_steps[kOperandCount];
  std::int64_t row_steps[kOperandCount];
  char* origins[kOperandCount];
  Bits128 value;

  /// What an item's or a tile's number counts through, fastest first: the columns, then the rows of
  /// a transpose, then the other axes.
  int loop_count;
  Loop loops[kMostLoops];
};

/// A gather or a scatter: a move whose operand kA is the index, and whose table stays at row 0.
struct IndexLaunch {
  Launch move;
  numeric::IndexRule indices;
  /// Bytes from one row of the table to the next.
  std::int64_t table_step;
  /// For each row that a scatter names, the last position that does. Null if there is only one.
  const long long* winners;
  ovl_fault* fault;
  std::uint32_t blocks;
};

/// Fills in a scatter's winners, in two launches: the first only clears them.
struct WinnerLaunch {
  numeric::IndexRule indices;
  long long* winners;
  bool clears;
  std::uint32_t blocks;
};

/// A block's threads form tiles of `columns` by `lanes`, and a tile's lanes share its rows.
struct ReduceLaunch {
  enum class Stage : std::uint8_t {
    /// A tile for each segment of at most `window` rows.
    short_segments,
    /// A tile for each `window` rows of the values. It holds parts of two long segments at most,
    /// and
    /// leaves their totals.
    windows,
    /// The same tiles. Where a long segment starts, its totals are joined.
    joins,
  };

  Stage stage;
  element::Id type;
  std::uint32_t reduction;
  numeric::IndexRule splits;
  const char* values;
  char* results;
  /// 8 bytes for each column, twice for each window.
  char* totals;
  std::int64_t width;
  std::int64_t window;
  /// Powers of two.
  std::uint32_t columns;
  std::uint32_t lanes;
  /// Segments or windows, and the tiles across each.
  std::int64_t units;
  std::int64_t tiles_across;
  std::int64_t first_block;
  ovl_fault* fault;
  std::uint32_t blocks;
};

struct CompareLaunch {
  element::Id type;
  numeric::Closeness is_close;
  std::int64_t count;
  const char* actual;
  const char* expected;
  char* differs;
  std::uint32_t blocks;
};

using AnyLaunch = std::variant<Launch, IndexLaunch, WinnerLaunch, ReduceLaunch, CompareLaunch>;

/// Where an item or a tile starts in the first kOperands operands.
template <std::size_t kOperands>
struct Position {
  Position() = default;
  OVL_RULE Position(const Launch& launch, std::uint32_t number) {
    for (std::size_t k = 0; k < kOperands; ++k) {
      at[k] = launch.origins[k];
    }
    col_turn = step(launch.loops[0], number);
    row_turn = launch.loop_count > 1 ? step(launch.loops[1], number) : 0;
    for (int level = 2; level < launch.loop_count; ++level) {
      step(launch.loops[level], number);
    }
  }

  char* at[kOperands];
  std::uint32_t col_turn;
  std::uint32_t row_turn;

 private:
  OVL_RULE std::uint32_t step(const Loop& loop, std::uint32_t& number) {
    const std::uint32_t turn = loop.turns.split(number);
    for (std::size_t k = 0; k < kOperands; ++k) {
      at[k] += std::int64_t{turn} * loop.steps[k];
    }
    return turn;
  }
};

}  // namespace ovl::cuda
