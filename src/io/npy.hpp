#pragma once

#include <filesystem>

#include "io/file.hpp"
#include "openvino_like/tensor.hpp"

namespace ovl::io {

/// The file begins with kNpyMagic.
Tensor read_npy(const InputFile& file, const Allocator& allocator, const Stream& stream);

void write_npy(const std::filesystem::path& path, const Tensor& tensor, const Stream& stream);

}  // namespace ovl::io
