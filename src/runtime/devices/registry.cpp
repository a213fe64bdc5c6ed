#include "runtime/devices/registry.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <map>
#include <mutex>

#include "core/error.hpp"
#include "runtime/devices/plugin_call.hpp"
#include "runtime/log.hpp"
#include "runtime/process.hpp"

namespace ovl::detail {
namespace {

namespace fs = std::filesystem;

struct Plugin {
  PluginInfo info;
  /// As the plugin gave it, to recognise it when it is registered again.
  const ovl_plugin* original = nullptr;
  /// The entries that an older, shorter table lacks are null here.
  ovl_plugin table{};
  std::mutex opening;
  std::map<std::size_t, std::unique_ptr<const DeviceImpl>> devices;
};

// Loading a library, or starting a driver, takes the loader's lock. Another thread may hold that
// while it waits for registry_mutex, in a static constructor, so neither is done under
// registry_mutex.

/// Call with registry_mutex held.
std::map<std::string, Plugin>& plugins() {
  static auto* const registered = new std::map<std::string, Plugin>;
  return *registered;
}

ovl_plugin checked_table(const ovl_plugin& given, const char* origin) {
  if (given.size >= offsetof(ovl_plugin, name) && given.abi_major != OVL_ABI_MAJOR) {
    fail(ErrorCode::plugin, origin, "it has plugin ABI ", given.abi_major, ".", given.abi_minor,
         ", but this runtime needs major version ", OVL_ABI_MAJOR,
         ". Rebuild it against this SDK.");
  }
  ovl_plugin table{};
  std::memcpy(&table, &given, std::min<std::size_t>(given.size, sizeof table));
  if (table.count_devices == nullptr || table.open_device == nullptr || table.submit == nullptr) {
    fail(ErrorCode::plugin, origin, "its table of ", given.size,
         " bytes lacks count_devices, open_device or submit.");
  }
  if (table.name == nullptr || !canonical_name(table.name)) {
    fail(ErrorCode::plugin, origin, "its name must be letters, digits and underscores.");
  }
  if (canonical_name(table.name) != kHostName &&
      (table.allocate == nullptr || table.deallocate == nullptr)) {
    fail(ErrorCode::plugin, origin, "its table lacks allocate or deallocate.");
  }
  const std::array queues{table.create_stream != nullptr, table.destroy_stream != nullptr,
                          table.record_event != nullptr, table.wait_event != nullptr,
                          table.destroy_event != nullptr};
  if (std::count(queues.begin(), queues.end(), queues[0]) != std::ssize(queues)) {
    fail(ErrorCode::plugin, origin,
         "its table has only some of the entries for streams and events.");
  }
  return table;
}

void open(const char* call, Plugin& plugin, std::size_t index) {
  plugin.devices.emplace(
      index, std::make_unique<DeviceImpl>(call, device_name(plugin.info.name, index), plugin.table,
                                          static_cast<std::uint32_t>(index)));
}

/// `wanted` is the name that the plugin must have, if any.
const Plugin& add(const ovl_plugin& given, const fs::path& path, std::string_view wanted = {}) {
  const char* origin = path.empty() ? "Core::register_plugin" : path.c_str();
  const ovl_plugin table = checked_table(given, origin);
  const std::string name = *canonical_name(table.name);
  if (!wanted.empty() && name != wanted) {
    fail(ErrorCode::plugin, origin, "it calls itself ", name, ", not ", wanted, ". Rename it to ",
         plugin_file_name(name), ".");
  }

  // Built apart, so that a failure leaves the registry as it was.
  std::map<std::string, Plugin> pending;
  Plugin& plugin = pending[name];
  std::uint32_t count = 0;
  Message message;
  if (const ovl_status status = table.count_devices(&count, message.get()); status != OVL_OK) {
    fail_plugin_call(origin, "counting devices", status, message);
  }

  const std::scoped_lock lock(registry_mutex());
  if (const auto known = plugins().find(name); known != plugins().end()) {
    const Plugin& first = known->second;
    if (first.original != &given && wanted.empty()) {
      fail(ErrorCode::plugin, origin, "a plugin named ", name, " is already loaded",
           first.info.path.empty() ? "" : " from " + first.info.path.string(), ".");
    }
    return first;
  }
  plugin.info = {name, path, count, std::string(count == 0 ? message.text() : "")};
  plugin.original = &given;
  plugin.table = table;
  if (name == kHostName && count > 0) {
    plugin.info.device_count = 1;
    open(origin, plugin, 0);
    loaded_host_device.store(plugin.devices[0].get(), std::memory_order_release);
  }
  plugins().merge(pending);
  watch_for_exit();
  log(LogLevel::info, compose("Loaded the ", name, " plugin from ",
                              path.empty() ? "the program" : path.string(), "."));
  return plugin;
}

Plugin* registered(const std::string& name) {
  const std::scoped_lock lock(registry_mutex());
  const auto known = plugins().find(name);
  return known != plugins().end() ? &known->second : nullptr;
}

const Plugin& find(const std::string& name, const Folders& folders) {
  if (const Plugin* known = registered(name)) {
    return *known;
  }
  std::string failures;
  bool passed_over_a_file = false;
  for (const fs::path& folder : folders) {
    const fs::path library = folder / plugin_file_name(name);
    try {
      const Plugin& plugin = add(load_plugin(library), library, name);
      if (passed_over_a_file) {
        log(LogLevel::warning, compose("Using ", library.string(), " because:", failures));
      }
      return plugin;
    } catch (const Exception& error) {
      failures += compose("\n  ", error.what());
      std::error_code ignored;
      passed_over_a_file |= fs::exists(library, ignored);
    }
  }
  throw Exception(ErrorCode::plugin, compose("no ", name, " plugin could be loaded:", failures));
}

}  // namespace

constinit std::atomic<const DeviceImpl*> loaded_host_device{nullptr};

void register_table(const ovl_plugin& table, const fs::path& path) { add(table, path); }

PluginInfo find_plugin(const std::string& name, const Folders& folders) {
  return find(name, folders).info;
}

std::vector<std::string> registered_plugin_names() {
  const std::scoped_lock lock(registry_mutex());
  std::vector<std::string> names;
  for (const auto& entry : plugins()) {
    names.push_back(entry.first);
  }
  return names;
}

const DeviceImpl& open_device(const std::string& plugin, std::size_t index) {
  require_live_process("Core::get_device", device_name(plugin, index));
  Plugin& owner = *registered(plugin);
  const std::scoped_lock lock(owner.opening);
  if (!owner.devices.contains(index)) {
    open("Core::get_device", owner, index);
    watch_for_exit();
  }
  return *owner.devices.at(index);
}

std::string device_name(const std::string& plugin, std::size_t index) {
  return plugin == kHostName ? plugin : compose(plugin, ":", index);
}

const DeviceImpl* search_for_host_device() {
  static constinit std::atomic<bool> searched{false};
  if (!searched.load()) {
    std::string reason;
    try {
      reason = find(std::string(kHostName), plugin_folders({})).info.reason;
    } catch (const Exception& error) {
      reason = error.what();
    }
    if (!searched.exchange(true) && !reason.empty()) {
      log(LogLevel::warning, "Host operations will run on the slower portable executor: " + reason);
    }
  }
  return loaded_host_device.load(std::memory_order_acquire);
}

}  // namespace ovl::detail
