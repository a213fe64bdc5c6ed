#include "openvino_like/tensor_list.hpp"

#include <algorithm>
#include <ostream>

#include "openvino_like/rows.hpp"
#include "runtime/devices/device_impl.hpp"
#include "runtime/ops/copy.hpp"

namespace ovl {

using namespace detail;

namespace {

Shape with_length(const char* call, std::size_t length, const Shape& element_shape) {
  if (element_shape.size() == kMaxRank) {
    fail(ErrorCode::overflow, call, "elements can have at most ", kMaxRank - 1, " axes.");
  }
  Shape shape(element_shape.size() + 1, length);
  std::copy(element_shape.begin(), element_shape.end(), shape.begin() + 1);
  return shape;
}

}  // namespace

struct TensorList::Impl {
  Impl(Tensor rows, std::size_t length, Allocator source, bool can_resize = true)
      : buffer(std::move(rows)),
        size(length),
        element_shape(impl(buffer).shape.begin() + 1, impl(buffer).shape.end()),
        allocator(std::move(source)),
        resizable(can_resize) {}

  static std::shared_ptr<Impl> with_room(const char* call, std::size_t room,
                                         const Shape& element_shape, element::Type type,
                                         const Allocator& allocator, const Stream& stream) {
    return std::make_shared<Impl>(
        allocate_tensor(call, type, with_length(call, room, element_shape), allocator, stream), 0,
        allocator);
  }

  std::size_t room() const { return impl(buffer).shape[0]; }
  Tensor rows(std::size_t begin, std::size_t end) const {
    return buffer.slice(0, static_cast<std::int64_t>(begin), static_cast<std::int64_t>(end));
  }

  void check_resizable(const char* call) const {
    if (!resizable) {
      fail(ErrorCode::invalid_argument, call,
           "the list views another tensor, so it cannot change size. Clone it first.");
    }
  }

  /// `tensor` holds elements of this `shape`, which are to go to `position`.
  void check_fits(const char* call, const TensorImpl& tensor, const Shape& shape,
                  std::size_t position) const {
    const TensorImpl& own = impl(buffer);
    if (tensor.type != own.type || shape != element_shape || device_of(tensor) != device_of(own)) {
      fail(tensor.type != own.type ? ErrorCode::type_mismatch : ErrorCode::invalid_argument, call,
           "element ", position, " would be ", tensor.type, " ", shape, " on ", tensor.space(),
           ", but the list holds ", own.type, " ", element_shape, " on ", own.space(), ".");
    }
  }

  void reserve(const char* call, std::size_t wanted, const Stream& stream) {
    if (wanted > room()) {
      check_resizable(call);
      Tensor larger = allocate_tensor(call, impl(buffer).type,
                                      with_length(call, wanted, element_shape), allocator, stream);
      copy(call, impl(rows(0, size)), impl(larger.slice(0, 0, static_cast<std::int64_t>(size))),
           stream);
      buffer = std::move(larger);
      slot = {};
    }
  }

  void make_room(const char* call, std::size_t wanted, const Stream& stream) {
    check_resizable(call);
    if (wanted > room()) {
      reserve(call, std::max(wanted, 2 * room()), stream);
    }
  }

  void append(const char* call, const Impl& other, const Stream& stream) {
    check_fits(call, impl(other.buffer), other.element_shape, size);
    const std::size_t total = size + other.size;
    make_room(call, total, stream);
    copy(call, impl(other.rows(0, other.size)), impl(rows(size, total)), stream);
    size = total;
  }

  std::shared_ptr<Impl> clone(const char* call, const Allocator& source,
                              const Stream& stream) const {
    std::shared_ptr<Impl> result =
        with_room(call, size, element_shape, impl(buffer).type, source, stream);
    copy(call, impl(rows(0, size)), impl(result->rows(0, size)), stream);
    result->size = size;
    return result;
  }

