#pragma once

#include <exception>
#include <string_view>

#include "openvino_like/log.hpp"

namespace ovl::detail {

void log(LogLevel level, std::string_view message) noexcept;
void log_exception(const char* what, const char* reason) noexcept;

/// For destructors: runs `action`, and logs what it throws. False if it threw.
template <class Action>
bool log_failure(const char* what, const Action& action) noexcept {
  try {
    action();
    return true;
  } catch (const std::exception& error) {
    log_exception(what, error.what());
  } catch (...) {
    log_exception(what, "an unknown exception");
  }
  return false;
}

}  // namespace ovl::detail
