// Views, by name and by NumPy's basic indexing.

#include <nanobind/stl/optional.h>

#include <algorithm>
#include <optional>
#include <span>

#include "python/arguments.hpp"
#include "python/dlpack.hpp"
#include "python/gil.hpp"

namespace ovl::python {
namespace {

struct Index {
  static constexpr auto kName = const_name("openvino_like.typing.Index");
  static nb::handle from(nb::handle object) { return object; }

  nb::handle object;
};

/// Null if the slice takes the whole axis.
Tensor sliced(const Tensor& tensor, int axis, PyObject* slice) {
  const auto* parts = reinterpret_cast<const PySliceObject*>(slice);
  if (parts->start == Py_None && parts->stop == Py_None && parts->step == Py_None) {
    return {};
  }
  Py_ssize_t begin = 0;
  Py_ssize_t end = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(slice, &begin, &end, &step) != 0) {
    const bool is_type_error = PyErr_ExceptionMatches(PyExc_TypeError) != 0;
    raise(is_type_error ? "TypeMismatchError" : "InvalidArgumentError",
          "A slice needs integer bounds, and a step other than 0.");
  }
  // Going backward, kToEnd would mean the start.
  return tensor.slice(axis, begin, std::min(end, kToEnd - 1), step);
}

Tensor indexed(const Tensor& tensor, nb::handle index) {
  PyObject* single = index.ptr();
  const std::span<PyObject*> items = PyTuple_Check(single)
                                         ? std::span(&PyTuple_GET_ITEM(single, 0), nb::len(index))
                                         : std::span(&single, 1);
  const auto ellipses = std::ranges::count(items, Py_Ellipsis);
  const auto named = std::ssize(items) - ellipses - std::ranges::count(items, Py_None);
  const auto rank = std::ssize(tensor.get_shape());
  if (named > rank || ellipses > 1) {
    fail(ErrorCode::out_of_range, "Tensor[]",
         ellipses > 1 ? "there is more than one ellipsis" : compose(named, " indices are too many"),
         " for shape ", tensor.get_shape(), ".");
  }
  Tensor view;
  int axis = 0;
  for (PyObject* item : items) {
    const Tensor& parent = view ? view : tensor;
    if (PySlice_Check(item)) {
      if (Tensor part = sliced(parent, axis++, item)) {
        view = std::move(part);
      }
    } else if (item == Py_None) {
      view = parent.unsqueeze(axis++);
    } else if (item == Py_Ellipsis) {
      axis += static_cast<int>(rank - named);
    } else if (PyLong_CheckExact(item) || (PyIndex_Check(item) != 0 && !PyBool_Check(item) &&
                                           (!is_producer(item) || has_no_axes(item)))) {
      view = parent.select(axis, integer_from(item));
    } else {
      refuse(item, "an integer, a slice, None or an ellipsis as an index",
             "To pick rows by their indices, use gather.");
    }
  }
  return view ? std::move(view) : tensor.view();
}

void set_item(const Tensor& self, Index index, nb::handle value) {
  Tensor part = indexed(self, index.object);
  if (PyLong_Check(value.ptr()) || PyFloat_Check(value.ptr())) {
    const Scalar scalar = Number{value}.for_type(part.get_element_type());
    const Unlocked unlocked(part);
    part.fill(scalar);
  } else {
    Tensor source = Values{value}.as(part.get_element_type());
    const Unlocked unlocked(source, part);
    source.copy_to(part);
  }
}

/// One length of -1 stands for whatever is left.
Tensor reshaped(const Tensor& self, Shape shape) {
  constexpr auto kRest = static_cast<std::size_t>(-1);
  const auto unknown = std::ranges::count(shape, kRest);
  if (unknown > 1) {
    fail(ErrorCode::invalid_argument, "Tensor::reshape", "only one length can be -1.");
  }
  if (unknown == 1) {
    std::size_t& rest = *std::ranges::find(shape, kRest);
    rest = 1;
    const std::size_t known = shape_size(shape);
    if (known == 0 || self.get_size() % known != 0) {
      fail(ErrorCode::invalid_argument, "Tensor::reshape", "no length in place of -1 makes ",
           self.get_size(), " elements, as the other lengths multiply to ", known, ".");
    }
    rest = self.get_size() / known;
  }
  return self.reshape(shape);
}

/// For `f(1, 2)` as well as `f((1, 2))`.
template <class Base>
Base spread(const nb::args& given) {
  return DimsLike<Base>::from(given.size() == 1 ? given[0] : nb::handle(given));
}

std::size_t length_of(const Tensor& self) {
  if (self.get_shape().empty()) {
    fail(ErrorCode::type_mismatch, "len", "the tensor has no axes.");
  }
  return self.get_shape()[0];
}

/// Skips nanobind's dispatch, which would be a third of the time.
PyObject* get_item(PyObject* self, PyObject* index) noexcept {
  try {
    return nb::cast(indexed(self_in(self), index)).release().ptr();
  } catch (...) {
    set_python_error();
    return nullptr;
  }
}

}  // namespace

