#pragma once

#include "openvino_like/allocator.hpp"

namespace ovl::detail {

/// The allocator for a plugin's device or pinned memory.
Allocator make_plugin_allocator(const MemorySpace& space);

}  // namespace ovl::detail
