#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>

#include "openvino_like/export.hpp"

namespace ovl {

namespace detail {
struct Access;
struct DeviceImpl;
}  // namespace detail

class Stream;

/// Of a device's own allocator. Both are 0 if its plugin keeps no count.
struct MemoryUsage {
  std::size_t live_bytes = 0;
  std::size_t reserved_bytes = 0;
};

/// A handle to a device, from Core::get_device. It stays valid as long as the process.
class OVL_API Device {
 public:
  /// The CPU.
  Device() noexcept = default;

  /// "CPU", or a plugin's name and an index, such as "CUDA:0".
  std::string name() const;
  std::string description() const;
  /// What the device's kernels run on, such as "AVX2". "portable" for a CPU with no plugin.
  std::string instruction_set() const;

  /// The stream of calls that name none.
  Stream default_stream() const;

  MemoryUsage memory_usage() const;
  /// Waits for the default stream, and gives idle memory back until at most `keep_bytes` stay
  /// reserved.
  MemoryUsage trim(std::size_t keep_bytes = 0) const;

  bool is_host() const noexcept { return impl_ == nullptr; }
  bool operator==(const Device& other) const noexcept = default;

 private:
  friend struct detail::Access;

  const detail::DeviceImpl* impl_ = nullptr;
};

/// Where a tensor's elements live: in a device's memory, or in host memory pinned for a device.
class MemorySpace {
 public:
  /// Ordinary host memory.
  MemorySpace() noexcept = default;
  MemorySpace(const Device& device) noexcept : device_(device) {}

  /// The device that holds the memory, or that it is pinned for.
  const Device& device() const noexcept { return device_; }
  bool is_pinned() const noexcept { return pinned_; }
  /// Whether the host can address it.
  bool is_host() const noexcept { return pinned_ || device_.is_host(); }

  bool operator==(const MemorySpace& other) const noexcept = default;

 private:
  friend MemorySpace pinned(const Device& device) noexcept;

  Device device_;
  bool pinned_ = false;
};

/// Host memory that `device` transfers to and from asynchronously. For the CPU, ordinary memory.
inline MemorySpace pinned(const Device& device) noexcept {
  MemorySpace space(device);
  space.pinned_ = !device.is_host();
  return space;
}

OVL_API std::ostream& operator<<(std::ostream& out, const Device& device);
OVL_API std::ostream& operator<<(std::ostream& out, const MemorySpace& space);

}  // namespace ovl