void bind_views(nb::class_<Tensor>& tensor) {
  tensor
      .def(
          "__getitem__",
          [](const Tensor& self, Index index) { return indexed(self, index.object); },
          "index"_a.none(), "A view, by integers, slices, None and an ellipsis.")
      .def("__setitem__", set_item, "index"_a.none(), "value"_a,
           nb::sig("def __setitem__(self, index: openvino_like.typing.Index, "
                   "value: openvino_like.typing.TensorLike) -> None"),
           "Writes into `self[index]`, converting and broadcasting.")
      .def("__len__", length_of)
      .def(
          "__iter__",
          [](const Tensor& self) {
            const nb::object builtins = nb::module_::import_("builtins");
            return builtins.attr("map")(nb::cast(self.view()).attr("__getitem__"),
                                        builtins.attr("range")(length_of(self)));
          },
          nb::sig("def __iter__(self) -> collections.abc.Iterator[Tensor]"))
      .def("slice", &Tensor::slice, "axis"_a, "begin"_a, "end"_a = kToEnd, "step"_a = 1,
           "Every `step`-th index of `axis`, with the bounds clamped as Python's are.")
      .def("select", &Tensor::select, "axis"_a, "index"_a,
           "One index of `axis`, without that axis.")
      .def(
          "permute",
          [](const Tensor& self, const nb::args& order) {
            return self.permute(spread<Axes>(order));
          },
          nb::sig("def permute(self, *order: openvino_like.typing.ShapeLike) -> Tensor"),
          "A view whose axis i is this tensor's axis `order[i]`.")
      .def("transpose", nb::overload_cast<>(&Tensor::transpose, nb::const_), "Reverses the axes.")
      .def("transpose", nb::overload_cast<int, int>(&Tensor::transpose, nb::const_), "first"_a,
           "second"_a, "Swaps two axes.")
      .def_prop_ro("T", nb::overload_cast<>(&Tensor::transpose, nb::const_))
      .def(
          "reshape",
          [](const Tensor& self, const nb::args& shape) {
            return reshaped(self, spread<Shape>(shape));
          },
          nb::sig("def reshape(self, *shape: openvino_like.typing.ShapeLike) -> Tensor"),
          "A view of the same elements. One length may be -1. Raises where that needs a copy.")
      .def(
          "squeeze",
          [](const Tensor& self, std::optional<int> axis) {
            return axis ? self.squeeze(*axis) : self.squeeze();
          },
          "axis"_a = nb::none(), "Drops one axis of length 1, or all of them.")
      .def("unsqueeze", &Tensor::unsqueeze, "axis"_a, "Inserts an axis of length 1.")
      .def(
          "broadcast_to",
          [](const Tensor& self, const ShapeLike& shape) { return self.broadcast_to(shape); },
          "shape"_a, "A read-only view that repeats elements by NumPy's rules.")
      .def(
          "reinterpret", [](const Tensor& self, TypeLike type) { return self.reinterpret(type); },
          "type"_a, "The same bytes as another type. If the sizes differ, the last axis changes.")
      .def("as_read_only", &Tensor::as_read_only, "A view that refuses writes.");
  reinterpret_cast<PyTypeObject*>(tensor.ptr())->tp_as_mapping->mp_subscript = get_item;
}

}  // namespace ovl::python
