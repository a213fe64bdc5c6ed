#include <cstdio>

#include "support/expect_error.hpp"
#include "support/new_process.hpp"
#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::Field;
using testing::HasSubstr;

constexpr const char* kCpuFile = "libopenvino_like_cpu_plugin.so";

/// A plugin with kDevices devices, whose submit gives kStatus.
template <std::uint32_t kDevices, ovl_status kStatus = OVL_UNSUPPORTED>
ovl_plugin table_named(const char* name) {
  ovl_plugin table{};
  table.size = sizeof table;
  table.abi_major = OVL_ABI_MAJOR;
  table.name = name;
  table.count_devices = [](std::uint32_t* count, ovl_message* message) -> ovl_status {
    *count = kDevices;
    std::snprintf(message->text, message->capacity, "no driver");
    return OVL_OK;
  };
  table.open_device = [](std::uint32_t index, void**, ovl_device_info* info,
                         ovl_message*) -> ovl_status {
    std::snprintf(info->description, sizeof info->description, "board %u", index);
    return OVL_OK;
  };
  table.submit = [](void*, const ovl_context*, const ovl_op* const*, std::size_t,
                    ovl_message* message) {
    std::snprintf(message->text, message->capacity, "on fire");
    return kStatus;
  };
  table.allocate = [](void*, std::uint32_t, std::size_t, std::size_t, void*, void**,
                      ovl_message*) -> ovl_status { return OVL_OUT_OF_MEMORY; };
  table.deallocate = [](void*, std::uint32_t, void*, std::size_t, void*) {};
  return table;
}

fs::path loaded_cpu_plugin(const Core& core) { return core.get_plugins().front().path; }

TEST(Plugins, CpuIsFoundBesideTheRuntimeInAnyLetterCase) {
  const Core core;
  EXPECT_EQ(core.get_available_devices().front(), "CPU");
  EXPECT_EQ(core.get_device("cpu"), Device());
  EXPECT_EQ(core.get_device("Cpu:0"), Device());
  EXPECT_TRUE(fs::equivalent(loaded_cpu_plugin(core), CPU_PLUGIN));
}

TEST(Plugins, CallersFoldersComeFirstThenTheVariable) {
  for (const bool callers : {true, false}) {
    in_a_new_process([&] {
      const TemporaryFolder given;
      const TemporaryFolder listed;
      fs::copy(CPU_PLUGIN, given / kCpuFile);
      fs::copy(CPU_PLUGIN, listed / kCpuFile);
      setenv("OVL_PLUGIN_PATH", ("/nowhere:" + listed.path().string()).c_str(), 1);
      EXPECT_EQ(loaded_cpu_plugin(callers ? Core({given.path()}) : Core()),
                (callers ? given : listed) / kCpuFile);
    });
  }
}

TEST(Plugins, WorkingDirectoryIsNeverSearched) {
  in_a_new_process([] {
    const TemporaryFolder folder;
    fs::copy(CPU_PLUGIN, folder / kCpuFile);
    fs::current_path(folder.path());
    setenv("OVL_PLUGIN_PATH", "::", 1);
    EXPECT_TRUE(fs::equivalent(loaded_cpu_plugin(Core()), CPU_PLUGIN));
  });
}

TEST(Plugins, FailureListsEachPathWithItsReason) {
  const TemporaryFolder folder;
  const fs::path file = folder.write("libopenvino_like_npu_plugin.so", std::string(200, 'x'));
  const Core core({"/nowhere", folder.path()});
  EXPECT_ERROR(plugin, "/nowhere/libopenvino_like_npu_plugin.so: cannot open",
               core.get_device("NPU"));
  EXPECT_ERROR(plugin, file.string() + ": invalid ELF header", core.get_device("npu:1"));
  EXPECT_THAT(core.get_plugins(),
              Contains(Field(&PluginInfo::reason, HasSubstr("invalid ELF header"))));
}

TEST(Plugins, DamagedOrForeignLibrariesAreRefused) {
  const TemporaryFolder folder;
  const std::string whole = content_of(CPU_PLUGIN);
  EXPECT_ERROR(plugin, "truncated",
               Core().register_plugin(folder.write("cut.so", whole.substr(0, 20000))));
  EXPECT_ERROR(plugin, "does not export ovl_get_plugin", Core().register_plugin(NOT_A_PLUGIN));
  folder.write("libopenvino_like_dsp_plugin.so", whole);
  EXPECT_ERROR(plugin, "calls itself CPU", Core({folder.path()}).get_device("DSP"));
}

