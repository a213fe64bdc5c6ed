#include "plugins/cuda/launch_plan.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "plugins/cuda/kernels/kernels.hpp"

namespace ovl::cuda {
namespace {

using numeric::divide_up;
using numeric::type_of;

constexpr std::int64_t kWidestWord = 16;
// With a shorter side, most of a tile's threads would idle, and direct accesses are near enough.
constexpr std::int64_t kShortestTransposedSide = 8;

struct Axis {
  std::int64_t extent = 1;
  std::array<std::int64_t, kOperandCount> steps{};
};

std::array<const ovl_operand*, kOperandCount> operands_of(const ovl_copy_op& copy) {
  const bool has_four = copy.transform != OVL_TRANSFORM_NONE;
  return {&copy.dst, &copy.src, has_four ? &copy.a : nullptr, has_four ? &copy.b : nullptr};
}

std::int64_t width_of(const ovl_operand& operand) {
  return static_cast<std::int64_t>(type_of(operand).size());
}

/// Whether a copy moves whole bytes unchanged. Packed values are moved as a conversion.
bool is_move(const ovl_copy_op& copy) {
  return numeric::is_plain(copy) && !type_of(copy.dst).is_packed();
}

/// A part of a copy, in bytes.
class Region {
 public:
  explicit Region(const ovl_copy_op& copy)
      : copy_(&copy), rank_(copy.rank), width_(width_of(copy.dst)) {
    const auto operands = operands_of(copy);
    for (std::size_t k = 0; k < kOperandCount && operands[k] != nullptr; ++k) {
      origins_[k] = reinterpret_cast<char*>(numeric::first_element(*operands[k]));
      for (std::size_t axis = 0; axis < rank_; ++axis) {
        axes_[axis].extent = copy.extents[axis];
        axes_[axis].steps[k] =
            fills() && k == kSrc ? 0 : operands[k]->strides[axis] * width_of(*operands[k]);
      }
    }
  }

  explicit Region(const ovl_index_op& op) : Region(op.row) {
    const bool gathers = op.op.kind == OVL_OP_GATHER;
    Axis* const end = axes_.data() + rank_++;
    Axis* const place = std::find_if(axes_.data(), end, [&](const Axis& axis) {
      return axis.steps[kDst] <= std::abs(op.dst_step) * width_;
    });
    std::copy_backward(place, end, end + 1);
    *place = {op.count,
              {gathers ? op.dst_step * width_ : 0, gathers ? 0 : op.src_step * width_,
               width_of(op.indices)}};
    origins_[kA] = reinterpret_cast<char*>(numeric::first_element(op.indices));
    table_step_ = (gathers ? op.src_step : op.dst_step) * width_;
  }

  /// Cuts it until each part fits one launch.
  void launch_parts(const std::function<void(const Launch&)>& launch,
                    std::int64_t most_elements) const {
    Region words = *this;
    if (is_move(*copy_)) {
      // One odd end would make a whole fill go in narrow words.
      const std::int64_t tail = axes_[0].extent % (kWidestWord / width_);
      if (fills() && rank_ == 1 && tail != 0 && tail != axes_[0].extent) {
        launch_split(0, axes_[0].extent - tail, launch, most_elements);
        return;
      }
      words.use_widest_words();
    }
    std::int64_t elements = 1;
    for (std::size_t axis = 0; axis < words.rank_; ++axis) {
      elements *= words.axes_[axis].extent;
    }
    const Axis* longest = std::max_element(
        axes_.data(), axes_.data() + rank_,
        [](const Axis& left, const Axis& right) { return left.extent < right.extent; });
    if (elements <= most_elements || longest->extent == 1) {
      launch(words.describe());
    } else {
      const auto half = static_cast<std::int64_t>(
          std::bit_floor(static_cast<std::uint64_t>(longest->extent - 1)));
      launch_split(static_cast<std::size_t>(longest - axes_.data()), half, launch, most_elements);
    }
  }

