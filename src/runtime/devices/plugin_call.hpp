#pragma once

// The runtime's side of a plugin's status and message.

#include <array>
#include <cstring>
#include <string_view>

#include "core/error.hpp"
#include "openvino_like/plugin.h"

namespace ovl::detail {

/// Text that a plugin wrote into a fixed buffer, whether or not it ended it.
inline std::string_view bounded_text(const char* text, std::size_t capacity) {
  return {text, strnlen(text, capacity)};
}

class Message {
 public:
  Message() { text_[0] = '\0'; }
  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;

  ovl_message* get() { return &message_; }
  std::string_view text() const {
    return text_[0] == '\0' ? "it gave no reason" : bounded_text(text_.data(), text_.size());
  }

 private:
  std::array<char, 512> text_;
  ovl_message message_{text_.data(), text_.size()};
};

[[noreturn, gnu::cold]] inline void fail_plugin_call(const char* call, std::string_view device,
                                                     ovl_status status, const Message& message) {
  const ErrorCode code = status == OVL_OUT_OF_MEMORY ? ErrorCode::out_of_memory
                         : status == OVL_UNSUPPORTED ? ErrorCode::unsupported
                                                     : ErrorCode::plugin;
  fail(code, call, device, " failed: ", message.text());
}

/// Calls `entry(arguments..., message)`, and throws unless it succeeds.
template <class Entry, class... Arguments>
void call_plugin(const char* call, std::string_view device, Entry entry, Arguments... arguments) {
  Message message;
  if (const ovl_status status = entry(arguments..., message.get()); status != OVL_OK) {
    fail_plugin_call(call, device, status, message);
  }
}

}  // namespace ovl::detail