TEST(Plugins, BadTablesAreRefusedAndLeaveNoTrace) {
  ovl_plugin table = table_named<1>("BAD");
  table.abi_major = 2;
  EXPECT_ERROR(plugin, "ABI 2.0", Core().register_plugin(table));
  table = table_named<1>("BAD");
  table.size = offsetof(ovl_plugin, submit);
  EXPECT_ERROR(plugin, "lacks", Core().register_plugin(table));
  EXPECT_ERROR(plugin, "its name", Core().register_plugin(table_named<1>("../BAD")));
  EXPECT_THAT(Core().get_plugins(), testing::Not(Contains(Field(&PluginInfo::name, "BAD"))));
}

TEST(Plugins, CudaLoadsAnywhereAndSaysWhyItHasNoDevices) {
  if (!HAS_CUDA_PLUGIN) {
    GTEST_SKIP() << "The CUDA plugin was not built.";
  }
  in_a_new_process([] {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    const PluginInfo cuda = Core().get_plugins().at(1);
    EXPECT_EQ(cuda.path.filename(), "libopenvino_like_cuda_plugin.so");
    EXPECT_EQ(cuda.device_count, 0U);
    EXPECT_THAT(cuda.reason, testing::AnyOf(HasSubstr("driver"), HasSubstr("device")));
    EXPECT_ERROR(plugin, cuda.reason, Core().get_device("cuda"));
  });
}

TEST(Plugins, BadDeviceNamesAreRefused) {
  for (const char* name : {"", "CPU:", "CPU:-1", "CPU:0x", "../cpu"}) {
    EXPECT_ERROR(invalid_argument, "not a device name", Core().get_device(name));
  }
  EXPECT_ERROR(plugin, "the last is CPU", Core().get_device("CPU:1"));
}

TEST(Plugins, DevicesOutliveTheCore) {
  in_a_new_process([] {
    static const ovl_plugin kTable = table_named<2>("Board");
    Core().register_plugin(kTable);
    Core().register_plugin(kTable);
    EXPECT_ERROR(plugin, "already loaded", Core().register_plugin(table_named<1>("BOARD")));
    const Device device = Core().get_device("board:1");
    EXPECT_EQ(device.name(), "BOARD:1");
    EXPECT_EQ(device.description(), "board 1");
    EXPECT_THAT(Core().get_available_devices(), testing::IsSupersetOf({"BOARD:0", "BOARD:1"}));
  });
}

TEST(Plugins, PortableExecutorRunsWhatThePluginDeclines) {
  in_a_new_process([] {
    Core().register_plugin(table_named<1>("CPU"));
    const Stream stream(StreamOptions{});
    EXPECT_THAT(ints(full(element::f16, {5000}, 3, {}, stream)), testing::Each(3));
    EXPECT_EQ(stream.last_backend(), Backend::portable);
    EXPECT_ERROR(unsupported, "declined",
                 ones(element::u8, {5000}, {}, Stream({.backend = Backend::plugin})));
  });
}

TEST(Plugins, PluginsFailureCarriesItsMessage) {
  in_a_new_process([] {
    Core().register_plugin(table_named<1, OVL_FAILED>("CPU"));
    EXPECT_ERROR(plugin, "ones: CPU failed: on fire", ones(element::u8, {5000}));
  });
}

TEST(Plugins, WithoutACpuPluginEverythingRunsAfterOneWarning) {
  in_a_new_process([] {
    setenv("OVL_CPU_ISA", "MMX", 1);
    std::vector<std::string> warnings;
    set_log_sink([&](LogLevel, std::string_view message) { warnings.emplace_back(message); });
    EXPECT_EQ(ints(counting({100, 100}).transpose())[1], 100);
    EXPECT_EQ(Device().instruction_set(), "portable");
    EXPECT_THAT(warnings,
                testing::ElementsAre(HasSubstr("portable executor: OVL_CPU_ISA is \"MMX\"")));
    set_log_sink({});
  });
}

TEST(Plugins, LogLevelComesFromTheEnvironment) {
  in_a_new_process([] {
    setenv("OVL_LOG_LEVEL", "info", 1);
    testing::internal::CaptureStderr();
    Core().get_device("CPU");
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                HasSubstr("[openvino_like] info: Loaded the CPU plugin"));
  });
}

}  // namespace
}  // namespace ovl::test
