#pragma once

// Each command returns the tool's exit code, or throws.

#include <openvino_like/openvino_like.hpp>
#include <string>

namespace ovl::cli {

// As in diff and grep.
inline constexpr int kSuccess = 0;
inline constexpr int kDifferent = 1;
inline constexpr int kTrouble = 2;

int list_devices();

int show_info(const std::string& path, bool as_json);

struct Conversion {
  std::string input;
  std::string output;
  /// Undefined to keep each tensor's own.
  element::Type type;
  SaveOptions options;
};

int convert(const Conversion& conversion);

int show_differences(const std::string& first, const std::string& second,
                     const Tolerance& tolerance);

}  // namespace ovl::cli
