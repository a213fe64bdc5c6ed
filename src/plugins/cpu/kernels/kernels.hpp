#pragma once

// The interface between the plugin's scheduling, compiled once, and its SIMD kernels, compiled for
// each instruction set. Sizes count elements and strides count bytes. No kernel needs alignment.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "core/descriptors.hpp"
#include "core/indices.hpp"
#include "plugins/cpu/instruction_set.hpp"

namespace ovl::cpu {

inline constexpr std::int64_t kLineBytes = 64;

/// What one buffer may take of the first-level cache. Only a larger Move gets a mover with buffers
/// of its own.
inline constexpr std::int64_t kMostBufferedBytes = std::int64_t{16} * 1024;

/// From 0 to 63.
[[gnu::always_inline]] inline std::int64_t bytes_to_next_line(const std::byte* address) {
  return static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(address) % kLineBytes);
}

/// Asks for a line `ahead` bytes on, into the second-level cache. The address need not be valid.
[[gnu::always_inline]] inline void prefetch(const std::byte* address, std::int64_t ahead) {
  const std::intptr_t line = reinterpret_cast<std::intptr_t>(address) + ahead;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the buffer.
  __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
}

/// A copy that is being prepared has no addresses, and never is.
inline bool is_in_place(const ovl_copy_op& copy) {
  return copy.dst.base != nullptr &&
         numeric::first_element(copy.src) == numeric::first_element(copy.dst);
}

struct Steps {
  std::int64_t row = 0;
  std::int64_t col = 0;
};

/// A two-dimensional copy of `width`-byte elements between memory that does not overlap.
struct Move {
  std::int64_t width = 0;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Steps to;
  Steps from;
  /// From this source to that of the next Move, as a hint for prefetching.
  std::int64_t ahead = 0;
};

constexpr Move byte_run(std::int64_t bytes) { return {1, 1, bytes, {0, 1}, {0, 1}}; }

/// Whether the transposing kernels serve a Move: each side is dense one way, for a vector or more.
inline bool is_transpose(const Move& move) {
  return move.from.row == move.width && move.to.col == move.width && move.width <= 8 &&
         std::abs(move.from.col) > move.width && std::min(move.rows, move.cols) * move.width >= 16;
}

/// Runs the Move that it was found for, or one with the same width and steps and fewer rows or
/// columns. It may read, but never writes, the gaps between elements.
using Mover = void (*)(const Move& move, std::byte* to, const std::byte* from);

/// The Mover for any Move, an element or a short dense row at a time.
void move_elements(const Move& move, std::byte* to, const std::byte* from);

/// In bytes, from the corner of a block.
struct Offset {
  std::int32_t to;
  std::int32_t from;
};

/// The width within which every instruction set can pick any bytes.
inline constexpr std::int64_t kShuffleBytes = 16;

/// How to make `bytes` of the destination from `count` windows on the source, which are loaded side
/// by side into vectors. No window passes the highest byte that is picked, unless it is the only
/// one.
struct Shuffle {
  std::int64_t count;
  std::int64_t bytes;
  /// From the lowest byte that is picked to past the highest.
  std::int64_t span;
  /// Those past `count` repeat the first.
  std::array<std::int32_t, kShuffleBytes> windows;
  /// For each byte of the result, its vector and its place there.
  alignas(kLineBytes) std::array<std::uint8_t, kLineBytes> owners;
  std::array<std::uint8_t, kLineBytes> picks;
};

/// Where the elements that one Shuffle writes are in the source.
struct Sources {
  std::int32_t width;
  std::size_t count;
  /// Those past `count` repeat an earlier one.
  alignas(kLineBytes) std::array<std::int32_t, kLineBytes> offsets;
};

/// A copy of a block of any rank: at each sum of an `outer` and an `inner` offset, a piece of
/// `width` bytes or a shuffle. The inner ones rise through a dense run of the destination.
struct TabledMove {
  std::int64_t width;
  std::span<const Offset> outer;
  std::span<const Offset> inner;
  Shuffle shuffle;
  /// Or, at each outer offset, a strip for each pair of groups from these. A group of columns is
  /// its place in the destination, the highest of their places in the source, and each of those. A
  /// group of rows is its place in the source, and that of each in the destination. Rows are
  /// written last to first, so one that is not wanted goes where the first does.
  std::span<const std::int32_t> col_groups;
  std::span<const std::int32_t> row_groups;
  /// Or, at each sum, this.
  Move plane;
};
/// No read reaches `source_end`.
using TabledMover = void (*)(const TabledMove& move, std::byte* to, const std::byte* from,
                             const std::byte* source_end);

