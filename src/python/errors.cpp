#include "python/errors.hpp"

namespace ovl::python {
namespace {

const char* kind_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
    case ErrorCode::null_tensor:
      return "InvalidArgumentError";
    case ErrorCode::out_of_range:
      return "OutOfRangeError";
    case ErrorCode::overflow:
      return "TooLargeError";
    case ErrorCode::type_mismatch:
      return "TypeMismatchError";
    case ErrorCode::read_only:
      return "ReadOnlyError";
    case ErrorCode::not_on_host:
      return "NotOnHostError";
    case ErrorCode::out_of_memory:
      return "OutOfMemoryError";
    case ErrorCode::unsupported:
      return "UnsupportedError";
    case ErrorCode::plugin:
      return "PluginError";
    case ErrorCode::io:
      return "FileError";
    case ErrorCode::bad_file:
      return "BadFileError";
  }
  return "Error";
}

/// Kept, since nothing can be imported while the interpreter ends.
nb::handle error_classes;

void set_error(const char* kind, std::string_view message) {
  nb::object type;
  nb::object text;
  {
    const nb::error_scope cause;
    type = error_classes[kind];
    // A path need not be UTF-8.
    text = nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "backslashreplace"));
  }
  if (text.is_valid()) {
    nb::chain_error(type, "%U", text.ptr());
  } else {
    PyErr_NoMemory();
  }
}

}  // namespace

void raise(const char* kind, std::string_view message) {
  set_error(kind, message);
  throw nb::python_error();
}

void refuse(nb::handle given, const char* expected, const char* remedy) {
  raise(kind_of(ErrorCode::type_mismatch),
        compose("Expected ", expected, ", but got ",
                PyType_Check(given.ptr()) ? nb::repr(given).c_str() : Py_TYPE(given.ptr())->tp_name,
                ".", *remedy != '\0' ? " " : "", remedy));
}

void set_python_error() noexcept {
  try {
    try {
      throw;
    } catch (const Exception& error) {
      set_error(kind_of(error.code()), error.what());
    }
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

void bind_errors() {
  error_classes =
      nb::module_::import_("openvino_like.errors").attr("__dict__").attr("copy")().release();
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Exception&) {
      set_python_error();
    }
  });
}

}  // namespace ovl::python
