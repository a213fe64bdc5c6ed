#include "openvino_like/element_type.hpp"

#include <ostream>

namespace ovl {

std::ostream& element::operator<<(std::ostream& out, Type type) { return out << type.name(); }

}  // namespace ovl
