#include "openvino_like/core.hpp"

#include <charconv>
#include <iomanip>
#include <set>

#include "core/error.hpp"
#include "runtime/access.hpp"
#include "runtime/devices/registry.hpp"

namespace ovl {

using namespace detail;

namespace {

constexpr const char* kGetDevice = "Core::get_device";

struct DeviceName {
  std::string plugin;
  std::size_t index = 0;
};

DeviceName parse_device_name(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::optional<std::string> plugin = canonical_name(text.substr(0, colon));
  const std::string_view digits = colon == std::string_view::npos ? "0" : text.substr(colon + 1);
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), index);
  if (!plugin || error != std::errc{} || end != digits.end()) {
    fail(ErrorCode::invalid_argument, kGetDevice, std::quoted(text),
         R"( is not a device name. Write one like "CPU" or "CUDA:0".)");
  }
  return {*plugin, index};
}

/// A failure to load becomes the reason for having no devices.
PluginInfo describe_plugin(const std::string& name, const Folders& folders) {
  try {
    return find_plugin(name, folders);
  } catch (const Exception& error) {
    return {name, {}, 0, error.what()};
  }
}

}  // namespace

Core::Core(const std::vector<std::filesystem::path>& plugin_folders)
    : folders_(detail::plugin_folders(plugin_folders)) {}

std::vector<PluginInfo> Core::get_plugins() const {
  std::set<std::string> names;
  for (const auto& found : {registered_plugin_names(), plugin_names_in(folders_)}) {
    names.insert(found.begin(), found.end());
  }
  const std::string host(kHostName);
  names.erase(host);
  std::vector<PluginInfo> plugins{describe_plugin(host, folders_)};
  for (const std::string& name : names) {
    plugins.push_back(describe_plugin(name, folders_));
  }
  return plugins;
}

std::vector<std::string> Core::get_available_devices() const {
  std::vector<std::string> devices;
  for (const PluginInfo& plugin : get_plugins()) {
    const std::size_t count = plugin.name == kHostName ? 1 : plugin.device_count;
    for (std::size_t index = 0; index < count; ++index) {
      devices.push_back(device_name(plugin.name, index));
    }
  }
  return devices;
}

Device Core::get_device(std::string_view name) const {
  const DeviceName wanted = parse_device_name(name);
  const PluginInfo plugin = describe_plugin(wanted.plugin, folders_);
  // Host memory exists with or without a plugin.
  const bool host = plugin.name == kHostName;
  const std::size_t count = host ? 1 : plugin.device_count;
  if (wanted.index >= count) {
    fail(ErrorCode::plugin, kGetDevice, "there is no device ", std::quoted(name), ": ",
         count == 0 ? plugin.reason
                    : compose("the last is ", device_name(plugin.name, count - 1), "."));
  }
  return host ? Device() : Access::handle(&open_device(plugin.name, wanted.index));
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): callers hold a Core.
void Core::register_plugin(const std::filesystem::path& library) const {
  if (library.empty()) {
    fail(ErrorCode::invalid_argument, "Core::register_plugin", "the path is empty.");
  }
  // Given a bare file name, the loader would search the system's folders.
  std::error_code error;
  const std::filesystem::path path = std::filesystem::absolute(library, error);
  if (error) {
    fail(ErrorCode::plugin, "Core::register_plugin", library, ": ", error.message(), ".");
  }
  register_table(load_plugin(path), path);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): callers hold a Core.
void Core::register_plugin(const ovl_plugin& table) const { register_table(table, {}); }

}  // namespace ovl
