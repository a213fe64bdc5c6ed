#pragma once

// Each target takes any bytes. The SDK may refuse them with an ovl::Exception; any other exception,
// and anything that a sanitiser sees, is a fault.

#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace ovl::fuzz {

struct Target {
  /// Returns whether the input was accepted.
  std::function<bool(std::string_view input)> run;
  /// Inputs that are accepted.
  std::function<std::vector<std::string>()> seeds;
};

/// By the extension of the files: ".npy", ".npz", ".safetensors" or ".safetensors.index.json".
Target file_target(const std::string& extension);
Target dlpack_target();
Target views_target();

inline std::map<std::string, Target> all_targets() {
  return {{"npy", file_target(".npy")},
          {"npz", file_target(".npz")},
          {"safetensors", file_target(".safetensors")},
          {"index", file_target(".safetensors.index.json")},
          {"dlpack", dlpack_target()},
          {"views", views_target()}};
}

inline void require(bool holds, const char* what) {
  if (!holds) {
    throw std::logic_error(what);
  }
}

}  // namespace ovl::fuzz
