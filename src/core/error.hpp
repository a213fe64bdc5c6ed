#pragma once

#include <locale>
#include <sstream>
#include <string>

#include "openvino_like/exception.hpp"

namespace ovl::detail {

/// Joins whatever can be printed, ignoring the host program's locale.
template <class... Parts>
std::string compose(const Parts&... parts) {
  std::ostringstream out;
  // A stream would otherwise swallow std::bad_alloc, and give part of the text.
  out.exceptions(std::ios::badbit);
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

/// Throws "call: parts...". Cold and out of line, so a check costs its caller one branch.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, const char* call,
                                                 const Parts&... parts) {
  throw Exception(code, compose(call, ": ", parts...));
}

}  // namespace ovl::detail
