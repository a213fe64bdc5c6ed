// Between tensors and Python's own numbers, lists and bytes.

#include "python/values.hpp"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/string.h>

#include <complex>
#include <variant>

#include "python/arguments.hpp"
#include "python/dlpack.hpp"
#include "python/element_types.hpp"
#include "python/gil.hpp"

namespace ovl::python {
namespace {

using Complex = std::complex<double>;
/// From the narrowest to the widest.
using Value = std::variant<bool, std::int64_t, std::uint64_t, double, Complex>;

Value integer_value(nb::handle integer) {
  if (std::int64_t value = 0; nb::try_cast(integer, value, false)) {
    return value;
  }
  if (std::uint64_t value = 0; nb::try_cast(integer, value, false)) {
    return value;
  }
  raise("TooLargeError", "An integer does not fit 64 bits. Pass it as a float.");
}

Value value_from(nb::handle object, const char* expected) {
  PyObject* pointer = object.ptr();
  if (PyBool_Check(pointer)) {
    return pointer == Py_True;
  }
  if (PyLong_Check(pointer)) {
    return integer_value(nb::int_(object));
  }
  if (PyFloat_Check(pointer)) {
    return PyFloat_AS_DOUBLE(pointer);
  }
  if (PyComplex_Check(pointer)) {
    return nb::cast<Complex>(object);
  }
  if (has_no_axes(object) && nb::hasattr(object, "item")) {
    if (const nb::object item = object.attr("item")(); !nb::hasattr(item, "item")) {
      return value_from(item, expected);
    }
  }
  if (double value = 0; !nb::hasattr(object, "__len__") && nb::try_cast(object, value)) {
    return value;
  }
  refuse(object, expected,
         is_producer(object)                  ? "To join tensors, use stack."
         : PyObject_CheckBuffer(pointer) != 0 ? "For bytes, use Tensor.wrap."
                                              : "");
}

/// A conversion would wrap such a number, which in Python nobody expects.
void check_fits(const Value& value, element::Type type) {
  const auto check = [&](auto number) {
    const std::uint64_t highest =
        ~std::uint64_t{0} >> (64 - type.bitwidth() + (type.is_signed() ? 1 : 0));
    if (std::cmp_greater(number, highest) ||
        std::cmp_less(number, type.is_signed() ? -1 - static_cast<std::int64_t>(highest) : 0)) {
      raise("TooLargeError", compose("The integer ", number, " does not fit ", type, "."));
    }
  };
  if (const auto* number = std::get_if<std::int64_t>(&value); number && type.is_integer()) {
    check(*number);
  } else if (const auto* vast = std::get_if<std::uint64_t>(&value); vast && type.is_integer()) {
    check(*vast);
  }
}

bool is_nested(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) || PyRange_Check(object.ptr());
}

void flatten(nb::handle object, const Shape& shape, std::size_t axis, std::vector<Value>& values) {
  if (is_nested(object) != (axis < shape.size()) ||
      (is_nested(object) && nb::len(object) != shape[axis])) {
    raise("InvalidArgumentError",
          compose("The sequence is ragged: at depth ", axis, " it leaves the shape ", shape, "."));
  }
  if (axis == shape.size()) {
    values.push_back(
        value_from(object, axis == 0 ? "a tensor or numbers" : "a number in the sequence"));
    return;
  }
  for (const nb::handle item : object) {
    flatten(item, shape, axis + 1, values);
  }
}

template <class T>
Tensor tensor_as(const Shape& shape, const std::vector<Value>& values) {
  // The reshape refuses a list that changed its length while it was read.
  Tensor tensor(element::from<T>(), {values.size()});
  std::ranges::transform(values, tensor.data<T>(), [](const Value& value) {
    return std::visit(
        []<class Given>(Given given) {
          if constexpr (std::is_class_v<Given> && !std::is_class_v<T>) {
            return T();
          } else if constexpr (std::is_class_v<T> && !std::is_class_v<Given>) {
            return T(static_cast<decltype(std::real(T()))>(given));
          } else {
            return static_cast<T>(given);
          }
        },
        value);
  });
  return tensor.reshape(shape);
}

template <class T>
nb::object nest(const T*& next, const Shape& shape, std::size_t axis) {
  if (axis == shape.size()) {
    return nb::cast(*next++);
  }
  nb::list list;
  for (std::size_t index = 0; index < shape[axis]; ++index) {
    list.append(nest(next, shape, axis + 1));
  }
  return list;
}

template <class T>
nb::object list_as(Tensor tensor, const Shape& shape) {
  {
    const Unlocked unlocked(tensor);
    tensor = tensor.astype(element::from<T>(), Device());
  }
  const T* next = tensor.data<const T>();
  return nest(next, shape, 0);
}

/// The values, nested as `shape`, which has the tensor's size.
nb::object to_list(const Tensor& tensor, const Shape& shape) {
  const element::Type type = tensor.get_element_type();
  if (type.is_complex()) {
    return type == element::c64 ? list_as<std::complex<float>>(tensor, shape)
                                : list_as<Complex>(tensor, shape);
  }
  // Through u8, since a wrapped boolean may hold any byte.
  return type == element::boolean ? list_as<bool>(tensor.astype(element::u8), shape)
         : type.is_real()         ? list_as<double>(tensor, shape)
         : type.is_signed()       ? list_as<std::int64_t>(tensor, shape)
                                  : list_as<std::uint64_t>(tensor, shape);
}

nb::object item(const Tensor& tensor) {
  if (tensor.get_size() != 1) {
    fail(ErrorCode::invalid_argument, "Tensor.item", "a tensor of shape ", tensor.get_shape(),
         " is not one value.");
  }
  return to_list(tensor, {});
}

nb::bytes to_bytes(Tensor tensor) {
  const std::size_t size = tensor.get_byte_size();
  auto bytes =
      nb::steal<nb::bytes>(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
  if (!bytes.is_valid()) {
    throw nb::python_error();
  }
  if (size != 0) {
    char* first = PyBytes_AS_STRING(bytes.ptr());
    // An odd number of packed values leaves a nibble unwritten.
    first[size - 1] = 0;
    const Unlocked unlocked(tensor);
    tensor.copy_to(Tensor::wrap(tensor.get_element_type(), tensor.get_shape(), first, size));
  }
  return bytes;
}

void restore(Tensor* self, const nb::tuple& state) {
  const auto bytes = nb::cast<nb::bytes>(state[2]);
  new (self) Tensor(
      Tensor::wrap(TypeLike::from(state[0]), ShapeLike::from(state[1]), bytes.data(), bytes.size())
          .clone(state[3].is_none() ? Allocator() : AllocatorLike::from(state[3])));
}

}  // namespace

Scalar Number::for_type(element::Type type) const {
  const Value value = value_from(object, "a number");
  check_fits(value, type);
  return std::visit([](auto number) { return Scalar(number); }, value);
}

Tensor tensor_of_values(nb::handle values, element::Type type) {
  if (type == element::Type() && !is_nested(values) && !PyLong_CheckExact(values.ptr()) &&
      !PyFloat_CheckExact(values.ptr())) {
    type = type_of_dtype(nb::getattr(values, "dtype", nb::none()));
  }
  Shape shape;
  for (nb::object level = nb::borrow(values); is_nested(level);) {
    shape.push_back(nb::len(level));
    level = shape.back() != 0 ? nb::object(level[0]) : nb::none();
  }
  std::vector<Value> flat;
  flat.reserve(shape_size(shape));
  flatten(values, shape, 0, flat);
  const auto any = [&]<class T>(T) {
    return std::ranges::any_of(flat, [](const Value& v) { return std::holds_alternative<T>(v); });
  };
  const auto is_negative = [](const Value& value) {
    return std::holds_alternative<std::int64_t>(value) && std::get<std::int64_t>(value) < 0;
  };
  for (const Value& value : flat) {
    check_fits(value, type);
  }
  if (type == element::c64) {
    return tensor_as<std::complex<float>>(shape, flat);
  }
  const bool vast = any(std::uint64_t());
  Tensor exact = any(Complex()) || type == element::c128 ? tensor_as<Complex>(shape, flat)
                 : any(double()) || (vast && std::ranges::any_of(flat, is_negative))
                     ? tensor_as<double>(shape, flat)
                 : vast                                ? tensor_as<std::uint64_t>(shape, flat)
                 : any(std::int64_t()) || flat.empty() ? tensor_as<std::int64_t>(shape, flat)
                                                       : tensor_as<bool>(shape, flat);
  return type == element::Type() ? std::move(exact) : exact.astype(type);
}

void bind_values(nb::module_& module, nb::class_<Tensor>& tensor) {
  using Any = nb::typed<nb::object, nb::any>;
  tensor
      .def(
          "tolist",
          [](const Tensor& self) -> Any { return to_list(self, Shape(self.get_shape())); },
          "The values as nested lists, or as a number if there are no axes.")
      .def(
          "item", [](const Tensor& self) -> Any { return item(self); },
          "The value of a tensor of one element.")
      .def("tobytes", to_bytes, "The elements in row-major order. Packed types stay packed.")
      .def("__bytes__", to_bytes)
      .def("__contains__",
           [](const Tensor& self, nb::handle value) {
             return nb::cast<bool>(to_list(self, {self.get_size()}).attr("__contains__")(value));
           })
      .def("__index__",
           [](const Tensor& self) {
             if (!self.get_shape().empty() || !self.get_element_type().is_integer()) {
               fail(ErrorCode::type_mismatch, "Tensor.__index__",
                    "only an integer with no axes is an index.");
             }
             return nb::int_(item(self));
           })
      .def("__complex__", [](const Tensor& self) { return nb::cast<Complex>(item(self)); })
      .def("__format__",
           [](const Tensor& self, const nb::str& format) {
             return nb::len(format) == 0 ? nb::str(to_string(self).c_str())
                                         : nb::str(item(self).attr("__format__")(format));
           })
      .def("__bool__", [](const Tensor& self) { return nb::bool_(item(self)); })
      .def("__int__", [](const Tensor& self) { return nb::int_(item(self)); })
      .def("__float__", [](const Tensor& self) { return nb::float_(item(self)); })
      .def("__repr__",
           [](Tensor self) {
             const Unlocked unlocked(self);
             return to_string(self);
           })
      .def("__getstate__",
           [](const Tensor& given) {
             const Tensor self = given.view();
             const Device device = self.get_device();
             return nb::make_tuple(to_object(self.get_element_type()), to_tuple(self.get_shape()),
                                   to_bytes(self),
                                   device.is_host() ? nb::none() : nb::cast(device.name()));
           })
      .def("__setstate__", restore);

  module.def(
      "from_values",
      [](const ShapeLike& shape, Values given, TypeLike type, const AllocatorLike& allocator,
         const StreamLike& stream) {
        Tensor values = given.as(type);
        const Unlocked unlocked(values, allocator);
        const element::Type wanted = type != element::Type() ? type : values.get_element_type();
        const Tensor source = values.contiguous({}, stream).reshape(shape);
        return source.astype(wanted, allocator, stream);
      },
      "shape"_a, "values"_a, "type"_a = nb::none(), nb::kw_only(), OVL_NEW_ARGS,
      "Copies `values`, one for each element in row-major order. With no type, Python's numbers "
      "give boolean, i64, u64, f64 or c128.");
}

}  // namespace ovl::python
