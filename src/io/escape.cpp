#include "io/escape.hpp"

#include <array>
#include <cstdio>
#include <nlohmann/json.hpp>

namespace ovl::io {

std::string without_controls(std::string_view json) {
  std::string result;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const auto byte = [&](std::size_t ahead) -> unsigned {
      return at + ahead < json.size() ? static_cast<unsigned char>(json[at + ahead]) : 0;
    };
    const std::size_t length = byte(0) == 0xE2 ? 3 : byte(0) == 0xC2 ? 2 : 1;
    const unsigned code =
        length == 3 ? 0x2000 | (byte(1) & 63) << 6 | (byte(2) & 63) : byte(length - 1);
    // DEL, the C1 controls, line separators, and what reverses the direction of text.
    if (code == 0x7F || (length == 2 && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
        (code >= 0x2066 && code <= 0x2069)) {
      std::array<char, 8> digits{};
      std::snprintf(digits.data(), digits.size(), "\\u%04x", code);
      result += digits.data();
      at += length - 1;
    } else {
      result += json[at];
    }
  }
  return result;
}

std::string escaped(std::string_view text) {
  const std::string json =
      nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return without_controls(std::string_view(json).substr(1, json.size() - 2));
}

std::string quoted_name(std::string_view name) {
  constexpr std::size_t kLongest = 200;
  return std::string("\"")
      .append(escaped(name.substr(0, kLongest)))
      .append(name.size() > kLongest ? "...\"" : "\"");
}

std::string printable(std::string_view text) {
  constexpr std::size_t kLongest = 40;
  std::string result = "'";
  for (const char letter : text.substr(0, kLongest)) {
    std::array<char, 5> escaped{letter};
    if (letter < ' ' || letter > '~') {
      std::snprintf(escaped.data(), escaped.size(), "\\x%02X", static_cast<unsigned char>(letter));
    }
    result += escaped.data();
  }
  return result + (text.size() > kLongest ? "...'" : "'");
}

}  // namespace ovl::io
