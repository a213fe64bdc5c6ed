#include <algorithm>
#include <bitset>
#include <cstdint>

#include "runtime/tensor/tensor_impl.hpp"

namespace ovl {
namespace {

using namespace detail;

/// A view with the parent's first element, and no axes until add_axis gives it some.
Tensor begin_scalar_view(const TensorImpl& parent) {
  Tensor view = begin_view(parent);
  Access::impl(view)->shape = {};
  Access::impl(view)->strides = {};
  return view;
}

void add_axis(TensorImpl& view, std::size_t length, std::int64_t stride) {
  view.shape.push_back(length);
  view.strides.push_back(stride);
}

template <class Predicate>
Tensor keep_axes(const TensorImpl& parent, Predicate keep) {
  Tensor result = begin_scalar_view(parent);
  TensorImpl& view = *Access::impl(result);
  for (std::size_t axis = 0; axis < parent.shape.size(); ++axis) {
    if (keep(axis)) {
      add_axis(view, parent.shape[axis], parent.strides[axis]);
    }
  }
  finish_view(view);
  return result;
}

[[noreturn, gnu::noinline]] void fail_region(const TensorImpl& parent, const Coordinate& begin,
                                             const Coordinate& end) {
  const bool ranks_agree = begin.size() == parent.shape.size() && end.size() == begin.size();
  fail(ranks_agree ? ErrorCode::out_of_range : ErrorCode::invalid_argument, "Tensor",
       "the region from ", begin, " to ", end, " does not fit ", parent,
       ranks_agree ? ". Each axis needs begin <= end <= its length."
                   : ". Both corners need one entry for each axis.");
}

Tensor view_region(const TensorImpl& parent, const Coordinate& begin, const Coordinate& end) {
  const std::size_t rank = parent.shape.size();
  if (begin.size() != rank || end.size() != rank) {
    fail_region(parent, begin, end);
  }
  Tensor result = begin_view(parent);
  TensorImpl& view = *Access::impl(result);
  const std::size_t* first = begin.data();
  const std::size_t* last = end.data();
  const std::int64_t* strides = view.strides.data();
  std::size_t* lengths = view.shape.data();
  // Unsigned, because the sum for an empty region may wrap before it is thrown away.
  std::size_t skipped = 0;
  std::size_t size = 1;
  bool contiguous = true;
  for (std::size_t axis = rank; axis-- > 0;) {
    if (first[axis] > last[axis] || last[axis] > lengths[axis]) {
      fail_region(parent, begin, end);
    }
    const std::size_t length = last[axis] - first[axis];
    const auto stride = static_cast<std::size_t>(strides[axis]);
    skipped += first[axis] * stride;
    contiguous &= length == 1 || stride == size;
    size *= length;
    lengths[axis] = length;
  }
  view.offset += size == 0 ? 0 : static_cast<std::int64_t>(skipped);
  view.size = size;
  view.contiguous = contiguous || size == 0;
  return result;
}

/// Python's rule for one bound of a slice. Going backward, -1 stands before the first index.
std::int64_t clamp_bound(std::int64_t bound, std::int64_t length, bool backward) {
  const std::int64_t from_start = bound < 0 ? bound + length : bound;
  return backward ? std::clamp<std::int64_t>(from_start, -1, length - 1)
                  : std::clamp<std::int64_t>(from_start, 0, length);
}

/// Counts `elements` of `from` bits each in units of `to` bits, if that comes out whole.
bool rescale(std::int64_t& elements, std::int64_t from, std::int64_t to) {
  const bool whole = elements * from % to == 0;
  elements = elements * from / to;
  return whole;
}

/// Changes the element width of a view along its last axis.
void change_width(const char* call, const TensorImpl& parent, TensorImpl& view) {
  const auto refuse = [&](const char* reason) {
    fail(ErrorCode::invalid_argument, call, parent, " with strides ", parent.strides,
         " cannot be viewed as ", view.type, ": ", reason, ".");
  };
  if (parent.shape.empty()) {
    refuse("a scalar has no axis to resize. Unsqueeze it first");
  }
  const auto from = static_cast<std::int64_t>(parent.type.storage_bits());
  const auto to = static_cast<std::int64_t>(view.type.storage_bits());
  const std::size_t last = parent.shape.size() - 1;
  auto length = static_cast<std::int64_t>(parent.shape[last]);
  if (!rescale(length, from, to)) {
    refuse("its last axis does not hold a whole number of them");
  }
  view.shape[last] = static_cast<std::size_t>(length);
  if (checked_size(call, view.shape) == 0) {
    view.offset = 0;
    set_row_major(view.shape, view.strides);
    return;
  }
  if (parent.shape[last] != 1 && parent.strides[last] != 1) {
    refuse("its last axis is not dense. Call contiguous first");
  }
  view.strides[last] = 1;
  bool whole = rescale(view.offset, from, to);
  for (std::size_t axis = 0; axis < last; ++axis) {
    whole &= parent.shape[axis] == 1 || rescale(view.strides[axis], from, to);
  }
  if (!whole) {
    refuse("its rows do not start on whole elements. Clone it first");
  }
}

}  // namespace

[[gnu::flatten]] Tensor::Tensor(const Tensor& parent, const Coordinate& begin,
                                const Coordinate& end)
    : Tensor(view_region(impl_of(parent, "Tensor", "parent"), begin, end)) {}

Tensor Tensor::view() const { return begin_view(impl_of(*this, "Tensor::view")); }

Tensor Tensor::slice(int axis, std::int64_t begin, std::int64_t end, std::int64_t step) const {
  constexpr const char* kCall = "Tensor::slice";
  const TensorImpl& parent = impl_of(*this, kCall);
  const std::size_t along = checked_axis(kCall, parent, axis);
  if (step == 0) {
    fail(ErrorCode::invalid_argument, kCall,
         "the step is 0. To repeat an index, use broadcast_to.");
  }
  const auto length = static_cast<std::int64_t>(parent.shape[along]);
  const bool backward = step < 0;
  const std::int64_t first = clamp_bound(begin, length, backward);
  const std::int64_t stop = backward && end == kToEnd ? -1 : clamp_bound(end, length, backward);
  const std::int64_t distance = backward ? first - stop : stop - first;
  const std::int64_t count = distance <= 0 ? 0 : 1 + std::abs((distance - 1) / step);

  Tensor result = begin_view(parent);
  TensorImpl& view = *result.impl_;
  view.shape[along] = static_cast<std::size_t>(count);
  if (count > 0 && parent.size > 0) {
    view.offset += first * parent.strides[along];
    view.strides[along] *= count > 1 ? step : 1;
  }
  finish_view(view);
  return result;
}

Tensor Tensor::select(int axis, std::int64_t index) const {
  constexpr const char* kCall = "Tensor::select";
  const TensorImpl& parent = impl_of(*this, kCall);
  const std::size_t along = checked_axis(kCall, parent, axis);
  const auto length = static_cast<std::int64_t>(parent.shape[along]);
  if (index < -length || index >= length) {
    fail(ErrorCode::out_of_range, kCall, "index ", index, " is out of range for axis ", along,
         " of ", parent, ".");
  }
  Tensor result = keep_axes(parent, [&](std::size_t other) { return other != along; });
  if (parent.size > 0) {
    result.impl_->offset += (index < 0 ? index + length : index) * parent.strides[along];
  }
  return result;
}

Tensor Tensor::permute(const Axes& order) const {
  constexpr const char* kCall = "Tensor::permute";
  const TensorImpl& parent = impl_of(*this, kCall);
  std::bitset<kMaxRank> named;
  for (const int axis : order) {
    named[checked_axis(kCall, parent, axis)] = true;
  }
  if (order.size() != parent.shape.size() || named.count() != order.size()) {
    fail(ErrorCode::invalid_argument, kCall, "the order ", order, " must name each axis of ",
         parent, " once.");
  }
  Tensor result = begin_view(parent);
  TensorImpl& view = *result.impl_;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    const std::size_t from = checked_axis(kCall, parent, order[axis]);
    view.shape[axis] = parent.shape[from];
    view.strides[axis] = parent.strides[from];
  }
  finish_view(view);
  return result;
}