/// A gather or a scatter of pieces of `bytes`, made `lines` times over. Each Steps has the distance
/// between lines as its `row`, and between the pieces that indices count as its `col`.
struct IndexedMove {
  numeric::Indices indices;
  bool gathers;
  bool streaming;
  std::int64_t bytes;
  std::int64_t lines;
  Steps to;
  Steps from;
  /// A scatter deals its rows into `shares`, a power of two, and writes those of one.
  std::uint64_t shares;
  std::uint64_t share;
};

// Each `find` returns null for a Move that is not of its kind. A streaming mover writes past the
// caches.
struct RowKernels {
  /// Never null.
  Mover (*find)(const Move& move);
  Mover (*find_streaming)(const Move& move);
  /// For the indices at positions [begin, end).
  void (*move_indexed)(const IndexedMove& move, std::byte* to, const std::byte* from,
                       std::int64_t begin, std::int64_t end);
};
/// Between packed values, at nibble addresses, and a byte for each in dense rows.
struct NibbleKernels {
  Mover unpack;
  Mover pack;
};
/// What a transposing strip reads of each column, if it writes `strip_bytes` of each row.
constexpr std::int64_t strip_height(std::int64_t strip_bytes) {
  return strip_bytes == 64 ? 32 : 16;
}
struct TransposeKernels {
  Mover (*find)(const Move& move);
  Mover (*find_streaming)(const Move& move);
  /// For strips that write from 16 to `vector_bytes` of each row.
  TabledMover (*find_tabled)(std::int64_t width, std::int64_t strip_bytes);
  std::int64_t vector_bytes;
};
struct TabledKernels {
  TabledMover pieces;
  /// Covers the sources with as few windows as can be. False if `most` are too few.
  bool (*make_shuffle)(const Sources& sources, std::int64_t vector_bytes, std::int64_t window_bytes,
                       std::int64_t most, Shuffle& shuffle);
  /// For shuffles that write more than 8 and at most kShuffleBytes.
  TabledMover (*find_shuffle)(std::size_t windows);
};
struct WideShuffleKernels {
  /// For shuffles of up to a line, from up to four vectors, or eight of one window each. Null if
  /// the CPU cannot run them.
  TabledMover (*find)(std::int64_t window_bytes, std::size_t vectors);
};
/// Dense runs at any addresses, each of which is one channel of some pixels.
using Planes = std::array<const std::byte*, 4>;
/// Writes `count` whole pixels, at least kLineBytes of them.
using Merger = void (*)(std::byte* to, const Planes& planes, std::int64_t count);
struct InterleaveKernels {
  Mover (*find)(const Move& move);
  /// The same for the plane of a TabledMove, if it only splits or merges two to four channels.
  TabledMover (*find_tabled)(const Move& plane);
  /// For two to four channels.
  Merger (*find_merger)(std::int64_t width, std::size_t channels);
};

/// Converts `count` consecutive elements. `a` and `b` are the operands of a transform.
using Stage = void (*)(std::byte* to, const std::byte* from, std::int64_t count, const std::byte* a,
                       const std::byte* b);

/// Converts `count` consecutive elements at each offset. Their results fill half a line and a
/// vector, or more.
using TabledStage = void (*)(std::byte* to, const std::byte* from, std::int64_t count,
                             std::span<const Offset> runs);

enum class Operands {
  none,
  constant,  ///< One value each, for the whole call.
  arrays,    ///< One value each for every element.
};

/// Between real types.
struct Conversion {
  element::Type from;
  element::Type to;
  numeric::Hub hub;
  Operands operands = Operands::none;
  bool streaming = false;
  std::uint32_t transform = OVL_TRANSFORM_NONE;
};

