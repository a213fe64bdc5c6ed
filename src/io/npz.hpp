#pragma once

#include "io/stored_tensor.hpp"
#include "io/write_elements.hpp"

namespace ovl::io {

Contents open_npz(const std::shared_ptr<const InputFile>& file);

void write_npz(const std::filesystem::path& path, std::span<const TensorInfo> entries,
               const Producer& produce, bool compress, const Stream& stream);

}  // namespace ovl::io
