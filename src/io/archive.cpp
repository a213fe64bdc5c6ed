// The public calls that read.

#include <map>

#include "io/npy.hpp"
#include "io/npz.hpp"
#include "io/safetensors.hpp"
#include "io/sniff.hpp"

namespace ovl {
namespace {

using namespace io;

/// Runs `body` on the one tensor of an npy file.
template <class Body>
Tensor with_npy(const char* call, const std::filesystem::path& path, const Body& body) {
  return naming_the_file(call, path, [&] {
    const auto file = std::make_shared<const InputFile>(path);
    if (format_of(*file) != FileFormat::npy) {
      refuse(
          ErrorCode::bad_file,
          "it is not an npy file, but an archive of named tensors. Use load_archive or Archive.");
    }
    return body(open_npy(file).tensors.front());
  });
}

}  // namespace

struct Archive::Impl {
  explicit Impl(const std::filesystem::path& given) : path(given) {
    const auto file = std::make_shared<const InputFile>(path);
    format = format_of(*file);
    contents = format == FileFormat::npy           ? open_npy(file)
               : format == FileFormat::npz         ? open_npz(file)
               : format == FileFormat::safetensors ? open_safetensors(file)
                                                   : open_shards(*file, path.parent_path());
    for (const StoredTensor& stored : contents.tensors) {
      by_name.emplace(stored.info.name, &stored);
    }
  }

  template <class Body>
  auto with(const char* call, std::string_view name, const Body& body) const {
    return naming_the_file(call, path, [&] {
      const auto found = by_name.find(name);
      if (found == by_name.end()) {
        refuse(ErrorCode::out_of_range, "none of its ", by_name.size(), " tensors is called ",
               quoted_name(name), ".");
      }
      return body(*found->second);
    });
  }

  std::filesystem::path path;
  FileFormat format;
  Contents contents;
  std::map<std::string_view, const StoredTensor*> by_name;
};

Archive::Archive(const std::filesystem::path& path)
    : impl_(naming_the_file("Archive", path, [&] { return std::make_shared<const Impl>(path); })) {}

FileFormat Archive::format() const { return impl_->format; }

std::vector<TensorInfo> Archive::list() const {
  std::vector<TensorInfo> entries;
  for (const StoredTensor& stored : impl_->contents.tensors) {
    entries.push_back(stored.info);
  }
  return entries;
}

bool Archive::contains(std::string_view name) const { return impl_->by_name.contains(name); }

TensorInfo Archive::info(std::string_view name) const {
  return impl_->with("Archive::info", name, [](const StoredTensor& stored) { return stored.info; });
}

Metadata Archive::metadata() const { return impl_->contents.metadata; }

Tensor Archive::load(std::string_view name, const Allocator& allocator,
                     const Stream& stream) const {
  return impl_->with("Archive::load", name, [&](const StoredTensor& stored) {
    return read_tensors({&stored, 1}, allocator, stream).front();
  });
}

TensorMap Archive::load_all(const Allocator& allocator, const Stream& stream) const {
  const std::vector<StoredTensor>& stored = impl_->contents.tensors;
  const std::vector<Tensor> tensors = naming_the_file(
      "Archive::load_all", impl_->path, [&] { return read_tensors(stored, allocator, stream); });
  TensorMap result;
  for (std::size_t index = 0; index < stored.size(); ++index) {
    result.emplace(stored[index].info.name, tensors[index]);
  }
  return result;
}

Tensor Archive::map(std::string_view name) const {
  return impl_->with("Archive::map", name, map_tensor);
}

TensorMap load_archive(const std::filesystem::path& path, const Allocator& allocator,
                       const Stream& stream) {
  return Archive(path).load_all(allocator, stream);
}

Tensor load(const std::filesystem::path& path, const Allocator& allocator, const Stream& stream) {
  return with_npy("load", path, [&](const StoredTensor& stored) {
    return read_tensors({&stored, 1}, allocator, stream).front();
  });
}

Tensor load_mapped(const std::filesystem::path& path) {
  return with_npy("load_mapped", path, map_tensor);
}

}  // namespace ovl
