#include "plugins/cpu/block_gather.hpp"

#include <algorithm>
#include <bit>

namespace ovl::cpu {
namespace {

using numeric::divide_up;
using Axes = std::span<const BlockAxis>;

/// How much more than `length` is done, in steps of `unit` that overlap at the end.
double waste(std::int64_t length, std::int64_t unit) {
  return static_cast<double>(divide_up(length, unit) * unit) / static_cast<double>(length);
}

/// The part of the destination that one shuffle writes: whole axes, and `units` of the next.
struct Pattern {
  Pattern(Axes axes, std::size_t run_rank, std::int64_t width, std::int64_t vector_bytes) {
    const auto lanes = static_cast<std::size_t>(
        vector_bytes >> std::countr_zero(static_cast<std::uint64_t>(width)));
    std::size_t count = 1;
    sources.offsets = {};
    for (;; ++split) {
      const BlockAxis& axis = axes[split];
      const std::size_t before = count;
      for (units = 1; units < axis.taken && count + before <= lanes; ++units) {
        for (std::size_t k = 0; k < before; ++k) {
          sources.offsets[count++] =
              sources.offsets[k] + static_cast<std::int32_t>(units * axis.from);
        }
      }
      if (units < axis.taken || split + 1 == run_rank || 2 * count > lanes) {
        break;
      }
    }
    sources.width = static_cast<std::int32_t>(width);
    sources.count = count;
  }

  Sources sources;
  std::size_t split = 0;
  std::int64_t units = 1;
};

}  // namespace

/// Each `consider` takes its kernel if that beats the best so far. Costs are the cycles for a line
/// of the result, as measured on Zen 4 with the block in the first-level cache.
class BlockGather::Planner {
 public:
  Planner(BlockGather& gather, const Kernels& kernels, Axes axes, std::size_t run_rank,
          std::int64_t width)
      : gather_(gather),
        move_(gather.move_),
        kernels_(kernels),
        axes_(axes),
        run_rank_(run_rank),
        width_(width),
        first_(axes[0].from == width ? 1 : 0),
        piece_(first_ == 1 ? axes[0].taken * width : width) {
    for (const BlockAxis& axis : axes) {
      bytes_ *= axis.taken;
    }
  }

  void choose() {
    // With so few pieces, a kernel takes longer to start than to move them.
    constexpr std::int64_t kFewPieces = 16;
    if (piece_ >= kLineBytes || bytes_ <= kFewPieces * piece_ || bytes_ < kShuffleBytes) {
      return;
    }
    if (piece_ <= 8 && std::has_single_bit(static_cast<std::uint64_t>(piece_))) {
      consider_channels();
      consider_transpose();
    }
    if (width_ < kShuffleBytes && kernels_.wide.find != nullptr) {
      consider_shuffles(kLineBytes);
    }
    if (piece_ < kShuffleBytes) {
      consider_shuffles(kShuffleBytes);
    }
  }

  double cost() const { return cost_; }

  /// Tables follow the destination, except where a source line might be gone before its next use.
  /// Narrow shuffles always do, as their stores spill.
  void build_tables(bool streaming) {
    OffsetTable& inner = gather_.inner_;
    inner.reset();
    gather_.outer_.reset();
    move_.width = piece_;
    AxisSet used = below(first_);
    if (kind_ == Kind::planes) {
      used |= only(first_) | only(split_);
    } else if (kind_ == Kind::transpose) {
      const Crossing crossing(axes_, first_, run_rank_, piece_);
      gather_.strips_.build(axes_, crossing, strip_bytes_);
      used = crossing.used;
    } else if (kind_ != Kind::pieces) {
      used = below(split_);
    }

    const bool shuffles = kind_ == Kind::shuffle || kind_ == Kind::wide_shuffle;
    const auto unit = [&](std::size_t axis) { return shuffles && axis == split_ ? units_ : 1; };
    std::array<std::size_t, OVL_MAX_RANK> order;
    std::size_t count = 0;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      order[count] = axis;
      count += (used & only(axis)) == 0 ? 1U : 0U;
    }
    if (kind_ != Kind::shuffle && piece_ < 4 * kLineBytes && (streaming || crowds_the_cache())) {
      std::sort(order.begin(), order.begin() + count, [&](std::size_t left, std::size_t right) {
        return std::abs(axes_[left].from) * unit(left) < std::abs(axes_[right].from) * unit(right);
      });
    }
    // Enough to hide the outer loop.
    constexpr std::size_t kInnerEntries = 32;
    bool is_inner = kind_ != Kind::transpose;
    for (const std::size_t axis : std::span(order).first(count)) {
      is_inner &=
          inner.entries().size() < kInnerEntries && (kind_ != Kind::shuffle || axis < run_rank_);
      if (kind_ != Kind::transpose || gather_.outer_.entries().size() > 1 ||
          !gather_.strips_.try_to_add(axes_[axis])) {
        (is_inner ? inner : gather_.outer_).add(axes_[axis], unit(axis));
      }
    }
    move_.outer = gather_.outer_.entries();
    move_.inner = inner.entries();
    move_.col_groups = gather_.strips_.col_groups();
    move_.row_groups = gather_.strips_.row_groups();
    gather_.mover_ = mover_;
  }

 private:
  enum class Kind { pieces, planes, transpose, shuffle, wide_shuffle };

  /// Whether more of the source's runs share a set of the first-level cache than it can spare.
  bool crowds_the_cache() const {
    std::int64_t runs = 1;
    for (const BlockAxis& axis : axes_) {
      runs *= axis.from != 0 && axis.from % 2048 == 0 ? axis.taken : 1;
    }
    return runs > 4;
  }

