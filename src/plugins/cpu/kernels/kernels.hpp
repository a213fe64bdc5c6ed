#pragma once

// The interface between the plugin's scheduling, compiled once, and its SIMD kernels, compiled for
// each instruction set. Sizes count elements and strides count bytes. No kernel needs alignment.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "core/conversion_route.hpp"
#include "plugins/cpu/instruction_set.hpp"

namespace ovl::cpu {

inline constexpr std::int64_t kLineBytes = 64;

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

// Each `find` returns null for a Move that is not of its kind. A streaming mover writes past the
// caches.
struct RowKernels {
  /// Never null.
  Mover (*find)(const Move& move);
  Mover (*find_streaming)(const Move& move);
};
struct TransposeKernels {
  Mover (*find)(const Move& move);
  Mover (*find_streaming)(const Move& move);
};
struct InterleaveKernels {
  Mover (*find)(const Move& move);
};

/// Converts `count` consecutive elements. `a` and `b` are the operands of a transform.
using Stage = void (*)(std::byte* to, const std::byte* from, std::int64_t count, const std::byte* a,
                       const std::byte* b);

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
};

struct FusedKernels {
  /// One stage from source to destination, or null.
  Stage (*find)(const Conversion& conversion);
};
struct ConvertKernels {
  Stage (*find_widen)(element::Type from, numeric::Hub hub);
  Stage (*find_normalize)(numeric::Hub hub, Operands operands);
  Stage (*find_narrow)(numeric::Hub hub, element::Type to);
};

RowKernels row_kernels(InstructionSet isa);
TransposeKernels transpose_kernels(InstructionSet isa);
InterleaveKernels interleave_kernels(InstructionSet isa);
FusedKernels fused_kernels(InstructionSet isa);
ConvertKernels convert_kernels(InstructionSet isa);

/// Orders this thread's streaming stores before its later ones.
void finish_streaming();

struct Kernels {
  explicit Kernels(InstructionSet isa)
      : rows(row_kernels(isa)),
        transpose(transpose_kernels(isa)),
        interleave(interleave_kernels(isa)),
        fused(fused_kernels(isa)),
        convert(convert_kernels(isa)) {}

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

  RowKernels rows;
  TransposeKernels transpose;
  InterleaveKernels interleave;
  FusedKernels fused;
  ConvertKernels convert;
};

}  // namespace ovl::cpu
