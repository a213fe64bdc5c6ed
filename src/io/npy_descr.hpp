#pragma once

// NumPy's names for element types.

#include <string>
#include <string_view>

#include "openvino_like/element_type.hpp"

namespace ovl::io {

struct NpyType {
  element::Type type;
  /// The file's byte order is not this machine's.
  bool swapped;
};

/// Throws the reason for a type that cannot be loaded.
NpyType parse_descr(std::string_view descr);

/// Throws for a type that npy cannot name.
std::string format_descr(element::Type type);

}  // namespace ovl::io
