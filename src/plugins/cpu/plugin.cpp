// The plugin's table. No exception crosses it.

#include "openvino_like/plugin.h"

#include <cstdio>
#include <exception>
#include <new>

#include "plugins/cpu/cpu_device.hpp"

namespace ovl::cpu {
namespace {

ovl_status report(ovl_status status, ovl_message* message, const char* text) {
  std::snprintf(message->text, message->capacity, "%s", text);
  return status;
}

template <class Body>
ovl_status guarded(ovl_message* message, const Body& body) noexcept {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return report(OVL_OUT_OF_MEMORY, message, "out of memory.");
  } catch (const std::exception& error) {
    return report(OVL_FAILED, message, error.what());
  }
}

ovl_status count_devices(std::uint32_t* count, ovl_message* message) {
  // With no instruction set to use there is no device, and the message says why.
  *count = 0;
  guarded(message, [&] {
    choose_instruction_set();
    *count = 1;
    return OVL_OK;
  });
  return OVL_OK;
}

ovl_status open_device(std::uint32_t /*index*/, void** device, ovl_device_info* info,
                       ovl_message* message) {
  return guarded(message, [&] {
    const InstructionSet isa = choose_instruction_set();
    std::snprintf(info->description, sizeof info->description, "SIMD kernels on threads");
    name_of(isa).copy(info->instruction_set, sizeof info->instruction_set - 1);
    *device = new CpuDevice(isa);
    return OVL_OK;
  });
}

ovl_status submit(void* device, const ovl_context* context, const ovl_op* const* ops,
                  std::size_t count, ovl_message* message) {
  for (std::size_t index = 0; index < count; ++index) {
    if (!numeric::is_known(*ops[index])) {
      return report(OVL_UNSUPPORTED, message, "the operation is newer than this plugin.");
    }
  }
  return guarded(message, [&] {
    static_cast<const CpuDevice*>(device)->run_batch({ops, count}, *context);
    return OVL_OK;
  });
}

ovl_status prepare_copy(void* device, const ovl_copy_op* copy, ovl_prepared_copy** prepared,
                        ovl_message* message) {
  return guarded(message, [&] {
    return numeric::is_known(*copy) &&
                   static_cast<const CpuDevice*>(device)->prepare(*copy, *prepared)
               ? OVL_OK
               : OVL_UNSUPPORTED;
  });
}

constexpr ovl_plugin make_table() {
  ovl_plugin table{};
  table.size = sizeof table;
  table.abi_major = OVL_ABI_MAJOR;
  table.abi_minor = OVL_ABI_MINOR;
  table.name = "CPU";
  table.count_devices = count_devices;
  table.open_device = open_device;
  table.submit = submit;
  table.prepare_copy = prepare_copy;
  return table;
}

constexpr ovl_plugin kTable = make_table();

}  // namespace
}  // namespace ovl::cpu

const ovl_plugin* ovl_get_plugin() { return &ovl::cpu::kTable; }