Tensor Tensor::transpose() const {
  Tensor result = begin_view(impl_of(*this, "Tensor::transpose"));
  TensorImpl& view = *result.impl_;
  std::reverse(view.shape.begin(), view.shape.end());
  std::reverse(view.strides.begin(), view.strides.end());
  finish_view(view);
  return result;
}

Tensor Tensor::transpose(int first, int second) const {
  constexpr const char* kCall = "Tensor::transpose";
  const TensorImpl& parent = impl_of(*this, kCall);
  const std::size_t one = checked_axis(kCall, parent, first);
  const std::size_t other = checked_axis(kCall, parent, second);
  Tensor result = begin_view(parent);
  TensorImpl& view = *result.impl_;
  std::swap(view.shape[one], view.shape[other]);
  std::swap(view.strides[one], view.strides[other]);
  finish_view(view);
  return result;
}

Tensor Tensor::reshape(const Shape& shape) const {
  constexpr const char* kCall = "Tensor::reshape";
  const TensorImpl& parent = impl_of(*this, kCall);
  const std::size_t size = checked_size(kCall, shape);
  if (size != parent.size) {
    fail(ErrorCode::invalid_argument, kCall, parent, " has ", parent.size, " elements, but ", shape,
         " has ", size, ". To resize a tensor, use set_shape.");
  }
  std::optional<Strides> strides = parent.contiguous
                                       ? row_major_strides(shape)
                                       : reshaped_strides(parent.shape, parent.strides, shape);
  if (!strides) {
    fail(ErrorCode::invalid_argument, kCall, parent, " with strides ", parent.strides,
         " cannot become ", shape, " without a copy. Call contiguous first.");
  }
  Tensor result = begin_view(parent);
  result.impl_->shape = shape;
  result.impl_->strides = std::move(*strides);
  return result;
}

