#pragma once

// What each kind of kernel is told. The driver copies it at every launch, so it is kept small.

#include <variant>

#include "core/descriptors.hpp"
#include "core/indices.hpp"
#include "plugins/cuda/kernels/chunk.hpp"
#include "plugins/cuda/kernels/loops.hpp"

namespace ovl::cuda {

/// A copy with more axes takes several launches.
inline constexpr int kMostAxes = 16;

struct Grid {
  std::uint32_t blocks = 0;
  std::uint32_t shared_bytes = 0;
};

/// A same-type copy, in aligned words.
template <std::size_t kMostLoops>
struct Move {
  char* to;
  const char* from;
  std::uint32_t width;
  Loops<2, kMostLoops> words;
};

struct MoveLaunch : Grid {
  Move<kMostAxes> move;
  /// With a null source it fills.
  Chunk value;
};

/// Moves that are independent of each other, such as those of a concatenation.
template <std::size_t kMostMoves>
struct BatchLaunch : Grid {
  int count = 0;
  std::uint32_t first_blocks[kMostMoves];
  Move<2> moves[kMostMoves];
};

using ShortBatchLaunch = BatchLaunch<8>;
/// As many as fit the 4 KiB of a kernel's arguments.
using LongBatchLaunch = BatchLaunch<52>;

/// A same-type copy of dense runs at any addresses.
struct RunLaunch : Grid {
  char* to;
  /// Null for a fill with `value`.
  const char* from;
  Chunk value;
  Bounds readable;
  std::int32_t run_bytes;
  /// The fastest loop counts a run's chunks, and has no steps.
  Loops<2, kMostAxes> chunks;
};

/// What happens to each value on its way.
struct Conversion {
  element::Id to;
  element::Id from;
  numeric::Hub hub;
  std::uint8_t transform;
  numeric::Grid grid;
  /// The value, as a hub, of a transform's operand whose address is null.
  alignas(8) char constants[2][8];
};

/// A conversion, in groups of elements along the destination's fastest axis.
struct ConvertLaunch : Grid {
  Conversion conversion;
  /// Such an operand has nibble addresses.
  bool packed[2];
  /// Whether each whole group may be read or written as one vector.
  bool vectors[2];
  std::uint32_t columns;
  std::int32_t column_steps[kOperandCount];
  char* origins[kOperandCount];
  Loops<kOperandCount, kMostAxes> groups;
};

/// A copy through shared memory, a tile to a block. The source's runs are fetched as they are, the
/// elements go from that image to an image of the destination's runs, and those are written out.
/// So device memory is only ever touched in chunks, whatever the layouts.
struct TileLaunch : Grid {
  static constexpr int kMostTileAxes = 8;

  /// One side's runs. Each has the same misalignment in shared memory as in device memory.
  struct Image {
    /// Positions among the offsets of `chunks`.
    enum { kInDevice, kInShared };

    /// Where it starts in shared memory.
    std::int32_t base;
    /// From a run's lowest byte to its first element.
    std::int32_t lead;
    std::int32_t run_bytes;
    /// The fastest loop counts a run's chunks, and has no steps.
    Loops<2, kMostTileAxes + 1> chunks;
  };

  /// All tiles have one shape, so the last along an axis overlaps the one before it.
  struct Tiles {
    Divisor count;
    std::uint32_t length;
    std::uint32_t last_start;
    std::int32_t steps[kOperandCount];
  };

  /// A thread takes a strand of elements that are evenly spaced along one axis. Its offsets are in
  /// the two images, in the transform's operands, and along that axis.
  enum { kAlong = kOperandCount, kStrandOffsets };

  /// Bytes of an element, or 0 with a conversion.
  std::uint32_t width;
  Conversion conversion;
  char* origins[kOperandCount];
  Bounds readable;
  Image images[2];
  std::int32_t strand_steps[kStrandOffsets];
  /// Strands that start at `long_strands` or later along their axis are one element shorter.
  std::int32_t strand_length;
  std::int32_t long_strands;
  Loops<kStrandOffsets, kMostTileAxes> strands;
  int tiled_axes;
  Tiles tiles[kMostAxes];
};

/// A hash table, at most half full, that has for each row that a scatter names the last position
/// that does. Its keys are the indices at those positions.
struct Winners {
  static constexpr long long kNone = -1;

  OVL_RULE std::uint64_t first_slot(std::int64_t row) const {
    return static_cast<std::uint64_t>(row) * 0x9E3779B97F4A7C15 >> (64 - slot_bits);
  }
  OVL_RULE std::uint64_t next_slot(std::uint64_t slot) const { return (slot + 1) & (slots() - 1); }
  OVL_RULE std::uint64_t slots() const { return std::uint64_t{1} << slot_bits; }

  long long* positions;
  std::uint32_t slot_bits;
};

/// A gather or a scatter: a move whose table stays at row 0.
struct IndexLaunch : Grid {
  char* to;
  const char* from;
  std::uint32_t width;
  numeric::IndexRule indices;
  std::int64_t first_position;
  /// Bytes from one row of the table to the next.
  std::int64_t table_step;
  /// If it has no table, each thread looks through the later indices itself.
  Winners winners;
  ovl_fault* fault;
  /// Its offset kA is the position among the indices.
  Loops<3, kMostAxes> words;
};

/// Fills in a scatter's winners. Only a lone block can both clear and mark them.
struct WinnerLaunch : Grid {
  numeric::IndexRule indices;
  Winners winners;
  bool clears;
  bool marks;
};

/// A block's threads form teams of `columns` by `lanes`, and a team's lanes share the rows of one
/// segment. A segment with too many rows for that is taken by the whole block, and one with more
/// than `window` is cut at the multiples of that, for blocks that leave totals.
struct ReduceLaunch : Grid {
  element::Id type;
  std::uint32_t reduction;
  numeric::IndexRule splits;
  const char* values;
  char* results;
  std::int64_t width;
  /// As powers of two.
  std::uint32_t column_bits;
  std::uint32_t lane_bits;
  /// The teams that cover a row.
  std::int64_t across;
  std::int64_t window;
  std::int64_t windows;
  /// For each window, the long segment that starts in it, or -1.
  std::int64_t* starters;
  /// 8 bytes for each column, twice for each window.
  char* totals;
  /// The second launch joins the totals.
  bool joins;
  std::int64_t first_block;
  ovl_fault* fault;
};

struct CompareLaunch : Grid {
  element::Id type;
  numeric::Closeness is_close;
  std::int64_t count;
  const char* actual;
  const char* expected;
  char* differs;
};

using AnyLaunch =
    std::variant<const MoveLaunch*, const ShortBatchLaunch*, const LongBatchLaunch*,
                 const RunLaunch*, const ConvertLaunch*, const TileLaunch*, const IndexLaunch*,
                 const WinnerLaunch*, const ReduceLaunch*, const CompareLaunch*>;

inline const Grid& grid_of(const AnyLaunch& any) {
  return *std::visit([](const Grid* grid) { return grid; }, any);
}

}  // namespace ovl::cuda
