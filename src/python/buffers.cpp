// Python's buffer protocol, both ways, and NumPy's `__array__`.

#include <nanobind/stl/optional.h>

#include <memory>
#include <optional>

#include "python/arguments.hpp"
#include "python/element_types.hpp"
#include "python/gil.hpp"

namespace ovl::python {
namespace {

/// What a Py_buffer points into.
struct Lent {
  Tensor view;
  Dims<Py_ssize_t> shape;
  Dims<Py_ssize_t> strides;
};

void lend(const Tensor& tensor, Py_buffer& buffer, int flags) {
  constexpr const char* kCall = "Tensor.__buffer__";
  const auto wants = [&](int flag) { return (flags & flag) == flag; };
  const element::Type type = tensor.get_element_type();
  const char* format = spelling_of(type).format;
  if (format == nullptr && wants(PyBUF_ND)) {
    fail(ErrorCode::unsupported, kCall, "a buffer has no format for ", type,
         ". Convert it with astype, or view its bits with reinterpret.");
  }
  auto lent = std::make_unique<Lent>(Lent{tensor.view(), {}, {}});
  const Tensor& view = lent->view;
  const auto width = static_cast<Py_ssize_t>(type.size());
  for (std::size_t axis = 0; axis < view.get_shape().size(); ++axis) {
    const std::size_t length = view.get_shape()[axis];
    lent->shape.push_back(static_cast<Py_ssize_t>(length));
    lent->strides.push_back(length > 1 && view.get_size() != 0 ? view.get_strides()[axis] * width
                                                               : width);
  }
  const bool rows = view.is_contiguous();
  const auto columns = [&] { return view.transpose().is_contiguous(); };
  if (((!wants(PyBUF_STRIDES) || wants(PyBUF_C_CONTIGUOUS)) && !rows) ||
      (wants(PyBUF_F_CONTIGUOUS) && !columns()) ||
      (wants(PyBUF_ANY_CONTIGUOUS) && !rows && !columns())) {
    fail(ErrorCode::invalid_argument, kCall, "the consumer cannot take strides ",
         view.get_strides(), ". Call contiguous first.");
  }
  const bool writable = wants(PyBUF_WRITABLE) || !view.is_read_only();
  buffer.buf = writable ? view.data() : const_cast<void*>(view.data<const void>());
  buffer.len = static_cast<Py_ssize_t>(view.get_byte_size());
  buffer.readonly = writable ? 0 : 1;
  buffer.itemsize = wants(PyBUF_ND) ? width : 1;
  buffer.format = wants(PyBUF_FORMAT) ? const_cast<char*>(wants(PyBUF_ND) ? format : "B") : nullptr;
  buffer.ndim = wants(PyBUF_ND) ? static_cast<int>(lent->shape.size()) : 1;
  buffer.shape = wants(PyBUF_ND) ? lent->shape.data() : nullptr;
  buffer.strides = wants(PyBUF_STRIDES) ? lent->strides.data() : nullptr;
  buffer.suboffsets = nullptr;
  buffer.internal = lent.release();
}

/// Keeps an object's buffer, or just the object. It may die on any thread, and after Python has.
struct Borrowed {
  Borrowed() = default;
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() {
    if (Py_IsInitialized() != 0) {
      const Locked locked;
      PyBuffer_Release(&buffer);
      owner.dec_ref();
    }
  }

  Py_buffer buffer{};
  nb::handle owner;
};

Tensor wrap(TypeLike type, const ShapeLike& shape, nb::handle data,
            std::optional<std::size_t> bytes, const DimsLike<Strides>& strides, std::size_t offset,
            nb::handle owner, const SpaceLike& space) {
  constexpr const char* kCall = "Tensor.wrap";
  auto borrowed = std::make_shared<Borrowed>();
  borrowed->owner = owner.inc_ref();
  Py_buffer& buffer = borrowed->buffer;
  if (std::uintptr_t address = 0; PyLong_Check(data.ptr()) && nb::try_cast(data, address)) {
    if (!bytes) {
      fail(ErrorCode::invalid_argument, kCall, "an address needs `bytes`, its buffer's length.");
    }
    buffer.buf = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  } else if (PyObject_GetBuffer(data.ptr(), &buffer, PyBUF_ANY_CONTIGUOUS) != 0) {
    refuse(data, "a contiguous buffer or an address");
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
  const nb::object numpy = nb::module_::import_("numpy");
  const nb::object bits =
      nb::cast(spelling.format != nullptr ? self : self.reinterpret(carrier_of(type)));
  const nb::object memory = nb::steal(PyMemoryView_FromObject(bits.ptr()));
  if (!memory.is_valid()) {
    throw nb::python_error();
  }
  nb::object array = numpy.attr("asarray")(memory);
  if (spelling.format == nullptr) {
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

int get_buffer(PyObject* self, Py_buffer* buffer, int flags) noexcept {
  buffer->obj = nullptr;
  try {
    as_exchange([&] { lend(self_in(self), *buffer, flags); });
    buffer->obj = Py_NewRef(self);
    return 0;
  } catch (...) {
    set_python_error();
    return -1;
  }
}

void release_buffer(PyObject*, Py_buffer* buffer) noexcept {
  delete static_cast<Lent*>(buffer->internal);
}

void bind_buffers(nb::class_<Tensor>& tensor) {
  tensor
      .def_static("wrap", wrap, "type"_a, "shape"_a, "data"_a, "bytes"_a = nb::none(),
                  nb::kw_only(), "strides"_a = nb::none(), "offset"_a = 0, "owner"_a = nb::none(),
                  "space"_a = nb::none(),
                  "Uses `data` without copying, after checking that every element lies in it. It "
                  "is a buffer such as bytes, bytearray or mmap, or an address with `bytes`. "
                  "`strides` and `offset` count elements. The buffer and `owner` are kept alive.")
      .def("__array__", to_array, "dtype"_a = nb::none(), "copy"_a = nb::none(),
           "A NumPy array on the same memory. bf16, fp8, i4 and u4 need ml_dtypes.");
}

}  // namespace ovl::python
