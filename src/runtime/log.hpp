#pragma once

#include <string_view>

#include "openvino_like/log.hpp"

namespace ovl::detail {

void log(LogLevel level, std::string_view message) noexcept;

}  // namespace ovl::detail
