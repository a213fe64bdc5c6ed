#include <utility>

#include "core/short_copy.hpp"
#include "plugins/cpu/kernels/kernels.hpp"

namespace ovl::cpu {

void move_elements(const Move& move, std::byte* to, const std::byte* from) {
  std::int64_t outer = move.rows;
  std::int64_t inner = move.cols;
  Steps to_steps = move.to;
  Steps from_steps = move.from;
  std::int64_t piece = move.width;
  if (to_steps.col == piece && from_steps.col == piece) {
    piece *= std::exchange(inner, 1);
  }
  // A loop of a few turns costs more than its work, so the longer side goes inside.
  if (inner < 8 && outer > inner) {
    std::swap(outer, inner);
    std::swap(to_steps.row, to_steps.col);
    std::swap(from_steps.row, from_steps.col);
  }
  detail::with_piece_copier(piece, [=](auto copy_piece) {
    for (std::int64_t i = 0; i < outer; ++i) {
      std::byte* to_row = to + i * to_steps.row;
      const std::byte* from_row = from + i * from_steps.row;
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < inner; ++j) {
        copy_piece(to_row + j * to_steps.col, from_row + j * from_steps.col);
      }
    }
  });
}

}  // namespace ovl::cpu
