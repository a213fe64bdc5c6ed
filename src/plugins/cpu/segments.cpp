// Short segments are dealt out whole, in tasks of equal cost. A long one is cut into pieces from
// its own start, whose totals are joined in order. No boundary depends on the number of threads.

#include "plugins/cpu/segments.hpp"

#include <vector>

#include "plugins/cpu/threads.hpp"

namespace ovl::cpu {
namespace {

using numeric::divide_up;

constexpr std::int64_t kTaskElements = 16384;
// Few enough for f32 lanes to stay accurate.
constexpr std::int64_t kPieceElements = 4096;
// The totals of pieces then take a thirtieth of the values' memory at most.
constexpr std::int64_t kLeastPieceRows = 256;
// A segment of a vector costs as much as this many values.
constexpr std::int64_t kSegmentCost = 8;

/// The first of [0, count) for which `is_reached` holds, or `count`.
template <class Test>
std::int64_t first_where(std::int64_t count, const Test& is_reached) {
  std::int64_t low = 0;
  while (low < count) {
    const std::int64_t middle = low + (count - low) / 2;
    is_reached(middle) ? count = middle : low = middle + 1;
  }
  return low;
}

class Schedule {
 public:
  Schedule(const SegmentKernels& kernels, const ovl_reduce_op& op)
      : kernels_(kernels),
        segments_(op.segments),
        column_blocks_(divide_up(op.width, kMostColumns)),
        row_bytes_(op.width * static_cast<std::int64_t>(numeric::type_of(op.src).size())) {
    const std::byte* values = numeric::first_element(op.src);
    work_ = {values,
             values + op.rows * row_bytes_,
             numeric::first_element(op.dst),
             numeric::Indices::of(op.splits),
             op.width,
             std::max(kLeastPieceRows, kPieceElements / op.width),
             op.reduction == OVL_REDUCE_MEAN};
  }

  void run(std::int64_t longest, const ovl_context& context) {
    if (longest > work_.piece_rows) {
      find_long_segments();
    }
    reduce_short_segments(context);
    if (!pieces_.empty()) {
      reduce_long_segments(context);
    }
  }

 private:
  struct LongSegment {
    std::int64_t segment;
    std::size_t first_piece;
    /// Of this one and those before it.
    std::int64_t rows_so_far;
  };

  struct Piece {
    std::int64_t first_row;
    std::int64_t end_row;
  };

  /// Each holds a row that is a whole number of pieces from the last place looked at.
  void find_long_segments() {
    std::int64_t rows = 0;
    for (std::int64_t row = work_.splits[0]; row < work_.splits[segments_];) {
      const std::int64_t segment =
          first_where(segments_, [&](std::int64_t k) { return work_.splits[k + 1] > row; });
      const std::int64_t begin = work_.splits[segment];
      const std::int64_t end = work_.splits[segment + 1];
      if (end - begin > work_.piece_rows) {
        long_.push_back({segment, pieces_.size(), rows += end - begin});
        for (std::int64_t first = begin; first < end; first += work_.piece_rows) {
          pieces_.push_back({first, std::min(first + work_.piece_rows, end)});
        }
      }
      row = std::max(end, row + work_.piece_rows);
    }
  }

  /// The work in the short segments before this one, in rows.
  std::int64_t cost_before(std::int64_t segment) const {
    const auto next =
        std::partition_point(long_.begin(), long_.end(),
                             [&](const LongSegment& entry) { return entry.segment < segment; });
    return work_.splits[segment] - work_.splits[0] -
           (next == long_.begin() ? 0 : next[-1].rows_so_far) +
           segment * (work_.width == 1 ? kSegmentCost : 2);
  }

  Columns columns_of(std::int64_t block) const {
    return {block * kMostColumns, std::min(kMostColumns, work_.width - block * kMostColumns)};
  }

  void reduce_short_segments(const ovl_context& context) const {
    const std::int64_t cost = cost_before(segments_);
    const std::int64_t task_cost = kTaskElements / std::min(work_.width, kMostColumns);
    const std::int64_t tasks = divide_up(cost, task_cost);
    const auto first_segment = [&](std::int64_t task) {
      return task == 0       ? 0
             : task == tasks ? segments_
                             : first_where(segments_, [&](std::int64_t k) {
                                 return cost_before(k) >= task * task_cost;
                               });
    };
    for_each_range(context, tasks * column_blocks_, cost * row_bytes_,
                   [&](std::int64_t begin, std::int64_t end) {
                     while (begin < end) {
                       const std::int64_t block = begin / tasks;
                       const std::int64_t stop = std::min(end, (block + 1) * tasks);
                       kernels_.reduce_short(work_, first_segment(begin - block * tasks),
                                             first_segment(stop - block * tasks),
                                             columns_of(block));
                       begin = stop;
                     }
                   });
  }

  void reduce_long_segments(const ovl_context& context) const {
    const auto pieces = static_cast<std::int64_t>(pieces_.size());
    const auto width = static_cast<std::size_t>(work_.width);
    std::vector<std::uint64_t> totals(pieces_.size() * width);
    for_each_range(context, pieces * column_blocks_, long_.back().rows_so_far * row_bytes_,
                   [&](std::int64_t begin, std::int64_t end) {
                     for (; begin < end; ++begin) {
                       const auto piece = static_cast<std::size_t>(begin / column_blocks_);
                       kernels_.reduce_piece(
                           work_, pieces_[piece].first_row, pieces_[piece].end_row,
                           columns_of(begin % column_blocks_), &totals[piece * width]);
                     }
                   });
    const numeric::StandardFloatMode mode;
    for (const LongSegment& entry : long_) {
      kernels_.join_pieces(work_, entry.segment, &totals[entry.first_piece * width]);
    }
  }

  const SegmentKernels& kernels_;
  std::int64_t segments_;
  std::int64_t column_blocks_;
  std::int64_t row_bytes_;
  Segments work_{};
  std::vector<LongSegment> long_;
  std::vector<Piece> pieces_;
};

}  // namespace

void reduce_segments(const SegmentKernels& kernels, const ovl_reduce_op& op, std::int64_t longest,
                     const ovl_context& context) {
  Schedule(kernels, op).run(longest, context);
}

}  // namespace ovl::cpu
