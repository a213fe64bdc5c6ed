#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "openvino_like/element_type.hpp"

namespace bench {

inline ovl::element::Type type_named(const std::string& name) {
  for (std::uint8_t id = 1; ovl_storage_bits(id) != 0; ++id) {
    if (const ovl::element::Type type{ovl::element::Id{id}}; type.name() == name) {
      return type;
    }
  }
  throw std::runtime_error("no element type is named " + name);
}

}  // namespace bench
