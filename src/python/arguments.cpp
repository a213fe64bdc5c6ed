#include "python/arguments.hpp"

#include <nanobind/stl/string_view.h>

#include <utility>

#include "openvino_like/core.hpp"
#include "python/dlpack.hpp"
#include "python/values.hpp"

namespace ovl::python {

std::int64_t integer_from(nb::handle object) {
  if (!PyLong_CheckExact(object.ptr()) && PyIndex_Check(object.ptr()) == 0) {
    refuse(object, "an integer");
  }
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongAndOverflow(object.ptr(), &overflow);
  if (overflow != 0) {
    raise("TooLargeError", "An index or length does not fit 64 bits.");
  }
  if (value == -1 && PyErr_Occurred() != nullptr) {
    refuse(object, "an integer");
  }
  return value;
}

Tensor Input::convert(nb::handle object) {
  if (object.is_none()) {
    return {};
  }
  return Values{object}.as({});
}

Tensor Values::as(element::Type type) const {
  if (const Tensor* tensor = tensor_in(object)) {
    return *tensor;
  }
  return is_producer(object) ? import_tensor(object) : tensor_of_values(object, type);
}

Output Output::from(nb::handle object) {
  if (const Tensor* tensor = tensor_in(object)) {
    return {*tensor, object};
  }
  return {object.is_none() ? Tensor() : import_tensor(object, {}, true)};
}

std::vector<Tensor> Inputs::from(nb::handle object) {
  if (!nb::isinstance<nb::iterable>(object)) {
    refuse(object, "a sequence of tensors");
  }
  std::vector<Tensor> tensors;
  for (const nb::handle item : object) {
    tensors.push_back(Values{item}.as({}));
  }
  return tensors;
}

MemorySpace SpaceLike::from(nb::handle object) {
  MemorySpace space;
  if (Device device; nb::try_cast(object, device)) {
    return device;
  }
  if (std::string_view name; nb::try_cast(object, name)) {
    return Core().get_device(name);
  }
  if (!object.is_none() && !nb::try_cast(object, space)) {
    refuse(object, "a device, its name, or pinned(device)");
  }
  return space;
}

Allocator AllocatorLike::convert(nb::handle object) {
  Allocator allocator;
  if (nb::try_cast(object, allocator)) {
    return allocator;
  }
  if (!nb::isinstance<Device>(object) && !nb::isinstance<MemorySpace>(object) &&
      !nb::isinstance<nb::str>(object)) {
    refuse(object, "an allocator or a device");
  }
  return SpaceLike::from(object);
}

Stream StreamLike::convert(nb::handle object) {
  Stream stream;
  if (!nb::try_cast(object, stream)) {
    refuse(object, "a Stream", "For another library's stream, use Stream.borrow.");
  }
  return stream;
}

template <class Base>
Base DimsLike<Base>::from(nb::handle object) {
  using Value = typename Base::value_type;
  Base dims;
  const auto add = [&](nb::handle item) {
    const std::int64_t value = integer_from(item);
    if (sizeof(Value) < sizeof value && !std::in_range<Value>(value)) {
      raise("OutOfRangeError", compose("Axis ", value, " is out of range."));
    }
    dims.push_back(static_cast<Value>(value));
  };
  if (PyTuple_CheckExact(object.ptr())) {
    for (const nb::handle item : nb::borrow<nb::tuple>(object)) {
      add(item);
    }
  } else if (!PyLong_Check(object.ptr()) && nb::isinstance<nb::iterable>(object) &&
             !has_no_axes(object)) {
    for (const nb::handle item : object) {
      add(item);
    }
  } else if (!object.is_none()) {
    add(object);
  }
  return dims;
}

template struct DimsLike<Shape>;
template struct DimsLike<Strides>;
template struct DimsLike<Axes>;

}  // namespace ovl::python
