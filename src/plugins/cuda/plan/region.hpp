#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "plugins/cuda/kernels/launch.hpp"

namespace ovl::cuda {

inline std::int64_t width_of(const ovl_operand& operand) {
  return static_cast<std::int64_t>(numeric::type_of(operand).size());
}

inline char* address_of(const ovl_operand& operand) {
  return reinterpret_cast<char*>(numeric::first_element(operand));
}

/// Whether a copy moves whole bytes unchanged. Packed values are moved as a conversion.
inline bool is_move(const ovl_copy_op& copy) {
  return numeric::is_plain(copy) && !numeric::type_of(copy.dst).is_packed();
}

inline std::uint32_t blocks_for(std::int64_t items, std::uint32_t per_thread) {
  return static_cast<std::uint32_t>(
      numeric::divide_up(items, std::int64_t{per_thread} * kBlockThreads));
}

struct Axis {
  std::int64_t extent;
  /// In bytes, or for a packed operand in nibbles.
  std::array<std::int64_t, kOperandCount> steps;
};

/// A copy or a part of one. A move's elements are the widest words that its addresses allow.
class Region {
 public:
  explicit Region(const ovl_copy_op& copy);
  /// Operand kA counts the indices, and the table stays at row 0.
  explicit Region(const ovl_index_op& op);

  const ovl_copy_op& copy() const { return *copy_; }
  /// The destination's fastest first. There is at least one, and only a lone one has length 1.
  std::span<const Axis> axes() const { return {axes_.data(), rank_}; }
  /// Of the destination's or the source's elements.
  std::int64_t width(Operand side) const { return widths_[side]; }
  std::int64_t elements() const;
  /// Null for an inline operand, or one that the copy lacks.
  char* origin(Operand operand) const {
    return bases_[operand] != nullptr ? bases_[operand] + offsets_[operand] : nullptr;
  }
  std::int64_t offset(Operand operand) const { return offsets_[operand]; }
  /// Every address in the operand is a multiple of this power of two, which is at most a chunk,
  /// while the axes before `first_axis` stay at 0.
  std::int64_t alignment(Operand operand, std::size_t first_axis) const;
  Bounds bounds(Operand operand) const;
  /// Whether the fastest axis has no gaps in the destination, nor in a source that is in memory.
  bool has_runs() const;

  bool fits_one_launch(std::int64_t most_elements) const {
    return axis_to_cut(most_elements) == rank_;
  }

  /// Cuts it until each part fits one launch.
  template <class Visit>
  void for_each_part(std::int64_t most_elements, const Visit& visit) const {
    if (const std::size_t axis = axis_to_cut(most_elements); axis == rank_) {
      visit(*this);
    } else {
      half(axis, false).for_each_part(most_elements, visit);
      half(axis, true).for_each_part(most_elements, visit);
    }
  }

  /// Adds a loop for each axis from `first_axis` on.
  template <class AnyLoops>
  void add_loops(AnyLoops& loops, std::size_t first_axis = 0) const {
    for (const Axis& axis : axes().subspan(first_axis)) {
      loops.add(axis.extent, axis.steps);
    }
  }

 private:
  void read_axes();
  /// Words are narrower than elements if those are misaligned. `step` must be a whole number too.
  void use_widest_words(std::int64_t step);
  void insert(std::size_t place, const Axis& axis);
  void drop_unit_axes();
  /// The rank if it fits.
  std::size_t axis_to_cut(std::int64_t most_elements) const;
  Region half(std::size_t axis, bool second) const;

  const ovl_copy_op* copy_;
  std::array<std::int64_t, 2> widths_{};
  std::array<char*, kOperandCount> bases_{};
  std::array<std::int64_t, kOperandCount> offsets_{};
  std::size_t rank_ = 0;
  std::array<Axis, OVL_MAX_RANK + 2> axes_;
};

}  // namespace ovl::cuda
