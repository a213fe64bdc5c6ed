// A row is a dense piece, repeated along lines and at outer positions. A task takes some lines of
// one part of that piece at one position, for a run of the indices. A scatter's tasks take all the
// indices and own some of the rows instead, so that the last of equal indices always wins.

#include "plugins/cpu/indexed_rows.hpp"

#include <bit>
#include <numeric>
#include <utility>

#include "plugins/cpu/threads.hpp"
#include "plugins/cpu/tiling.hpp"

namespace ovl::cpu {
namespace {

using numeric::divide_up;

constexpr std::int64_t kTaskBytes = 65536;
// In a shorter piece, too many lines are ragged for streaming to pay.
constexpr std::int64_t kLeastStreamedBytes = 512;

/// Returns the remainder, and leaves the quotient in `number`.
std::int64_t split(std::int64_t& number, std::int64_t divisor) {
  return divisor == 1 ? 0 : std::exchange(number, number / divisor) % divisor;
}

bool has_dense_pieces(const ovl_copy_op& row) {
  return row.dst.strides[row.rank - 1] == 1 && row.src.strides[row.rank - 1] == 1;
}

}  // namespace

std::int64_t traffic_of(const ovl_index_op& op) {
  // Even the shortest piece has a cost. A product this large only counts as large.
  constexpr std::int64_t kPieceCost = 16;
  const std::size_t outer = op.row.rank - (has_dense_pieces(op.row) ? 1U : 0U);
  const std::int64_t pieces =
      std::accumulate(op.row.extents, op.row.extents + outer, std::int64_t{1}, std::multiplies{});
  const auto row = static_cast<double>(traffic_of(op.row) + pieces * kPieceCost);
  return static_cast<std::int64_t>(std::min(0x1p60, row * static_cast<double>(op.count)));
}

void copy_indexed_rows(const Kernels& kernels, const ovl_index_op& op, std::int64_t traffic,
                       bool streaming, const ovl_context& context) {
  const ovl_copy_op& row = op.row;
  const auto width = static_cast<std::int64_t>(numeric::type_of(row.dst).size());
  std::size_t outer = row.rank;
  const std::int64_t piece = width * (has_dense_pieces(row) ? row.extents[--outer] : 1);
  IndexedMove whole{numeric::Indices::of(op.indices), op.op.kind == OVL_OP_GATHER, false, piece, 1,
                    {0, op.dst_step * width},         {0, op.src_step * width},    1,     0};
  if (outer > 0) {
    whole.lines = row.extents[--outer];
    whole.to.row = row.dst.strides[outer] * width;
    whole.from.row = row.src.strides[outer] * width;
  }
  std::int64_t positions = 1;
  for (std::size_t axis = 0; axis < outer; ++axis) {
    positions *= row.extents[axis];
  }

  const std::int64_t workers = workers_for(context, traffic);
  whole.streaming = streaming && piece >= kLeastStreamedBytes;

  const std::int64_t parts = divide_up(piece, 4 * kTaskBytes);
  const std::int64_t part_bytes = std::min(piece, 4 * kTaskBytes);
  const std::int64_t run =
      std::min(op.count, std::max<std::int64_t>(1, kTaskBytes / std::max(part_bytes, kLineBytes)));
  const std::int64_t lines_at_once = std::max<std::int64_t>(1, kTaskBytes / (run * part_bytes));
  const std::int64_t line_groups = divide_up(whole.lines, lines_at_once);
  // Skipping another's row is a branch that cannot be predicted, which a short piece does not
  // repay.
  if (!whole.gathers && piece >= kLineBytes && positions * line_groups * parts < 4 * workers) {
    whole.shares = std::bit_floor(static_cast<std::uint64_t>(workers));
  }
  const std::int64_t deals =
      whole.gathers ? divide_up(op.count, run) : static_cast<std::int64_t>(whole.shares);

  const auto run_task = [&](std::int64_t task) {
    IndexedMove move = whole;
    const std::int64_t skipped = split(task, parts) * part_bytes;
    const std::int64_t deal = split(task, deals);
    const std::int64_t line = split(task, line_groups) * lines_at_once;
    move.bytes = std::min(part_bytes, piece - skipped);
    move.lines = std::min(lines_at_once, whole.lines - line);
    move.share = static_cast<std::uint64_t>(deal);
    std::byte* to = numeric::first_element(row.dst) + skipped + line * move.to.row;
    const std::byte* from = numeric::first_element(row.src) + skipped + line * move.from.row;
    for (std::size_t axis = outer; axis-- > 0;) {
      const std::int64_t index = split(task, row.extents[axis]);
      to += index * row.dst.strides[axis] * width;
      from += index * row.src.strides[axis] * width;
    }
    const std::int64_t end = whole.gathers ? std::min(op.count, (deal + 1) * run) : op.count;
    for (std::int64_t first = whole.gathers ? deal * run : 0; first < end; first += run) {
      kernels.rows.move_indexed(move, to, from, first, std::min(end, first + run));
    }
  };
  share_among(context, workers, positions * line_groups * deals * parts, traffic,
              [&](const auto& drain) {
                drain([&](std::int64_t begin, std::int64_t end) {
                  for (; begin < end; ++begin) {
                    run_task(begin);
                  }
                });
                if (whole.streaming) {
                  finish_streaming();
                }
              });
}

}  // namespace ovl::cpu
