#pragma once

#include <iosfwd>
#include <string>

#include "openvino_like/export.hpp"

namespace ovl {

namespace detail {
struct Access;
struct DeviceImpl;
}  // namespace detail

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

  bool is_host() const noexcept { return impl_ == nullptr; }
  bool operator==(const Device& other) const noexcept = default;

 private:
  friend struct detail::Access;

  const detail::DeviceImpl* impl_ = nullptr;
};

OVL_API std::ostream& operator<<(std::ostream& out, const Device& device);

}  // namespace ovl
