#pragma once

// Errors give only the cause. Each caller puts what it knows in front: the tensor, then the file.

#include <filesystem>
#include <typeinfo>

#include "core/error.hpp"
#include "io/escape.hpp"

namespace ovl::io {

template <class... Parts>
[[noreturn]] void refuse(ErrorCode code, const Parts&... parts) {
  throw Exception(code, detail::compose(parts...));
}

/// Puts `context()` in front of an error from `body`.
template <class Context, class Body>
auto within(const Context& context, const Body& body) {
  try {
    return body();
  } catch (const Exception& error) {
    // A subclass comes from the user's own code.
    if (typeid(error) != typeid(Exception)) {
      throw;
    }
    refuse(error.code(), context(), error.what());
  }
}

/// The one tensor of an npy file has no name to give.
template <class Body>
auto naming_the_tensor(std::string_view name, const Body& body) {
  return within(
      [&] { return name.empty() ? "" : detail::compose("tensor ", quoted_name(name), ": "); },
      body);
}

template <class Body>
auto naming_the_file(const char* call, const std::filesystem::path& path, const Body& body) {
  return within([&] { return detail::compose(call, ": \"", escaped(path.native()), "\": "); },
                [&] {
                  if (path.native().find('\0') != std::string::npos) {
                    refuse(ErrorCode::invalid_argument, "the path holds a NUL character.");
                  }
                  return body();
                });
}

}  // namespace ovl::io
