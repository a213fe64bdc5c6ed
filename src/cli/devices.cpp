#include "cli/commands.hpp"
#include "cli/table.hpp"

namespace ovl::cli {

int list_devices() {
  const Core core;
  Table table{{"device", "instructions", "description"}};
  for (const std::string& name : core.get_available_devices()) {
    try {
      const Device device = core.get_device(name);
      table.push_back({name, device.instruction_set(), device.description()});
    } catch (const Exception& error) {
      table.push_back({name, "-", std::string("cannot be opened: ") + error.what()});
    }
  }
  for (const PluginInfo& plugin : core.get_plugins()) {
    if (plugin.device_count == 0) {
      table.push_back({plugin.name, "-", std::string("no devices: ") + plugin.reason});
    }
  }
  print(table);
  return kSuccess;
}

}  // namespace ovl::cli