struct FusedKernels {
  /// One stage from source to destination, or null.
  Stage (*find)(const Conversion& conversion);
  /// The same without a transform or streaming.
  TabledStage (*find_tabled)(const Conversion& conversion) = nullptr;
};
struct ConvertKernels {
  Stage (*find_widen)(element::Type from, numeric::Hub hub);
  /// From the hub's type to the same, or for a quantisation straight to the result.
  Stage (*find_transform)(const Conversion& conversion);
  Stage (*find_narrow)(numeric::Hub hub, element::Type to);
};

/// A segment reduction, with sizes in elements.
struct Segments {
  const std::byte* values;
  const std::byte* values_end;
  std::byte* results;
  numeric::Indices splits;
  std::int64_t width;
  /// A segment with more rows is reduced in pieces of this many.
  std::int64_t piece_rows;
  bool mean;
};

/// At most kMostColumns.
struct Columns {
  std::int64_t first;
  std::int64_t count;
};
inline constexpr std::int64_t kMostColumns = 1024;

/// A total takes at most 8 bytes, and has a slot of that size for each column of a row.
struct SegmentKernels {
  /// May write anything to the results of segments that go in pieces.
  void (*reduce_short)(const Segments& work, std::int64_t begin, std::int64_t end, Columns columns);
  void (*reduce_piece)(const Segments& work, std::int64_t first_row, std::int64_t end_row,
                       Columns columns, std::uint64_t* totals);
  void (*join_pieces)(const Segments& work, std::int64_t segment, const std::uint64_t* totals);
};
struct ReduceKernels {
  SegmentKernels (*find)(const ovl_reduce_op& op);
};

struct CheckKernels {
  /// Whether the entries at [begin, end) are good. Raises `longest` to at least their longest
  /// segment.
  bool (*check_entries)(const numeric::IndexRule& rule, std::int64_t begin, std::int64_t end,
                        std::int64_t& longest);
  bool (*are_close)(const ovl_compare_op& op, std::int64_t begin, std::int64_t end);
};

NibbleKernels nibble_kernels(InstructionSet isa);
ReduceKernels reduce_kernels(InstructionSet isa);
CheckKernels check_kernels(InstructionSet isa);
RowKernels row_kernels(InstructionSet isa);
TransposeKernels transpose_kernels(InstructionSet isa);
TabledKernels tabled_kernels(InstructionSet isa);
WideShuffleKernels wide_shuffle_kernels(InstructionSet isa);
InterleaveKernels interleave_kernels(InstructionSet isa);
FusedKernels fused_kernels(InstructionSet isa);
FusedKernels byte_kernels(InstructionSet isa);
ConvertKernels convert_kernels(InstructionSet isa);

/// Orders this thread's streaming stores before its later ones.
void finish_streaming();

struct Kernels {
  explicit Kernels(InstructionSet isa)
      : rows(row_kernels(isa)),
        transpose(transpose_kernels(isa)),
        tabled(tabled_kernels(isa)),
        wide(wide_shuffle_kernels(isa)),
        interleave(interleave_kernels(isa)),
        fused(fused_kernels(isa)),
        bytes(byte_kernels(isa)),
        convert(convert_kernels(isa)),
        nibbles(nibble_kernels(isa)),
        reduce(reduce_kernels(isa)),
        checks(check_kernels(isa)) {}

  Mover find_mover(const Move& move) const {
    Mover mover = interleave.find(move);
    mover = mover != nullptr ? mover : transpose.find(move);
    return mover != nullptr ? mover : rows.find(move);
  }

  /// Null if no kernel streams this Move.
  Mover find_streaming_mover(const Move& move) const {
    const Mover mover = transpose.find_streaming(move);
    return mover != nullptr ? mover : rows.find_streaming(move);
  }

  Stage find_fused(const Conversion& conversion) const {
    return (conversion.to.size() == 1 ? bytes : fused).find(conversion);
  }

  RowKernels rows;
  TransposeKernels transpose;
  TabledKernels tabled;
  WideShuffleKernels wide;
  InterleaveKernels interleave;
  FusedKernels fused;
  FusedKernels bytes;
  ConvertKernels convert;
  NibbleKernels nibbles;
  ReduceKernels reduce;
  CheckKernels checks;
};

}  // namespace ovl::cpu
