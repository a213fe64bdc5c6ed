#include <unistd.h>

#include <algorithm>
#include <set>

#include "io/json.hpp"
#include "io/safetensors.hpp"
#include "io/shard_names.hpp"

namespace ovl::io {
namespace {

namespace fs = std::filesystem;

std::string_view dtype_of(const TensorInfo& entry) {
  const element::Type type = entry.type;
  if (entry.name == kMetadataKey) {
    refuse(ErrorCode::invalid_argument, "safetensors keeps that name for its metadata.");
  }
  for (const auto& [named, name] : kSafetensorsTypes) {
    if (named == type && type.is_packed() && shape_size(entry.shape) % 2 != 0) {
      refuse(ErrorCode::unsupported, "safetensors needs an even number of ", type,
             " values, but the shape is ", entry.shape,
             ". Save astype(element::f8e4m3), which keeps every value.");
    }
    if (named == type) {
      return name;
    }
  }
  refuse(ErrorCode::unsupported, "safetensors has no name for ", type, ". ",
         type.is_complex()  ? "Save it as npz."
         : type.is_signed() ? "Save astype(element::i8), which keeps every value."
                            : "Save astype(element::u8), which keeps every value.");
}

/// The members of an object of strings, each after `indent`.
std::string members_of(const Metadata& strings, const char* indent, const char* colon) {
  std::string text;
  for (const auto& [key, value] : strings) {
    text.append(text.empty() ? "" : ",").append(indent).append(json_string(key));
    text.append(colon).append(json_string(value));
  }
  return text;
}

/// One file, checked and laid out.
class Layout {
 public:
  Layout(std::span<const TensorInfo> entries, const Metadata& metadata)
      : entries_(entries.begin(), entries.end()) {
    // The format allows no padding between tensors, so the widest go first to keep all aligned.
    std::stable_sort(entries_.begin(), entries_.end(),
                     [](const TensorInfo& left, const TensorInfo& right) {
                       return left.type.size() > right.type.size();
                     });
    if (!metadata.empty()) {
      header_ = json_string(kMetadataKey) + ":{" + members_of(metadata, "", ":") + "}";
    }
    for (const TensorInfo& entry : entries_) {
      naming_the_tensor(entry.name, [&] { add(entry); });
    }
    header_.insert(header_.begin(), '{');
    header_.push_back('}');
    header_.append(-(header_.size() + sizeof(std::uint64_t)) % kDefaultAlignment, ' ');
    if (header_.size() > kMostJsonBytes) {
      refuse(ErrorCode::overflow, "the header of ", header_.size(),
             " bytes is above the format's limit of ", kMostJsonBytes, ".");
    }
  }

  void write(const fs::path& path, const Producer& produce, const Stream& stream) const {
    const std::uint64_t header_bytes = header_.size();
    ReplacingFile file(path, sizeof header_bytes + header_bytes + data_bytes_);
    file.write(&header_bytes, sizeof header_bytes);
    file.write(header_.data(), header_.size());
    for (const TensorInfo& entry : entries_) {
      write_elements(produce(entry), stream,
                     [&](const void* data, std::size_t bytes) { file.write(data, bytes); });
    }
    file.commit();
  }

 private:
  void add(const TensorInfo& entry) {
    const std::uint64_t begin = std::exchange(data_bytes_, data_bytes_ + entry.byte_size());
    header_.append(header_.empty() ? "" : ",").append(json_string(entry.name));
    header_.append(R"(:{"dtype":")").append(dtype_of(entry)).append(R"(","shape":[)");
    for (const std::size_t length : entry.shape) {
      header_.append(header_.back() == '[' ? "" : ",").append(std::to_string(length));
    }
    header_.append(R"(],"data_offsets":[)").append(std::to_string(begin));
    header_.append(",").append(std::to_string(data_bytes_)).append("]}");
  }

  std::vector<TensorInfo> entries_;
  std::string header_;
  std::uint64_t data_bytes_ = 0;
};

}  // namespace

void write_safetensors(const fs::path& path, std::span<const TensorInfo> entries,
                       const Producer& produce, const Metadata& metadata, const Stream& stream) {
  Layout(entries, metadata).write(path, produce, stream);
}

void write_shards(const fs::path& path, std::span<const TensorInfo> entries,
                  const Producer& produce, const SaveOptions& options, const Stream& stream) {
  std::vector<std::span<const TensorInfo>> parts;
  std::uint64_t total = 0;
  std::uint64_t in_part = 0;
  for (const TensorInfo& entry : entries) {
    const std::uint64_t bytes = entry.byte_size();
    if (parts.empty() || in_part + bytes > options.shard_bytes) {
      parts.emplace_back(&entry, 0);
      in_part = 0;
    }
    parts.back() = {parts.back().data(), &entry + 1};
    in_part += bytes;
    total += bytes;
  }

  const fs::path folder = path.parent_path();
  const std::string file_name = path.filename();
  const std::string stem = file_name.substr(0, file_name.size() - kIndexExtension.size());
  std::vector<Layout> layouts;
  layouts.reserve(parts.size());
  for (const std::span<const TensorInfo> part : parts) {
    layouts.emplace_back(part, options.metadata);
  }
  // An index names the files beside it. Written through a link, it would break the model at the
  // other end.
  ReplacingFile file(path, 0, Links::replace);
  std::set<fs::path> replaced = own_shards(path, stem);
  ShardNames names(folder, stem);
  names.reserve(parts.size(), file.replaced_permissions());
  Metadata shard_of;
  for (std::size_t shard = 0; shard < parts.size(); ++shard) {
    layouts[shard].write(names[shard], produce, stream);
    replaced.erase(names[shard]);
    for (const TensorInfo& entry : parts[shard]) {
      shard_of[entry.name] = names[shard].filename();
    }
  }
  const std::string text = detail::compose("{\n  \"metadata\": {\n    \"total_size\": ", total,
                                           "\n  },\n  \"weight_map\": {",
                                           members_of(shard_of, "\n    ", ": "), "\n  }\n}\n");
  file.write(text.data(), text.size());
  // The save has succeeded with this, so nothing after it may throw.
  file.commit();
  names.keep();
  for (const fs::path& shard : replaced) {
    unlink(shard.c_str());
  }
}

}  // namespace ovl::io
