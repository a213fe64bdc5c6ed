// From Python's buffers, and to NumPy's arrays.

#include <nanobind/stl/optional.h>

#include <memory>
#include <optional>

#include "python/arguments.hpp"
#include "python/dlpack.hpp"
#include "python/element_types.hpp"
#include "python/gil.hpp"

namespace ovl::python {
namespace {

/// NumPy's PyArrayInterface, and what it points into.
struct ArrayStruct {
  int two = 2;
  int rank;
  char kind;
  int item_bytes;
  int flags;
  std::int64_t* shape;
  std::int64_t* strides;
  const void* data;
  PyObject* description = nullptr;

  Tensor view;
  Dims<std::int64_t> lengths;
  Strides byte_strides;
};

nb::capsule to_array_struct(const Tensor& self) {
  constexpr int kNativeOrder = 0x200;
  constexpr int kWritable = 0x400;
  const element::Type type = self.get_element_type();
  const Spelling spelling = spelling_of(type);
  if (spelling.kind == '\0' || !self.get_device().is_host()) {
    // NumPy goes on to __array__.
    throw nb::attribute_error("__array_struct__");
  }
  auto array = std::make_unique<ArrayStruct>();
  const Tensor& view = array->view = self.view();
  array->lengths = {view.get_shape().begin(), view.get_shape().end()};
  array->item_bytes = static_cast<int>(type.size());
  for (std::size_t axis = 0; axis < array->lengths.size(); ++axis) {
    const bool matters = array->lengths[axis] > 1 && view.get_size() != 0;
    array->byte_strides.push_back((matters ? view.get_strides()[axis] : 1) * array->item_bytes);
  }
  array->rank = static_cast<int>(array->lengths.size());
  array->kind = spelling.kind;
  array->flags = kNativeOrder | (view.is_read_only() ? 0 : kWritable);
  array->shape = array->lengths.data();
  array->strides = array->byte_strides.data();
  array->data = view.is_read_only() ? view.data<const void>() : view.data();
  return {array.release(), [](void* own) noexcept { delete static_cast<ArrayStruct*>(own); }};
}

/// Keeps an object's buffer, or just the object. It may die on any thread, and after Python has.
struct Borrowed {
  Borrowed() = default;
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() {
    if (Py_IsInitialized() != 0) {
      const Locked locked;
      detail::call_or_sleep([this] {
        PyBuffer_Release(&buffer);
        owner.dec_ref();
      });
    }
  }

  Py_buffer buffer{};
  nb::handle owner;
};

bool holds_pointers(const Py_buffer& buffer) {
  const std::string_view format = buffer.format != nullptr ? buffer.format : "";
  // A struct's format has its fields' names between colons.
  bool in_name = false;
  for (std::size_t at = 0; at < format.size(); ++at) {
    in_name = in_name != (format[at] == ':');
    // A Z that no float follows is a wide string.
    const bool is_complex = format.find_first_of("efdg", at + 1) == at + 1;
    if (!in_name && std::string_view(is_complex ? "OPz&" : "OPz&Z").find(format[at]) !=
                        std::string_view::npos) {
      return true;
    }
  }
  return false;
}

Tensor wrap(TypeLike type, const ShapeLike& shape, nb::handle data,
            std::optional<std::size_t> bytes, const DimsLike<Strides>& strides, std::size_t offset,
            nb::handle owner, const SpaceLike& space) {
  constexpr const char* kCall = "Tensor.wrap";
  auto borrowed = std::make_shared<Borrowed>();
  borrowed->owner = owner.inc_ref();
  Py_buffer& buffer = borrowed->buffer;
  if (std::uintptr_t address = 0;
      PyIndex_Check(data.ptr()) != 0 && !is_producer(data) && nb::try_cast(data, address)) {
    if (!bytes) {
      fail(ErrorCode::invalid_argument, kCall, "an address needs `bytes`, its buffer's length.");
    }
    buffer.buf = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  } else if (PyObject_GetBuffer(data.ptr(), &buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    refuse(data, "a row-major, contiguous buffer or an address");
  } else if (holds_pointers(buffer)) {
    refuse(data, "a buffer of values", "It holds pointers. Pass an address as an integer.");
  } else if (const auto length = static_cast<std::size_t>(buffer.len); bytes > length) {
    fail(ErrorCode::out_of_range, kCall, "`bytes` is ", *bytes, ", but the buffer has ", length,
         ".");
  } else {
    bytes = bytes.value_or(length);
  }
  const WrapOptions options{strides, offset, std::move(borrowed), space};
  return buffer.readonly != 0
             ? Tensor::wrap(type, shape, static_cast<const void*>(buffer.buf), *bytes, options)
             : Tensor::wrap(type, shape, buffer.buf, *bytes, options);
}

nb::typed<nb::object, nb::any> to_array(const Tensor& self, nb::handle dtype,
                                        std::optional<bool> copy) {
  const element::Type type = self.get_element_type();
  const Spelling spelling = spelling_of(type);
  if (spelling.name == nullptr) {
    fail(ErrorCode::type_mismatch, "Tensor.__array__", "NumPy has no type like ", type,
         ". Convert it with astype, or view its bytes with reinterpret.");
  }
  if (!self.get_device().is_host()) {
    fail(ErrorCode::not_on_host, "Tensor.__array__", "the tensor is on ", self.get_device(),
         R"(. Copy it with to("cpu").)");
  }
  const nb::object numpy = nb::module_::import_("numpy");
  nb::object array =
      numpy.attr("asarray")(spelling.kind != '\0' ? self : self.reinterpret(carrier_of(type)));
  if (spelling.kind == '\0') {
    const nb::object extra = nb::steal(PyImport_ImportModule("ml_dtypes"));
    if (!extra.is_valid()) {
      raise("TypeMismatchError", compose("Tensor.__array__: NumPy needs the ml_dtypes package for ",
                                         type, ". Install it, or convert with astype."));
    }
    array = array.attr("view")(extra.attr(spelling.name));
  }
  return copy ? numpy.attr("array")(array, dtype, "copy"_a = *copy)
              : numpy.attr("asarray")(array, dtype);
}

}  // namespace

void bind_buffers(nb::class_<Tensor>& tensor) {
  tensor
      .def_static("wrap", wrap, "type"_a, "shape"_a, "data"_a, "bytes"_a = nb::none(),
                  nb::kw_only(), "strides"_a = nb::none(), "offset"_a = 0, "owner"_a = nb::none(),
                  "space"_a = nb::none(),
                  "Uses `data` without copying, after checking that every element lies in it. It "
                  "is a buffer such as bytes, bytearray or mmap, or an address with `bytes`. "
                  "`strides` and `offset` count elements. The buffer and `owner` are kept alive.")
      .def_prop_ro("__array_struct__", to_array_struct)
      .def("__array__", to_array, "dtype"_a = nb::none(), "copy"_a = nb::none(),
           "A NumPy array on the same memory. bf16, fp8, i4 and u4 need ml_dtypes.");
}

}  // namespace ovl::python
