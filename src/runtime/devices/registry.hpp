#pragma once

// The process's plugins and devices. All are immortal, and never change once they are returned.

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "openvino_like/core.hpp"
#include "runtime/devices/device_impl.hpp"
#include "runtime/devices/loader.hpp"

namespace ovl::detail {

/// `path` is empty for a table linked into the program.
void register_table(const ovl_plugin& table, const std::filesystem::path& path);

/// The registered plugin with this canonical name, or else the first that loads from `folders`.
/// Throws with the reason for each path tried.
PluginInfo find_plugin(const std::string& name, const Folders& folders);

std::vector<std::string> registered_plugin_names();

/// Opens a device of a registered plugin on first use. `index` is below its device count.
const DeviceImpl& open_device(const std::string& plugin, std::size_t index);

std::string device_name(const std::string& plugin, std::size_t index);

extern std::atomic<const DeviceImpl*> loaded_host_device;

/// Searches once, and warns if that fails.
const DeviceImpl* search_for_host_device();

/// The CPU plugin's device, or null if there is none.
inline const DeviceImpl* host_device() {
  const DeviceImpl* device = loaded_host_device.load(std::memory_order_acquire);
  return device != nullptr ? device : search_for_host_device();
}

}  // namespace ovl::detail
