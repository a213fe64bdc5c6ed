#include "runtime/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

#include "runtime/process.hpp"

namespace ovl {
namespace {

/// In the order of LogLevel.
constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                             spdlog::level::err, spdlog::level::off};

/// Hands messages to the user's sink, or to stderr. Guarded by log_mutex.
class Sink final : public spdlog::sinks::sink {
 public:
  void log(const spdlog::details::log_msg& message) override {
    if (!user) {
      stderr_.log(message);
      return;
    }
    const auto level = std::find(kLevels.begin(), kLevels.end(), message.level) - kLevels.begin();
    user(static_cast<LogLevel>(level), {message.payload.data(), message.payload.size()});
  }
  void flush() override { stderr_.flush(); }
  void set_pattern(const std::string& pattern) override { stderr_.set_pattern(pattern); }
  void set_formatter(std::unique_ptr<spdlog::formatter> formatter) override {
    stderr_.set_formatter(std::move(formatter));
  }

  LogSink user;

 private:
  spdlog::sinks::stderr_sink_st stderr_;
};

/// Kept out of spdlog's registry, so the host's own spdlog settings and ours never meet.
struct Log {
  Log() {
    logger.set_pattern("[%n] %l: %v");
    logger.set_level(spdlog::level::warn);
    const char* name = std::getenv("OVL_LOG_LEVEL");
    if (name == nullptr || *name == '\0') {
      return;
    }
    const auto level = spdlog::level::from_str(name);
    if (level == spdlog::level::off && std::string_view(name) != "off") {
      logger.warn("OVL_LOG_LEVEL is \"{}\". Use debug, info, warning, error or off.", name);
    } else {
      logger.set_level(level);
    }
  }

  std::shared_ptr<Sink> sink = std::make_shared<Sink>();
  spdlog::logger logger{"openvino_like", sink};
};

/// Immortal, so that static tensors can log as they die. Call with log_mutex held.
Log& the_log() {
  static Log* const log = new Log;
  return *log;
}

}  // namespace

void set_log_level(LogLevel level) {
  const std::scoped_lock lock(detail::log_mutex());
  the_log().logger.set_level(
      kLevels[static_cast<std::size_t>(std::clamp(level, LogLevel::debug, LogLevel::off))]);
}

void set_log_sink(LogSink sink) {
  const std::scoped_lock lock(detail::log_mutex());
  // The old sink dies with the argument, outside the lock.
  std::swap(the_log().sink->user, sink);
}

void detail::log_exception(const char* what, const char* reason) noexcept {
  std::array<char, 1024> message;
  std::snprintf(message.data(), message.size(), "%s threw: %s", what, reason);
  log(LogLevel::error, message.data());
}

void detail::log(LogLevel level, std::string_view message) noexcept {
  try {
    const std::scoped_lock lock(log_mutex());
    the_log().logger.log(kLevels[static_cast<std::size_t>(level)],
                         spdlog::string_view_t(message.data(), message.size()));
  } catch (...) {
    // Destructors log, and a failure to log has nowhere to be reported.
    return;
  }
}

}  // namespace ovl