Tensor Tensor::squeeze() const {
  const TensorImpl& parent = impl_of(*this, "Tensor::squeeze");
  return keep_axes(parent, [&](std::size_t axis) { return parent.shape[axis] != 1; });
}

Tensor Tensor::squeeze(int axis) const {
  constexpr const char* kCall = "Tensor::squeeze";
  const TensorImpl& parent = impl_of(*this, kCall);
  const std::size_t dropped = checked_axis(kCall, parent, axis);
  if (parent.shape[dropped] != 1) {
    fail(ErrorCode::invalid_argument, kCall, "axis ", axis, " of ", parent, " has length ",
         parent.shape[dropped], ", not 1.");
  }
  return keep_axes(parent, [&](std::size_t other) { return other != dropped; });
}

Tensor Tensor::unsqueeze(int axis) const {
  constexpr const char* kCall = "Tensor::unsqueeze";
  const TensorImpl& parent = impl_of(*this, kCall);
  const std::size_t rank = parent.shape.size();
  const std::size_t place = checked_axis(kCall, parent, axis, 1);
  // Any stride would do. This one keeps row-major strides row-major.
  const std::int64_t stride =
      place == rank ? 1
                    : static_cast<std::int64_t>(parent.shape[place] *
                                                static_cast<std::size_t>(parent.strides[place]));
  Tensor result = begin_view(parent);
  TensorImpl& view = *result.impl_;
  add_axis(view, 1, stride);
  std::rotate(view.shape.begin() + place, view.shape.end() - 1, view.shape.end());
  std::rotate(view.strides.begin() + place, view.strides.end() - 1, view.strides.end());
  return result;
}

Tensor Tensor::broadcast_to(const Shape& shape) const {
  constexpr const char* kCall = "Tensor::broadcast_to";
  const TensorImpl& parent = impl_of(*this, kCall);
  checked_size(kCall, shape);
  if (parent.shape.size() > shape.size() || !broadcasts_to(parent.shape, shape)) {
    fail(ErrorCode::invalid_argument, kCall, parent, " does not broadcast to ", shape,
         ". Counted from the last, each of its axes must match or have length 1.");
  }
  Tensor result = begin_scalar_view(parent);
  TensorImpl& view = *result.impl_;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    add_axis(view, shape[axis],
             broadcast_stride(parent.shape, parent.strides, shape.size() - 1 - axis));
  }
  view.read_only = true;
  finish_view(view);
  return result;
}

Tensor Tensor::reinterpret(element::Type type) const {
  constexpr const char* kCall = "Tensor::reinterpret";
  const TensorImpl& parent = impl_of(*this, kCall);
  check_defined(kCall, type);
  Tensor result = begin_view(parent);
  TensorImpl& view = *result.impl_;
  view.type = type;
  if (type.storage_bits() != parent.type.storage_bits()) {
    change_width(kCall, parent, view);
    finish_view(view);
  }
  if (view.size != 0 &&
      reinterpret_cast<std::uintptr_t>(view.first_byte()) % type.alignment() != 0) {
    fail(ErrorCode::invalid_argument, kCall, parent, " is not aligned to the ", type.alignment(),
         " bytes that ", type, " needs. Clone it first.");
  }
  return result;
}

Tensor Tensor::as_read_only() const {
  Tensor result = begin_view(impl_of(*this, "Tensor::as_read_only"));
  result.impl_->read_only = true;
  return result;
}

}  // namespace ovl
