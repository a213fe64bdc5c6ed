#include <limits>
#include <ostream>

#include "runtime/access.hpp"
#include "runtime/devices/plugin_call.hpp"
#include "runtime/devices/registry.hpp"
#include "runtime/memory/plugin_allocator.hpp"
#include "runtime/streams/stream_impl.hpp"

namespace ovl {

using namespace detail;

namespace {

const DeviceImpl* impl_or_host(const Device& device) {
  return device.is_host() ? host_device() : Access::impl(device);
}

MemoryUsage trim_plugin(const char* call, const DeviceImpl* device, std::size_t keep_bytes) {
  ovl_memory_report report{};
  if (device != nullptr && device->table->trim != nullptr) {
    device->require_usable(call);
    call_plugin(call, device->name, device->table->trim, device->handle, keep_bytes, &report);
  }
  return {report.live_bytes, report.reserved_bytes};
}

}  // namespace

DeviceImpl::DeviceImpl(const char* call, std::string device_name, const ovl_plugin& plugin,
                       std::uint32_t number)
    : name(std::move(device_name)), table(&plugin), index(number) {
  ovl_device_info info{};
  info.size = sizeof info;
  call_plugin(call, "opening " + name, plugin.open_device, index, &handle, &info);
  description = bounded_text(info.description, sizeof info.description);
  instruction_set = bounded_text(info.instruction_set, sizeof info.instruction_set);
  if (name != kHostName) {
    const Device device = Access::handle(this);
    default_stream =
        make_stream(std::make_shared<Queue>(call, *this, Queue::Role::default_stream), {});
    memory = make_plugin_allocator(device);
    pinned_memory = make_plugin_allocator(pinned(device));
  }
}

std::string Device::name() const { return is_host() ? std::string(kHostName) : impl_->name; }

std::string Device::description() const {
  const DeviceImpl* device = impl_or_host(*this);
  return device != nullptr ? device->description : "the portable executor, on one thread";
}

std::string Device::instruction_set() const {
  const DeviceImpl* device = impl_or_host(*this);
  return device != nullptr ? device->instruction_set : "portable";
}

Stream Device::default_stream() const { return is_host() ? Stream() : impl_->default_stream; }

MemoryUsage Device::memory_usage() const {
  return trim_plugin("Device::memory_usage", impl_, std::numeric_limits<std::size_t>::max());
}

MemoryUsage Device::trim(std::size_t keep_bytes) const {
  if (is_host()) {
    return {};
  }
  default_stream().synchronize();
  impl_->staging.trim(*impl_);
  return trim_plugin("Device::trim", impl_, keep_bytes);
}

std::ostream& operator<<(std::ostream& out, const Device& device) { return out << device.name(); }

std::ostream& operator<<(std::ostream& out, const MemorySpace& space) {
  return out << (space.is_pinned() ? "the CPU, pinned for " : "") << space.device();
}

}  // namespace ovl