 private:
  bool fills() const { return copy_->src.memory == OVL_MEMORY_INLINE; }

  void launch_split(std::size_t axis, std::int64_t length,
                    const std::function<void(const Launch&)>& launch,
                    std::int64_t most_elements) const {
    Region part = *this;
    part.axes_[axis].extent = length;
    part.launch_parts(launch, most_elements);
    part.axes_[axis].extent = axes_[axis].extent - length;
    for (std::size_t k = 0; k < kOperandCount; ++k) {
      part.origins_[k] += length * axes_[axis].steps[k];
    }
    part.launch_parts(launch, most_elements);
  }

  /// Every address in an operand is a multiple of this power of two, apart from the last axis's
  /// steps if `with_last` is false.
  std::int64_t alignment(Operand operand, bool with_last) const {
    std::int64_t bits =
        reinterpret_cast<std::intptr_t>(origins_[operand]) | table_step_.value_or(0) | kWidestWord;
    for (std::size_t axis = 0; axis < rank_ - (with_last ? 0 : 1); ++axis) {
      bits |= axes_[axis].steps[operand];
    }
    return bits & -bits;
  }

  /// Makes the last axis a run of bytes in the widest words that every row's start and length
  /// allow. Those are narrower than an element if it is misaligned.
  void use_widest_words() {
    const Axis last = axes_[rank_ - 1];
    const bool dense = last.steps[kDst] == width_ && (fills() || last.steps[kSrc] == width_);
    const std::int64_t run = dense ? last.extent * width_ : width_;
    width_ = std::min(
        {run & -run, alignment(kDst, !dense), fills() ? kWidestWord : alignment(kSrc, !dense)});
    rank_ -= dense ? 1 : 0;
    axes_[rank_++] = {run / width_, {width_, fills() ? 0 : width_}};
  }

  static void add_loop(Launch& launch, const Axis& axis, std::int64_t group) {
    Loop& loop = launch.loops[launch.loop_count++];
    loop.turns = Divisor::by(static_cast<std::uint32_t>(divide_up(axis.extent, group)));
    for (std::size_t k = 0; k < kOperandCount; ++k) {
      loop.steps[k] = axis.steps[k] * group;
    }
    launch.items *= loop.turns.value;
  }

