// The public calls that write.

#include <strings.h>

#include <set>

#include "io/npy.hpp"
#include "io/npz.hpp"
#include "io/safetensors.hpp"

namespace ovl {
namespace {

using namespace io;

bool has_extension(const std::string& name, std::string_view extension) {
  return name.size() >= extension.size() && strncasecmp(&name[name.size() - extension.size()],
                                                        extension.data(), extension.size()) == 0;
}

FileFormat chosen_by(const std::string& name) {
  for (const auto& [extension, format] :
       {std::pair<std::string_view, FileFormat>{".npy", FileFormat::npy},
        {".npz", FileFormat::npz},
        {".safetensors", FileFormat::safetensors},
        {kIndexExtension, FileFormat::sharded_safetensors}}) {
    if (has_extension(name, extension)) {
      return format;
    }
  }
  refuse(ErrorCode::unsupported, "the name must end in .npy, .npz, .safetensors or ",
         kIndexExtension, ", which chooses the format.");
}

void check_options(FileFormat format, const SaveOptions& options) {
  if (format == FileFormat::npy) {
    refuse(ErrorCode::unsupported,
           "an npy file holds one tensor with no name. Use save, or a name that ends in .npz.");
  }
  if (options.compress && format != FileFormat::npz) {
    refuse(ErrorCode::unsupported, "safetensors has no compression. Save it as npz.");
  }
  if (!options.metadata.empty() && format == FileFormat::npz) {
    refuse(ErrorCode::unsupported, "npz has no metadata. Save it as safetensors.");
  }
}

void write_archive(const std::filesystem::path& path, const std::vector<TensorInfo>& entries,
                   const Producer& produce, const SaveOptions& options, const Stream& stream) {
  const FileFormat format = chosen_by(path);
  check_options(format, options);
  std::set<std::string_view> names;
  for (const TensorInfo& entry : entries) {
    if (!entry.problem.empty() || !names.insert(entry.name).second) {
      refuse(ErrorCode::invalid_argument, "tensor ", quoted_name(entry.name), ": ",
             entry.problem.empty() ? "it is listed twice." : entry.problem);
    }
  }
  for (const std::string_view name : names) {
    if (format == FileFormat::npz && name.ends_with(".npy") &&
        names.contains(name.substr(0, name.size() - 4))) {
      refuse(ErrorCode::invalid_argument, "NumPy would read ", quoted_name(name),
             " as the tensor whose name lacks the .npy. Rename one, or use safetensors.");
    }
  }
  const Producer checked = [&](const TensorInfo& entry) {
    Tensor tensor = produce(entry);
    naming_the_tensor(entry.name, [&] {
      if (tensor.get_element_type() != entry.type || tensor.get_shape() != entry.shape) {
        refuse(ErrorCode::invalid_argument, "it is listed as ", entry.type, " ", entry.shape,
               ", but is ", tensor.get_element_type(), " ", tensor.get_shape(), ".");
      }
    });
    return tensor;
  };
  if (format == FileFormat::npz) {
    write_npz(path, entries, checked, options.compress, stream);
  } else if (format == FileFormat::safetensors) {
    write_safetensors(path, entries, checked, options.metadata, stream);
  } else {
    write_shards(path, entries, checked, options, stream);
  }
}

}  // namespace

FileFormat format_for(const std::filesystem::path& path) {
  return naming_the_file("format_for", path, [&] { return chosen_by(path); });
}

void save(const std::filesystem::path& path, const Tensor& tensor, const Stream& stream) {
  naming_the_file("save", path, [&] {
    if (!has_extension(path, ".npy")) {
      refuse(ErrorCode::unsupported,
             "the name must end in .npy. For npz and safetensors use save_archive.");
    }
    write_npy(path, tensor, stream);
  });
}

void save_archive(const std::filesystem::path& path, const TensorMap& tensors,
                  const SaveOptions& options, const Stream& stream) {
  naming_the_file("save_archive", path, [&] {
    std::vector<TensorInfo> entries;
    for (const auto& named : tensors) {
      naming_the_tensor(named.first, [&] {
        entries.push_back({named.first, named.second.get_element_type(), named.second.get_shape()});
      });
    }
    write_archive(
        path, entries, [&](const TensorInfo& entry) { return tensors.at(entry.name); }, options,
        stream);
  });
}

void save_archive_from(const std::filesystem::path& path, const std::vector<TensorInfo>& entries,
                       const std::function<Tensor(const TensorInfo&)>& produce,
                       const SaveOptions& options, const Stream& stream) {
  naming_the_file("save_archive_from", path,
                  [&] { write_archive(path, entries, produce, options, stream); });
}

}  // namespace ovl
