#pragma once

#include <array>

#include "plugins/cpu/converter.hpp"
#include "plugins/cpu/tiling.hpp"
#include "plugins/cpu/way.hpp"

namespace ovl::cpu {

/// Copies one tile in up to three steps: gather the inputs into dense buffers, convert, and scatter
/// the result. A step that has nothing to do is left out, so most tiles take one or two.
class TileCopier {
 public:
  /// Tiles are cut small enough for each of `workers` to have several.
  TileCopier(const Kernels& kernels, const ovl_copy_op& copy, const Geometry& geometry, Way way,
             std::int64_t workers);

  /// Whether it could write past the caches straight from the source, which blocks cannot.
  static bool streams_whole_lines(const ovl_copy_op& copy);

  std::int64_t count() const { return tiling_.count(); }
  /// Copies the tiles numbered [begin, end).
  void run(const Origins& origins, std::int64_t begin, std::int64_t end) const;

 private:
  struct Scratch;

  /// The choices that do not depend on the size of a tile.
  struct Route {
    Route(const Kernels& kernels, const ovl_copy_op& copy, const Geometry& geometry,
          bool streaming);

    /// Rows are so short that a tile is converted, or streamed, as one run.
    bool flat = false;
    bool streams = false;
    PerOperand<bool> buffered{};
    /// One mover does it all.
    bool direct = false;
    bool follows_source;
    Converter converter;
  };

  /// The Move for a tile of full size, and its mover.
  struct Step {
    Move move;
    Mover mover = nullptr;

    void operator()(std::int64_t rows, std::int64_t cols, std::byte* to,
                    const std::byte* from) const {
      if (rows == move.rows && cols == move.cols) {
        mover(move, to, from);
      } else {
        mover({move.width, rows, cols, move.to, move.from, move.ahead}, to, from);
      }
    }
  };

  static std::int64_t most_tile_elements(const Geometry& geometry, const Route& route,
                                         std::int64_t workers);
  void run_through_buffers(const Origins& origins, std::int64_t begin, std::int64_t end) const;
  void run_steps(const Tile& tile, Scratch& scratch) const;
  void find_unpacking_steps(const Kernels& kernels);
  Steps buffer_steps(Operand operand) const;
  Step find_step(const Kernels& kernels, Operand operand, Steps to, Steps from,
                 bool streaming) const;

  const Geometry& geometry_;
  Route route_;
  Tiling tiling_;
  /// The gather of each input, and the last move into the destination.
  PerOperand<Step> steps_{};
  /// A transposed packed source is unpacked in its own order first, and then gathered as bytes.
  Step unpack_columns_;
  /// Whether that last move takes the tile as one run.
  bool one_run_ = false;
};

}  // namespace ovl::cpu
