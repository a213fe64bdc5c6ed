#include "plugins/cpu/blocks.hpp"

#include <cstdlib>
#include <numeric>

#include "plugins/cpu/kernels/kernels.hpp"

namespace ovl::cpu {

using numeric::divide_up;

namespace {

/// The length of equal pieces of at most `limit`: whole vectors, unless they would overlap much.
std::int64_t piece_length(std::int64_t extent, std::int64_t limit) {
  for (std::int64_t unit = 16;; unit /= 2) {
    const std::int64_t units = divide_up(extent, unit);
    const std::int64_t pieces = divide_up(units, std::max<std::int64_t>(limit / unit, 1));
    const std::int64_t length = divide_up(units, pieces) * unit;
    if (unit == 1 || (length <= limit && pieces * length - extent <= extent / 16)) {
      return length;
    }
  }
}

}  // namespace

Blocks::Blocks(const ovl_copy_op& copy)
    : rank_(copy.rank),
      to_width_(static_cast<std::int64_t>(numeric::type_of(copy.dst).size())),
      from_width_(static_cast<std::int64_t>(numeric::type_of(copy.src).size())) {
  for (std::size_t axis = 0; axis < rank_; ++axis) {
    const std::size_t given = rank_ - 1 - axis;
    const std::int64_t extent = copy.extents[given];
    axes_[axis] = {extent, extent, copy.dst.strides[given] * to_width_,
                   copy.src.strides[given] * from_width_};
    elements_ *= extent;
  }
}

Blocks::Run Blocks::run() const {
  Run run{0, 1};
  for (; run.rank < rank_ && axes_[run.rank].to == run.length * to_width_; ++run.rank) {
    run.length *= axes_[run.rank].taken;
  }
  return run;
}

Blocks::SourceRun Blocks::source_run() const {
  SourceRun run{0, 0, from_width_};
  for (; run.rank < rank_; ++run.rank) {
    const BlockAxis& axis = axes_[by_source_[run.rank]];
    if (std::abs(axis.from) > run.bytes + kLineBytes) {
      break;
    }
    run.lowest += (axis.taken - 1) * std::min<std::int64_t>(axis.from, 0);
    run.bytes += (axis.taken - 1) * std::abs(axis.from);
  }
  return run;
}

void Blocks::grow(const Order& order, std::int64_t wanted) {
  for (std::size_t place = 0; place < rank_ && wanted > 1; ++place) {
    BlockAxis& axis = axes_[order[place]];
    const std::int64_t others = elements_ / axis.taken;
    const std::int64_t room = kMostBufferedBytes / from_width_ / others;
    // A short axis goes whole, so that the run goes on through the next.
    std::int64_t length = std::min(room, axis.extent < 2 * wanted ? axis.extent : wanted);
    length = length < axis.extent ? piece_length(axis.extent, length) : length;
    axis.taken = std::max(axis.taken, length);
    elements_ = others * axis.taken;
    wanted = axis.taken < axis.extent ? 0 : divide_up(wanted, axis.extent);
  }
}

void Blocks::take_shape(const Order& by_destination, Way way) {
  elements_ = 1;
  for (std::size_t axis = 0; axis < rank_; ++axis) {
    axes_[axis].taken = 1;
  }
  const std::int64_t most = kMostBufferedBytes / from_width_;
  grow(by_destination, 64);
  grow(by_source_, 64 / from_width_);
  if (way.has(Way::kShapes)) {
    grow(way.has(Way::kLongReads) ? by_source_ : by_destination, most);
  }
  grow(by_destination, 128);
  grow(by_source_, 256 / from_width_);
  grow(by_destination, most);
  grow(by_source_, most);
}

bool Blocks::cut(Way way) {
  Order by_destination;
  std::iota(by_destination.begin(), by_destination.begin() + rank_, 0);
  by_source_ = by_destination;
  // An axis that only repeats the source sorts last.
  std::sort(by_source_.begin(), by_source_.begin() + rank_,
            [&](std::size_t left, std::size_t right) {
              const auto distance = [&](std::size_t axis) {
                return std::pair(static_cast<std::uint64_t>(std::abs(axes_[axis].from) - 1), axis);
              };
              return distance(left) < distance(right);
            });

  // Blocks go in the source's order, which the hardware reads ahead in. But where all stays in the
  // cores' own caches, it would fetch the lines that another core is about to write.
  constexpr std::int64_t kSmallTraffic = std::int64_t{1} << 20;
  const bool is_small = elements_ * (from_width_ + to_width_) < kSmallTraffic;
  take_shape(by_destination, {});
  if (way.has(Way::kShapes)) {
    const std::array usual = axes_;
    take_shape(by_destination, way);
    if (std::ranges::equal(axes(), std::span(usual).first(rank_), {}, &BlockAxis::taken,
                           &BlockAxis::taken)) {
      return false;
    }
  }

  const Order& order = is_small != way.has(Way::kOtherOrder) ? by_destination : by_source_;
  for (const std::uint8_t index : std::span(order).first(rank_)) {
    if (const BlockAxis& axis = axes_[index]; axis.taken < axis.extent) {
      loops_[loop_count_++] = index;
      count_ *= pieces(axis);
    }
  }
  return loop_count_ > 1 || !way.has(Way::kOtherOrder);
}

}  // namespace ovl::cpu
