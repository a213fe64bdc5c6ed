#include "openvino_like/exception.hpp"

namespace ovl {

Exception::Exception(ErrorCode code, const std::string& message)
    : std::runtime_error(message), code_(code) {}

}  // namespace ovl