  Launch describe() const {
    // Fastest first, without the axes of length 1.
    std::array<Axis, Launch::kMostLoops> axes;
    Axis* end = std::copy_if(std::make_reverse_iterator(axes_.data() + rank_),
                             std::make_reverse_iterator(axes_.data()), axes.data(),
                             [](const Axis& axis) { return axis.extent > 1; });
    end = std::max(end, axes.data() + 1);
    const Axis& col = axes[0];
    Axis* row = axes.data();
    for (Axis* axis = row + 1; axis < end; ++axis) {
      row = axis->steps[kSrc] != 0 && std::abs(axis->steps[kSrc]) < std::abs(row->steps[kSrc])
                ? axis
                : row;
    }
    const bool transposes = !table_step_ && !type_of(copy_->dst).is_packed() &&
                            row != axes.data() &&
                            std::min(row->extent, col.extent) >= kShortestTransposedSide;
    const bool plain = is_move(*copy_);

    Launch launch{};
    launch.kernel = transposes ? (plain ? Kernel::transposing_move : Kernel::transposing_convert)
                               : (plain ? Kernel::move : Kernel::convert);
    launch.width = static_cast<std::uint8_t>(width_);
    launch.hub = numeric::hub_of(*copy_);
    launch.to = type_of(copy_->dst).id();
    launch.from = type_of(copy_->src).id();
    launch.transform = static_cast<std::uint8_t>(copy_->transform);
    launch.grid = numeric::grid_of(type_of(copy_->dst));
    launch.packed[kDst] = type_of(copy_->dst).is_packed();
    launch.packed[kSrc] = type_of(copy_->src).is_packed();
    if (launch.packed[kDst] && numeric::is_plain(*copy_)) {
      launch.to = launch.from = element::Id::u4_packed;
      launch.hub = numeric::Hub::i32;
    }
    launch.fills = fills();
    for (std::int64_t at = 0; fills() && at < kWidestWord; at += width_of(copy_->src)) {
      std::memcpy(reinterpret_cast<char*>(&launch.value) + at, origins_[kSrc],
                  type_of(copy_->src).size());
    }
    std::copy(origins_.begin(), origins_.end(), launch.origins);
    std::copy(col.steps.begin(), col.steps.end(), launch.col_steps);
    launch.cols = static_cast<std::uint32_t>(col.extent);
    launch.items = 1;

    std::int64_t items_per_block = 1;
    if (transposes) {
      std::rotate(axes.data() + 1, row, row + 1);
      const std::size_t hub_width =
          numeric::visit(launch.hub, [](auto tag) { return sizeof(typename decltype(tag)::type); });
      const std::int64_t side = tile_side(plain ? launch.width : hub_width);
      add_loop(launch, col, side);
      add_loop(launch, axes[1], side);
      std::copy(axes[1].steps.begin(), axes[1].steps.end(), launch.row_steps);
      launch.rows = static_cast<std::uint32_t>(axes[1].extent);
    } else {
      add_loop(launch, col, plain ? 1 : kGroup);
      items_per_block =
          kBlockThreads * (plain ? MoveKernel<char>::kItems : ConvertKernel<float, 2>::kItems);
    }
    for (const Axis* axis = axes.data() + launch.loop_count; axis < end; ++axis) {
      add_loop(launch, *axis, 1);
    }
    launch.blocks = static_cast<std::uint32_t>(divide_up(launch.items, items_per_block));

    for (const Operand operand : {kDst, kSrc}) {
      const std::int64_t width = width_of(*operands_of(*copy_)[operand]);
      launch.vectors[operand] = col.steps[operand] == width && axes_[rank_ - 1].extent > 1 &&
                                alignment(operand, false) >= std::min(kGroup * width, kWidestWord);
    }
    return launch;
  }

  const ovl_copy_op* copy_;
  std::size_t rank_;
  std::int64_t width_;
  std::array<char*, kOperandCount> origins_{};
  std::array<Axis, OVL_MAX_RANK + 2> axes_;
  /// Of a gather or a scatter.
  std::optional<std::int64_t> table_step_;
};

}  // namespace

bool is_flat(const ovl_op& op) {
  const auto& copy = reinterpret_cast<const ovl_copy_op&>(op);
  return op.kind == OVL_OP_COPY && is_move(copy) && copy.rank == 1 && copy.dst.strides[0] == 1 &&
         copy.src.strides[0] == 1 && copy.src.memory != OVL_MEMORY_INLINE;
}

bool is_aligned(const ovl_operand& operand) {
  return reinterpret_cast<std::intptr_t>(operand.base) % width_of(operand) == 0;
}

bool has_kernels(const ovl_copy_op& copy) {
  if (copy.src.memory == OVL_MEMORY_INLINE) {
    return is_move(copy) && is_aligned(copy.dst);
  }
  const auto operands = operands_of(copy);
  return is_move(copy) ||
         std::all_of(operands.begin(), operands.end(), [](const ovl_operand* operand) {
           return operand == nullptr || is_aligned(*operand);
         });
}

void for_each_launch(const ovl_index_op& op, const std::function<void(const Launch&)>& launch,
                     std::int64_t most_elements) {
  Region(op).launch_parts(launch, most_elements);
}

void for_each_launch(const ovl_copy_op& copy, const std::function<void(const Launch&)>& launch,
                     std::int64_t most_elements) {
  Region(copy).launch_parts(launch, most_elements);
}

}  // namespace ovl::cuda
