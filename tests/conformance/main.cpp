#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "conformance/device_test.hpp"
#include "support/fake_device.hpp"

namespace ovl::test {
namespace {

constexpr const char* kUsage = R"(Checks that devices behave as openvino_like promises.

Usage: ovl-conformance [OPTION...] [--gtest_...]
  --plugin=FILE  Test the devices of this plugin.
  --device=NAME  Test this device. With neither option: the CPU, CUDA and every other device found.
  --portable     Use the portable executor on the host.
  --large        Also test tensors above 2^31 elements, in 12 GiB.
  --fewer=N      Draw an N-th as many random cases.
  --seed=N       Draw other random cases.
FAKE:0 and FLAT:0 are simulated devices that are built in.
)";

void add_devices_of(const std::string& library) {
  const Core core;
  core.register_plugin(library);
  for (const PluginInfo& plugin : core.get_plugins()) {
    if (plugin.path.empty() || !std::filesystem::equivalent(plugin.path, library)) {
      continue;
    }
    if (plugin.device_count == 0) {
      throw std::runtime_error(library + " has no devices: " + plugin.reason);
    }
    for (std::size_t index = 0; index < plugin.device_count; ++index) {
      options().devices.push_back(plugin.name + ":" + std::to_string(index));
    }
  }
}

void parse(const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
    const std::string value = argument.substr(argument.find('=') + 1);
    if (argument.starts_with("--plugin=")) {
      add_devices_of(value);
    } else if (argument.starts_with("--device=")) {
      options().devices.push_back(value);
    } else if (argument == "--portable") {
      options().backend = Backend::portable;
    } else if (argument == "--large") {
      options().large = true;
    } else if (argument.starts_with("--fewer=")) {
      options().fewer = std::max(1UL, std::stoul(value));
    } else if (argument.starts_with("--seed=")) {
      options().seed = std::stoul(value);
    } else if (!argument.starts_with("--gtest_")) {
      throw std::runtime_error(kUsage);
    }
  }
  std::vector<std::string>& devices = options().devices;
  if (devices.empty()) {
    devices = Core().get_available_devices();
    if (std::find(devices.begin(), devices.end(), "CUDA:0") == devices.end()) {
      devices.emplace_back("CUDA:0");
    }
  }
  fake::register_plugins();
}

}  // namespace

Options& options() {
  static Options given;
  return given;
}

void DeviceTest::SetUp() {
  try {
    device_ = Core().get_device(GetParam());
  } catch (const Exception& error) {
    // Only CUDA may be absent: any other name was asked for.
    ASSERT_TRUE(GetParam() == "CUDA:0" &&
                std::string_view(error.what()).find("there is no device") != std::string_view::npos)
        << error.what();
    GTEST_SKIP() << "Not on this machine. " << error.what();
  }
  const char* isa = std::getenv("OVL_CPU_ISA");
  if (device_.is_host() && isa != nullptr && device_.instruction_set() != isa) {
    GTEST_SKIP() << "Not on this machine. This CPU does not run " << isa << ".";
  }
}

void DeviceTest::TearDown() {
  device_.default_stream().synchronize();
  fake::drain();
  EXPECT_THAT(fake::take_violations(), testing::IsEmpty());
}

Device DeviceTest::peer() const {
  const std::string plugin = device_.name().substr(0, device_.name().find(':') + 1);
  for (const std::string& name : Core().get_available_devices()) {
    if (!plugin.empty() && name.starts_with(plugin) && name != device_.name()) {
      return Core().get_device(name);
    }
  }
  return device_;
}

std::string name_of_test(const testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::replace(name.begin(), name.end(), ':', '_');
  return name;
}

}  // namespace ovl::test

int main(int argc, char** argv) {
  try {
    ovl::test::parse({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
