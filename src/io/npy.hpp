#pragma once

#include "io/stored_tensor.hpp"

namespace ovl::io {

/// Reads as many of the next `bytes` as there are.
using ReadNext = std::function<std::string(std::size_t bytes)>;

/// Fills in what the header says, for an array of `bytes` in all whose kNpyMagic has been read.
void describe_npy(const ReadNext& read_next, std::uint64_t bytes, StoredTensor& stored);

/// The file begins with kNpyMagic.
Contents open_npy(const std::shared_ptr<const InputFile>& file);

void write_npy(const std::filesystem::path& path, const Tensor& tensor, const Stream& stream);

}  // namespace ovl::io
