#pragma once

#include "python/bindings.hpp"

namespace ovl::python {

/// How NumPy spells an element type. Packed types have no name.
struct Spelling {
  const char* name = nullptr;
  /// None for the types that NumPy gets from ml_dtypes.
  char kind = '\0';
};
Spelling spelling_of(element::Type type);

/// The type of a NumPy dtype, or the undefined one.
element::Type type_of_dtype(nb::handle dtype);

/// The unsigned type whose bits can stand in for a type of ml_dtypes.
inline element::Type carrier_of(element::Type type) {
  return type.size() == 1 ? element::u8 : element::u16;
}

}  // namespace ovl::python
