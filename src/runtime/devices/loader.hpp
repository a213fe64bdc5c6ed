#pragma once

// Finds plugin files, and loads them.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "openvino_like/plugin.h"

namespace ovl::detail {

using Folders = std::vector<std::filesystem::path>;

/// `first`, then the folders of OVL_PLUGIN_PATH, then that of the runtime library.
Folders plugin_folders(const Folders& first);

/// The upper-case form of a plugin's name, or nothing if `name` cannot be one.
std::optional<std::string> canonical_name(std::string_view name);

std::string plugin_file_name(std::string_view name);

/// The names of the plugin files in these folders, sorted.
std::vector<std::string> plugin_names_in(const Folders& folders);

/// Loads a library for good, and returns its table. Throws with the path and the loader's reason.
const ovl_plugin& load_plugin(const std::filesystem::path& library);

}  // namespace ovl::detail
