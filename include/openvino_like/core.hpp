#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "openvino_like/device.hpp"
#include "openvino_like/export.hpp"
#include "openvino_like/plugin.h"

namespace ovl {

struct PluginInfo {
  std::string name;
  /// Empty for a plugin that was registered by its table or did not load.
  std::filesystem::path path;
  std::size_t device_count = 0;
  /// Why there are no devices.
  std::string reason;
};

/// Finds plugins and their devices. Plugins belong to the process: every Core sees those that any
/// has loaded, and none is unloaded. Host tensors need no Core. Thread-safe.
class OVL_API Core {
 public:
  /// Looks for plugins in `plugin_folders`, then in the folders of OVL_PLUGIN_PATH, then beside the
  /// runtime library.
  explicit Core(const std::vector<std::filesystem::path>& plugin_folders = {});

  /// Loads every plugin it can find. "CPU" is always there, and first.
  std::vector<std::string> get_available_devices() const;
  /// Every plugin that is registered or found, with the reason where it offers no device.
  std::vector<PluginInfo> get_plugins() const;

  /// `name` is "CPU", "NAME" (the first device) or "NAME:index", in any letter case. Loads only
  /// that plugin. A failure lists each path tried, with the loader's reason.
  Device get_device(std::string_view name) const;

  /// Registering a plugin again does nothing; another plugin with the same name is refused.
  void register_plugin(const std::filesystem::path& library) const;
  /// For a plugin linked into the program. Its code must stay loaded as long as the process.
  void register_plugin(const ovl_plugin& table) const;

 private:
  std::vector<std::filesystem::path> folders_;
};

}  // namespace ovl
