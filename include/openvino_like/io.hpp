#pragma once

// npy, npz and safetensors files. Link openvino_like::io for these.
//
// Reading goes by a file's content, and writing by its extension. If a save fails or the process
// dies, what was at the path is left whole.

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "openvino_like/export.hpp"
#include "openvino_like/tensor.hpp"

namespace ovl {

/// Reads an npy file into a new row-major tensor in native byte order.
OVL_API Tensor load(const std::filesystem::path& path, const Allocator& allocator = {},
                    const Stream& stream = {});

/// Maps an npy file, as Archive::map does.
OVL_API Tensor load_mapped(const std::filesystem::path& path);

/// Writes an npy file, whose name must end in `.npy`.
OVL_API void save(const std::filesystem::path& path, const Tensor& tensor,
                  const Stream& stream = {});

using TensorMap = std::map<std::string, Tensor>;
using Metadata = std::map<std::string, std::string>;

enum class FileFormat { npy, npz, safetensors, sharded_safetensors };

struct TensorInfo {
  std::string name;
  element::Type type;
  Shape shape;
  /// Why it cannot be loaded, or empty. The type may then be undefined.
  std::string problem{};

  /// Throws if it overflows.
  std::size_t byte_size() const { return (shape_size(shape) * type.storage_bits() + 7) / 8; }
};

/// An open file of named tensors, of which only the headers have been read. Copies share the file,
/// and all members are thread-safe.
class OVL_API Archive {
 public:
  /// Opens an npz or safetensors file, a sharded model's index.json, or an npy file, whose one
  /// tensor has the empty name.
  explicit Archive(const std::filesystem::path& path);

  // A move is a copy, so no archive is ever null.
  Archive(const Archive&) = default;
  Archive& operator=(const Archive&) = default;

  FileFormat format() const;
  /// In the file's order.
  std::vector<TensorInfo> list() const;
  bool contains(std::string_view name) const;
  TensorInfo info(std::string_view name) const;
  Metadata metadata() const;

  /// Copies into a new row-major tensor. The allocator is called on this thread only.
  Tensor load(std::string_view name, const Allocator& allocator = {},
              const Stream& stream = {}) const;
  /// Throws before it reads anything if one of them has a problem.
  TensorMap load_all(const Allocator& allocator = {}, const Stream& stream = {}) const;

  /// A read-only view of the file itself, which must not be changed in place or cut short while the
  /// tensor lives. Data that is misaligned, byte-swapped or boolean is copied instead. Not for npz.
  Tensor map(std::string_view name) const;

 private:
  struct Impl;

  std::shared_ptr<const Impl> impl_;
};

/// `Archive(path).load_all(allocator, stream)`.
OVL_API TensorMap load_archive(const std::filesystem::path& path, const Allocator& allocator = {},
                               const Stream& stream = {});

struct SaveOptions {
  /// For npz.
  bool compress = false;
  /// For safetensors.
  Metadata metadata{};
  /// For a sharded model. A larger tensor gets a shard of its own.
  std::size_t shard_bytes = 5'000'000'000;
};

/// The format that a name's extension chooses: `.npy`, `.npz`, `.safetensors` or
/// `.safetensors.index.json`. Throws for any other.
OVL_API FileFormat format_for(const std::filesystem::path& path);

/// Writes an npz or safetensors file, or a sharded model. A type or an option that the format lacks
/// is refused.
OVL_API void save_archive(const std::filesystem::path& path, const TensorMap& tensors,
                          const SaveOptions& options = {}, const Stream& stream = {});

/// The same for more tensors than fit in memory. It calls `produce` once for each entry, on this
/// thread and in an order of its own, and lets go of each tensor when that is written.
OVL_API void save_archive_from(const std::filesystem::path& path,
                               const std::vector<TensorInfo>& entries,
                               const std::function<Tensor(const TensorInfo&)>& produce,
                               const SaveOptions& options = {}, const Stream& stream = {});

}  // namespace ovl