  bool take(double cost, Kind kind, TabledMover mover) {
    if (cost >= cost_) {
      return false;
    }
    cost_ = cost;
    kind_ = kind;
    mover_ = mover;
    return true;
  }

  /// The kernels for two to four channels, which load each vector only once.
  void consider_channels() {
    constexpr double kPlaneCycles = 3;
    const std::int64_t vector_bytes = kernels_.transpose.vector_bytes;
    for (std::size_t axis = first_ + 1; axis < axes_.size() && first_ < run_rank_; ++axis) {
      const BlockAxis& col = axes_[first_];
      const BlockAxis& row = axes_[axis];
      const bool merges = col.taken <= 4 && row.taken > col.taken;
      const bool splits = row.taken <= 4 && row.taken * piece_ <= col.from;
      const std::int64_t length = std::max(row.taken, col.taken) * piece_;
      if (row.from != piece_ || length < vector_bytes || (!merges && !splits)) {
        continue;
      }
      const Move plane{piece_, row.taken, col.taken, {row.to, col.to}, {row.from, col.from}};
      const TabledMover mover = kernels_.interleave.find_tabled(plane);
      const double planes = kLineBytes / static_cast<double>(row.taken * col.taken * piece_);
      // With an unused channel, the last pixel goes on its own, and the others must fill a vector.
      const bool has_gaps = !merges && row.taken * piece_ < col.from;
      if (mover != nullptr && !(has_gaps && length < 2 * vector_bytes) &&
          take(3.5 * waste(length, vector_bytes) + planes * kPlaneCycles * (has_gaps ? 10 : 1),
               Kind::planes, mover)) {
        move_.plane = plane;
        split_ = axis;
      }
    }
  }

  void consider_transpose() {
    const Crossing crossing(axes_, first_, run_rank_, piece_);
    const std::int64_t cols = crossing.cols * piece_;
    for (std::int64_t strip = kernels_.transpose.vector_bytes; strip >= kShuffleBytes; strip /= 2) {
      if (crossing.rows == 1 || cols < strip) {
        continue;
      }
      const std::int64_t height = strip_height(strip);
      const double per_line = (strip == 64   ? 4.5
                               : strip == 32 ? 6
                                             : 9) *
                              (piece_ == 1   ? 1.6
                               : piece_ == 2 ? 1.3
                                             : 1);
      const double read_per_used =
          static_cast<double>(divide_up(crossing.row_bytes, height) * height) /
          static_cast<double>(crossing.rows * piece_);
      // A strip that would pass the end of the source is read through a buffer.
      constexpr double kLastStripCycles = 130;
      const double last = crossing.row_bytes < height
                              ? kLastStripCycles * kLineBytes / static_cast<double>(bytes_)
                              : 0;
      if (take(per_line * read_per_used * waste(cols, strip) + last, Kind::transpose,
               kernels_.transpose.find_tabled(piece_, strip))) {
        strip_bytes_ = strip;
      }
    }
  }

  void consider_shuffles(std::int64_t vector_bytes) {
    const bool wide = vector_bytes == kLineBytes;
    const Pattern pattern(axes_, run_rank_, width_, vector_bytes);
    const double vectors =
        waste(axes_[pattern.split].taken, pattern.units) * kLineBytes /
        static_cast<double>(static_cast<std::int64_t>(pattern.sources.count) * width_);
    for (std::int64_t window = vector_bytes; window >= kShuffleBytes; window /= 2) {
      // A window of a whole line nearly always straddles two.
      const double store = wide ? 2.5 : 1.2;
      const double load = !wide ? 0.6 : window == 64 ? 2.5 : window == 32 ? 2.2 : 3.2;
      const std::int64_t per_vector = vector_bytes / window;
      const auto affordable = static_cast<std::int64_t>((cost_ / vectors - store) / load);
      const std::int64_t most = std::min<std::int64_t>(affordable, !wide          ? 16
                                                                   : window == 64 ? 8
                                                                                  : 4);
      Shuffle shuffle;
      if (most < 1 ||
          !kernels_.tabled.make_shuffle(pattern.sources, vector_bytes, window, most * per_vector,
                                        shuffle) ||
          (shuffle.span < window && per_vector > 1)) {
        continue;
      }
      const auto count = static_cast<std::size_t>(divide_up(shuffle.count, per_vector));
      if (take((store + load * static_cast<double>(count)) * vectors,
               wide ? Kind::wide_shuffle : Kind::shuffle,
               wide ? kernels_.wide.find(window, count) : kernels_.tabled.find_shuffle(count))) {
        move_.shuffle = shuffle;
        split_ = pattern.split;
        units_ = pattern.units;
      }
    }
  }

  BlockGather& gather_;
  TabledMove& move_;
  const Kernels& kernels_;
  Axes axes_;
  std::size_t run_rank_;
  std::int64_t width_;
  /// 1 if the fastest axis is dense on both sides, and so one piece.
  std::size_t first_;
  std::int64_t piece_;
  std::int64_t bytes_ = width_;

  Kind kind_ = Kind::pieces;
  TabledMover mover_ = kernels_.tabled.pieces;
  double cost_ = (std::has_single_bit(static_cast<std::uint64_t>(piece_)) ? 1.5 : 2.5) *
                 kLineBytes / static_cast<double>(piece_);
  /// The second axis of a plane, or the one that a shuffle takes `units_` of.
  std::size_t split_ = 0;
  std::int64_t units_ = 1;
  std::int64_t strip_bytes_ = 0;
};

double BlockGather::plan(const Kernels& kernels, Axes axes, std::size_t run_rank,
                         std::int64_t width, bool streaming) {
  Planner planner(*this, kernels, axes, run_rank, width);
  planner.choose();
  planner.build_tables(streaming);
  return planner.cost();
}

}  // namespace ovl::cpu
