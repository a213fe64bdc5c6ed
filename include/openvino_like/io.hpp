#pragma once

// Link openvino_like::io for these.

#include <filesystem>

#include "openvino_like/export.hpp"
#include "openvino_like/tensor.hpp"

namespace ovl {

/// Reads an npy file, whatever its name, into a new row-major tensor in native byte order.
OVL_API Tensor load(const std::filesystem::path& path, const Allocator& allocator = {},
                    const Stream& stream = {});

/// Writes an npy file, whose name must end in `.npy`. If the call fails or the process dies, a file
/// already at `path` is left whole.
OVL_API void save(const std::filesystem::path& path, const Tensor& tensor,
                  const Stream& stream = {});

}  // namespace ovl
