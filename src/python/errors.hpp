#pragma once

#include <string_view>

#include "core/error.hpp"
#include "python/bindings.hpp"

namespace ovl::python {

using detail::compose;
using detail::fail;

/// Raises a class of errors.py for which there is no ErrorCode. A pending error becomes its cause.
[[noreturn]] void raise(const char* kind, std::string_view message);

/// Raises a TypeMismatchError.
[[noreturn]] void refuse(nb::handle given, const char* expected, const char* remedy = "");

/// In a catch block of a slot, which nanobind does not guard: sets the Python error.
void set_python_error() noexcept;

/// Runs `body`, and raises its refusals as the BufferError that exchange protocols ask for.
template <class Body>
auto as_exchange(const Body& body) {
  try {
    return body();
  } catch (const Exception& error) {
    if (error.code() == ErrorCode::out_of_memory) {
      throw;
    }
    raise("ExchangeError", error.what());
  }
}

}  // namespace ovl::python
