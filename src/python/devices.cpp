#include <nanobind/operators.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "openvino_like/core.hpp"
#include "python/arguments.hpp"
#include "python/gil.hpp"

namespace ovl::python {
namespace {

namespace fs = std::filesystem;

const nb::sig kEquals("def __eq__(self, other: object, /) -> bool");

void bind_core(nb::module_& module) {
  nb::class_<PluginInfo>(module, "PluginInfo", "A plugin that was registered or found.")
      .def_ro("name", &PluginInfo::name)
      .def_prop_ro("path",
                   [](const PluginInfo& self) {
                     return self.path.empty() ? std::nullopt : std::optional(self.path);
                   })
      .def_ro("device_count", &PluginInfo::device_count)
      .def_ro("reason", &PluginInfo::reason, "Why there are no devices.")
      .def("__repr__", [](const PluginInfo& self) {
        return nb::str("PluginInfo(name={!r}, device_count={}, reason={!r})")
            .format(self.name, self.device_count, self.reason);
      });
  nb::class_<Core>(module, "Core", "Finds plugins and their devices. Host tensors need none.")
      .def(nb::init<const std::vector<fs::path>&>(), "plugin_folders"_a = nb::tuple(),
           "Looks in these folders, then in those of OVL_PLUGIN_PATH, then in the package.")
      .def("get_available_devices", &Core::get_available_devices, nb::call_guard<Waits>(),
           R"(Loads every plugin it can find. "CPU" is always there, and first.)")
      .def("get_plugins", &Core::get_plugins, nb::call_guard<Waits>(),
           "Every plugin, with the reason where it offers no device.")
      .def("get_device", &Core::get_device, "name"_a, nb::call_guard<Waits>(),
           R"(`name` is like "CPU" or "CUDA:0", in any letter case.)")
      .def("register_plugin",
           nb::overload_cast<const fs::path&>(&Core::register_plugin, nb::const_), "library"_a,
           nb::call_guard<Waits>(), "Loads a plugin from a file.");
}

void bind_streams(nb::module_& module, nb::class_<Stream>& stream) {
  nb::enum_<Backend>(module, "Backend", "The code that runs an operation on the host.")
      .value("automatic", Backend::automatic)
      .value("portable", Backend::portable)
      .value("plugin", Backend::plugin);
  nb::class_<Event>(module, "Event", "A point in a stream, from `Stream.record`.")
      .def("is_complete", &Event::is_complete, "Whether the work before it is done.")
      .def("synchronize", &Event::synchronize, nb::call_guard<Waits>(), "Waits for it.");
  stream
      .def(
          "__init__",
          [](Stream* self, const SpaceLike& device, std::size_t max_threads, Backend backend) {
            new (self) Stream(device.device(), {.max_threads = max_threads, .backend = backend});
          },
          "device"_a = nb::none(), nb::kw_only(), "max_threads"_a = 0,
          "backend"_a = Backend::automatic, "A new stream. With 0 threads, it uses all cores.")
      .def_static(
          "borrow",
          [](const SpaceLike& device, std::uintptr_t handle, std::size_t max_threads) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr): Python passes handles as numbers.
            return Stream::borrow(device.device(), reinterpret_cast<void*>(handle),
                                  {.max_threads = max_threads});
          },
          "device"_a, "native_handle"_a, nb::kw_only(), "max_threads"_a = 0,
          "Uses another library's stream, such as PyTorch's `cuda_stream`, which must outlive it.")
      .def_prop_ro("device", &Stream::device)
      .def_prop_ro(
          "native_handle",
          [](const Stream& self) { return reinterpret_cast<std::uintptr_t>(self.native_handle()); },
          "Such as a cudaStream_t. 0 on the CPU.")
      .def_prop_ro("last_backend", &Stream::last_backend, "What ran the latest operation.")
      .def("record", &Stream::record, "An event that completes after the work queued so far.")
      .def("wait", &Stream::wait, "event"_a, nb::call_guard<Waits>(),
           "Holds back later work until `event` is complete.")
      .def("synchronize", &Stream::synchronize, nb::call_guard<Waits>(),
           "Waits for the work queued so far, and raises if any of it failed.");
}

}  // namespace

void bind_devices(nb::module_& module) {
  nb::class_<Stream> stream(module, "Stream",
                            "Where operations run: a thread limit, or a device's queue.");
  nb::class_<MemoryUsage>(module, "MemoryUsage", "Of a device's own allocator.")
      .def_ro("live_bytes", &MemoryUsage::live_bytes)
      .def_ro("reserved_bytes", &MemoryUsage::reserved_bytes)
      .def("__repr__", [](const MemoryUsage& self) {
        return compose("MemoryUsage(live_bytes=", self.live_bytes,
                       ", reserved_bytes=", self.reserved_bytes, ")");
      });
  nb::class_<Device>(module, "Device", "A device. It also serves as an allocator.")
      .def(
          "__init__",
          [](Device* self, std::string_view name) { new (self) Device(Core().get_device(name)); },
          "name"_a = "CPU", "The same as `Core().get_device(name)`.")
      .def_prop_ro("name", &Device::name)
      .def_prop_ro("description", &Device::description)
      .def_prop_ro("instruction_set", &Device::instruction_set)
      .def("is_host", &Device::is_host, "Whether it is the CPU.")
      .def("default_stream", &Device::default_stream, "The stream of calls that name none.")
      .def("memory_usage", &Device::memory_usage, "Of the device's own allocator.")
      .def("trim", &Device::trim, "keep_bytes"_a = 0, nb::call_guard<Waits>(),
           "Gives idle memory back, until at most `keep_bytes` stay reserved.")
      .def(nb::self == nb::self, kEquals)
      .def("__hash__", [](const Device& self) { return nb::hash(nb::cast(self.name())); })
      .def("__reduce__",
           [](const Device& self) {
             return nb::make_tuple(nb::type<Device>(), nb::make_tuple(self.name()));
           })
      .def("__repr__", &Device::name);
  nb::class_<MemorySpace>(module, "MemorySpace",
                          "A device's memory, or host memory pinned for one.")
      .def_prop_ro("device", [](const MemorySpace& self) { return self.device(); })
      .def("is_pinned", &MemorySpace::is_pinned, "Whether it is host memory pinned for `device`.")
      .def("is_host", &MemorySpace::is_host, "Whether the host can address it.")
      .def(nb::self == nb::self, kEquals)
      .def("__hash__", [](const MemorySpace& self) { return nb::hash(nb::cast(compose(self))); })
      .def("__repr__", [](const MemorySpace& self) { return compose(self); });
  module.def(
      "pinned", [](const SpaceLike& device) { return pinned(device.device()); }, "device"_a,
      "Host memory that `device` transfers asynchronously. It serves as an allocator.");
  bind_streams(module, stream);
  bind_core(module);
}

}  // namespace ovl::python