  /// Never handed out, so nobody else can change its shape.
  Tensor buffer;
  std::size_t size;
  Shape element_shape;
  Allocator allocator;
  bool resizable;
  /// Null, or a view of one element that push_back moves along the buffer.
  Tensor slot;
};

TensorList::TensorList() : TensorList(Shape{}, element::f32) {}

TensorList::TensorList(const Shape& element_shape, element::Type type, const Allocator& allocator)
    : impl_(Impl::with_room("TensorList", 0, element_shape, type, allocator, {})) {}

TensorList::TensorList(std::size_t size, const Shape& element_shape, element::Type type,
                       const Allocator& allocator, const Stream& stream)
    : impl_(Impl::with_room("TensorList", size, element_shape, type, allocator, stream)) {
  resize(size, stream);
}

TensorList::TensorList(const std::vector<Tensor>& tensors, const Allocator& allocator,
                       const Stream& stream) {
  constexpr const char* kCall = "TensorList";
  if (tensors.empty()) {
    fail(ErrorCode::invalid_argument, kCall,
         "there are no tensors to take a shape and type from. Pass those instead.");
  }
  const TensorImpl& first = impl_of(tensors.front(), kCall);
  const auto model =
      Impl::with_room(kCall, 0, first.shape, first.type, allocator_near(first, {}), stream);
  for (std::size_t position = 0; position < tensors.size(); ++position) {
    const TensorImpl& tensor = impl_of(tensors[position], kCall);
    model->check_fits(kCall, tensor, tensor.shape, position);
  }
  impl_ = std::make_shared<Impl>(stack(tensors, 0, allocator, stream), tensors.size(),
                                 allocator_near(first, allocator));
}

TensorList TensorList::from_tensor(const Tensor& tensor, bool in_place, const Allocator& allocator,
                                   const Stream& stream) {
  constexpr const char* kCall = "TensorList::from_tensor";
  const TensorImpl& rows = impl_of(tensor, kCall);
  if (rows.shape.empty()) {
    fail(ErrorCode::invalid_argument, kCall, rows, " has no axis to take elements from.");
  }
  return TensorList(std::make_shared<Impl>(
      in_place ? begin_view(rows) : copy_as(kCall, rows, rows.type, allocator, stream),
      rows.shape[0], allocator_near(rows, allocator), !in_place));
}

TensorList TensorList::concatenate(const TensorList& first, const TensorList& second,
                                   const Stream& stream) {
  constexpr const char* kCall = "TensorList::concatenate";
  const Impl& front = *first.impl_;
  const Impl& back = *second.impl_;
  front.check_fits(kCall, impl(back.buffer), back.element_shape, front.size);
  const Tensor joined = concat({first.as_tensor(), second.as_tensor()}, 0, front.allocator, stream);
  return TensorList(std::make_shared<Impl>(joined, front.size + back.size, front.allocator));
}

void TensorList::push_back(const Tensor& tensor, const Stream& stream) {
  constexpr const char* kCall = "TensorList::push_back";
  Impl& list = *impl_;
  const TensorImpl& element = impl_of(tensor, kCall);
  list.check_fits(kCall, element, element.shape, list.size);
  list.make_room(kCall, list.size + 1, stream);
  if (!list.slot) {
    list.slot = list.buffer[0];
  }
  TensorImpl& slot = *Access::impl(list.slot);
  slot.offset = static_cast<std::int64_t>(list.size * element.size);
  copy(kCall, element, slot, stream);
  ++list.size;
}

void TensorList::extend(const TensorList& other, const Stream& stream) {
  impl_->append("TensorList::extend", *other.impl_, stream);
}

void TensorList::resize(std::size_t size, const Stream& stream) {
  constexpr const char* kCall = "TensorList::resize";
  if (size == impl_->size) {
    return;
  }
  impl_->make_room(kCall, size, stream);
  if (size > impl_->size) {
    fill(kCall, impl(impl_->rows(impl_->size, size)), 0, stream);
  }
  impl_->size = size;
}

void TensorList::reserve(std::size_t size, const Stream& stream) {
  impl_->reserve("TensorList::reserve", size, stream);
}

void TensorList::clear() {
  impl_->check_resizable("TensorList::clear");
  impl_->size = 0;
}

void TensorList::copy_from(const TensorList& other, const Stream& stream) {
  constexpr const char* kCall = "TensorList::copy_from";
  const Impl& from = *other.impl_;
  if (impl_->resizable) {
    const bool moves = device_of(impl(from.buffer)) != device_of(impl(impl_->buffer));
    *impl_ = std::move(*from.clone(kCall, moves ? from.allocator : impl_->allocator, stream));
    return;
  }
  if (from.size != impl_->size) {
    impl_->check_resizable(kCall);
  }
  impl_->check_fits(kCall, impl(from.buffer), from.element_shape, 0);
  copy(kCall, impl(other.as_tensor()), impl(impl_->buffer), stream);
}

TensorList TensorList::clone(const Stream& stream) const {
  return TensorList(impl_->clone("TensorList::clone", impl_->allocator, stream));
}

Tensor TensorList::operator[](std::int64_t index) const {
  const auto size = static_cast<std::int64_t>(impl_->size);
  if (index < -size || index >= size) {
    fail(ErrorCode::out_of_range, "TensorList::operator[]", "index ", index,
         " is outside a list of ", size, " elements.");
  }
  return impl_->buffer[index < 0 ? index + size : index];
}

Tensor TensorList::as_tensor() const { return impl_->rows(0, impl_->size); }

std::size_t TensorList::get_size() const { return impl_->size; }

std::size_t TensorList::get_reserved_size() const { return impl_->room(); }

Shape TensorList::get_element_shape() const { return impl_->element_shape; }

element::Type TensorList::get_element_type() const { return impl(impl_->buffer).type; }

Device TensorList::get_device() const { return impl_->buffer.get_device(); }

Tensor TensorList::get_internal_tensor() const { return begin_view(impl(impl_->buffer)); }

bool TensorList::is_resizable() const { return impl_->resizable; }

void TensorList::assert_element_shape(const Shape& expected) const {
  if (impl_->element_shape != expected) {
    fail(ErrorCode::invalid_argument, "TensorList::assert_element_shape",
         "the elements have shape ", impl_->element_shape, ", not ", expected, ".");
  }
}

void TensorList::assert_device(const Device& expected) const {
  if (get_device() != expected) {
    fail(ErrorCode::invalid_argument, "TensorList::assert_device", "the list is on ", get_device(),
         ", not ", expected, ".");
  }
}

std::string TensorList::to_string() const {
  return compose("TensorList of ", get_size(), " x ", get_element_type(), " ", impl_->element_shape,
                 " on ", impl(impl_->buffer).space());
}

std::ostream& operator<<(std::ostream& out, const TensorList& list) {
  return out << list.to_string();
}

}  // namespace ovl
