#include "openvino_like/log.hpp"
#include "python/bindings.hpp"

NB_MODULE(_native, module) {
  using namespace ovl;
  using namespace ovl::python;

  // Another library may keep a tensor past the interpreter's end.
  nb::set_leak_warnings(false);
  module.attr("version") = OVL_VERSION;
  bind_errors();
  bind_element_types(module);
  bind_devices(module);
  bind_allocators(module);
  nb::class_<Tensor> tensor = bind_tensor(module);
  bind_views(tensor);
  bind_values(module, tensor);
  bind_buffers(tensor);
  bind_dlpack(module, tensor);
  bind_operations(module);
  bind_tensor_list(module);
  bind_files(module);

  nb::enum_<LogLevel>(module, "LogLevel")
      .value("debug", LogLevel::debug)
      .value("info", LogLevel::info)
      .value("warning", LogLevel::warning)
      .value("error", LogLevel::error)
      .value("off", LogLevel::off);
  module.def("set_log_level", set_log_level, "level"_a, "Sets what the SDK writes to stderr.");
}
