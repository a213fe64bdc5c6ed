#include <algorithm>
#include <set>
#include <unordered_set>

#include "io/json.hpp"
#include "io/safetensors.hpp"
#include "io/sniff.hpp"

namespace ovl::io {
namespace {

using Kind = Json::Kind;

Json read_json(const InputFile& file, std::uint64_t offset, std::uint64_t bytes) {
  if (bytes > kMostJsonBytes) {
    refuse(ErrorCode::bad_file, "its JSON of ", bytes, " bytes is above the limit of ",
           kMostJsonBytes, ".");
  }
  if (bytes > file.size() - offset) {
    refuse(ErrorCode::bad_file, "the file is truncated: it ends inside its header of ", bytes,
           " bytes.");
  }
  return {file.read_some(offset, bytes), offset};
}

Json::Value field(const Json::Value& object, const char* key, Kind kind) {
  const std::optional<Json::Value> found = object.find(key);
  if (!found || found->kind() != kind) {
    refuse(ErrorCode::bad_file, "its JSON has no ",
           kind == Kind::array    ? "array"
           : kind == Kind::string ? "string"
                                  : "object",
           " called \"", key, "\".");
  }
  return *found;
}

/// Throws for more than kMaxRank.
Shape counts_in(const Json::Value& entry, const char* key) {
  Shape counts;
  field(entry, key, Kind::array).for_each_item([&](const Json::Value& item) {
    if (item.kind() != Kind::count) {
      refuse(ErrorCode::bad_file, "its \"", key,
             "\" must hold whole numbers that are not negative.");
    }
    counts.push_back(item.count());
  });
  return counts;
}

Metadata metadata_from(const Json::Value& object) {
  Metadata metadata;
  bool strings = object.kind() == Kind::null || object.kind() == Kind::object;
  object.for_each_member([&](std::string_view key, const Json::Value& value) {
    strings = strings && value.kind() == Kind::string;
    metadata[std::string(key)] = strings ? value.text() : "";
  });
  if (!strings) {
    refuse(ErrorCode::bad_file, "its metadata must map strings to strings.");
  }
  return metadata;
}

void describe(const Json::Value& entry, std::uint64_t bytes, TensorInfo& info) {
  info.shape = counts_in(entry, "shape");
  const std::string_view name = field(entry, "dtype", Kind::string).text();
  const auto* known = std::find_if(kSafetensorsTypes.begin(), kSafetensorsTypes.end(),
                                   [&](const auto& pair) { return pair.second == name; });
  if (known == kSafetensorsTypes.end()) {
    refuse(
        ErrorCode::unsupported, "dtype ", quoted_name(name),
        name.ends_with("FNUZ")
            ? " is an FNUZ float, whose bias is not that of f8e4m3 or f8e5m2. Save it as bfloat16."
            : " is not supported.");
  }
  info.type = known->first;
  if (info.byte_size() != bytes || (info.type.is_packed() && shape_size(info.shape) % 2 != 0)) {
    refuse(ErrorCode::bad_file, info.type, " ", info.shape, " does not fill the ", bytes,
           " bytes that its offsets span.");
  }
}

struct Placed {
  std::uint64_t begin;
  std::uint64_t end;
  std::string_view name;
  Json::Value entry;
};

/// In the order of their data.
std::vector<Placed> place_tensors(const Json::Value& header) {
  std::vector<Placed> placed;
  std::unordered_set<std::string_view> names;
  header.for_each_member([&](std::string_view name, const Json::Value& entry) {
    naming_the_tensor(name, [&] {
      if (!names.insert(name).second) {
        refuse(ErrorCode::bad_file, "the header has that name twice.");
      }
      if (name == kMetadataKey) {
        return;
      }
      const Shape range = counts_in(entry, "data_offsets");
      if (range.size() != 2 || range[0] > range[1]) {
        refuse(ErrorCode::bad_file, "its \"data_offsets\" must be a start and an end.");
      }
      placed.push_back({range[0], range[1], name, entry});
    });
  });
  std::ranges::sort(placed, {},
                    [](const Placed& next) { return std::tie(next.begin, next.end, next.name); });
  return placed;
}

/// The format allows no gap and no overlap, so that nothing can hide in a file.
void check_tiling(const std::vector<Placed>& sorted, std::uint64_t data_bytes) {
  std::uint64_t end = 0;
  for (const Placed& next : sorted) {
    naming_the_tensor(next.name, [&] {
      if (next.end > data_bytes) {
        refuse(ErrorCode::bad_file, "the file is truncated: its data ends at byte ", next.end,
               ", but there are ", data_bytes, ".");
      }
      if (next.begin != end) {
        refuse(ErrorCode::bad_file, "its data starts at byte ", next.begin,
               ", but that before it ends at ", end, ".");
      }
    });
    end = next.end;
  }
  if (end != data_bytes) {
    refuse(ErrorCode::bad_file, "it has ", data_bytes - end, " bytes after its last tensor.");
  }
}

}  // namespace

Contents open_safetensors(const std::shared_ptr<const InputFile>& file) {
  std::uint64_t header_bytes = 0;
  file->read(0, &header_bytes, sizeof header_bytes);
  const Json json = read_json(*file, sizeof header_bytes, header_bytes);
  if (json.root().kind() != Kind::object) {
    refuse(ErrorCode::bad_file, "its header is not a JSON object.");
  }
  const std::uint64_t data_offset = sizeof header_bytes + header_bytes;
  Contents contents;
  if (const auto metadata = json.root().find(kMetadataKey)) {
    contents.metadata = metadata_from(*metadata);
  }
  const std::vector<Placed> placed = place_tensors(json.root());
  check_tiling(placed, file->size() - data_offset);
  contents.tensors.reserve(placed.size());
  for (const Placed& next : placed) {
    contents.tensors.push_back({.info = {std::string(next.name), {}, {}},
                                .file = file,
                                .offset = data_offset + next.begin});
    StoredTensor& stored = contents.tensors.back();
    stored.describe_with([&] { describe(next.entry, next.end - next.begin, stored.info); });
  }
  return contents;
}

std::map<std::string, std::string> read_weight_map(const InputFile& index) {
  const Json json = read_json(index, 0, index.size());
  if (!json.root().find("weight_map")) {
    refuse(ErrorCode::bad_file,
           "it is JSON, but not a sharded model's index: it has no \"weight_map\".");
  }
  std::map<std::string, std::string> shards;
  field(json.root(), "weight_map", Kind::object)
      .for_each_member([&](std::string_view tensor, const Json::Value& shard) {
        const std::string_view name = shard.kind() == Kind::string ? shard.text() : "";
        const std::filesystem::path path = name;
        if (name.empty() || name.find('\0') != std::string::npos || path.is_absolute() ||
            std::find(path.begin(), path.end(), "..") != path.end()) {
          refuse(ErrorCode::bad_file, "the shard of ", quoted_name(tensor), ", ", quoted_name(name),
                 ", is not a name within the index's folder.");
        }
        shards[std::string(tensor)] = name;
      });
  return shards;
}

Contents open_shards(const InputFile& index, const std::filesystem::path& folder) {
  std::map<std::string, std::set<std::string>> names_by_shard;
  std::set<std::string> known;
  for (const auto& [name, shard] : read_weight_map(index)) {
    names_by_shard[shard].insert(name);
    known.insert(name);
  }
  Contents contents;
  for (auto& entry : names_by_shard) {
    const std::string& shard = entry.first;
    std::set<std::string>& missing = entry.second;
    // A shard that is absent or damaged is the problem of its own tensors only.
    StoredTensor absent;
    absent.describe_with([&] {
      within(
          [&] { return detail::compose("shard ", quoted_name(shard), ": "); },
          [&] {
            const auto file = std::make_shared<const InputFile>(folder / shard);
            if (format_of(*file) != FileFormat::safetensors) {
              refuse(ErrorCode::bad_file, "it is not a safetensors file.");
            }
            Contents part = open_safetensors(file);
            contents.metadata.merge(part.metadata);
            for (StoredTensor& stored : part.tensors) {
              // What the index leaves out is part of the model too, as Transformers has it.
              if (missing.erase(stored.info.name) != 0 || known.insert(stored.info.name).second) {
                contents.tensors.push_back(std::move(stored));
              }
            }
            if (!missing.empty()) {
              refuse(ErrorCode::bad_file, "it does not hold that tensor.");
            }
          });
    });
    for (const std::string& name : missing) {
      absent.info.name = name;
      contents.tensors.push_back(absent);
    }
  }
  return contents;
}

}  // namespace ovl::io
