#pragma once

#include <functional>
#include <string_view>

#include "openvino_like/export.hpp"

namespace ovl {

enum class LogLevel { debug, info, warning, error, off };

/// Called for one message at a time. It must not call the SDK or fork.
using LogSink = std::function<void(LogLevel level, std::string_view message)>;

/// The level starts as OVL_LOG_LEVEL gives it, or as `warning`.
OVL_API void set_log_level(LogLevel level);

/// Sends messages to `sink` instead of stderr. An empty sink restores stderr.
OVL_API void set_log_sink(LogSink sink);

}  // namespace ovl
