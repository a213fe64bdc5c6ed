#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "openvino_like/allocator.hpp"
#include "openvino_like/plugin.h"
#include "runtime/memory/staging.hpp"
#include "runtime/process.hpp"

namespace ovl::detail {

inline constexpr std::string_view kHostName = "CPU";

/// An open device. Immortal.
struct DeviceImpl {
  DeviceImpl(const char* call, std::string device_name, const ovl_plugin& plugin,
             std::uint32_t number);

  bool has_streams() const { return table->create_stream != nullptr; }
  void require_usable(const char* call) const { require_live_process(call, name); }

  std::string name;
  std::string description;
  std::string instruction_set;
  const ovl_plugin* table;
  std::uint32_t index;
  void* handle = nullptr;

  // The CPU has none of these.
  Stream default_stream;
  Allocator memory;
  Allocator pinned_memory;
  mutable StagingPool staging;
};

}  // namespace ovl::detail
