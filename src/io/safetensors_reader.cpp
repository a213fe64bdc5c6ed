#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "io/safetensors.hpp"
#include "io/sniff.hpp"

namespace ovl::io {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMostNesting = 32;

void check_nesting(std::string_view text) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (in_string || letter == '"') {
      in_string ^= letter == '"';
      at += letter == '\\' ? 1 : 0;
    } else if (letter == '}' || letter == ']') {
      depth -= depth > 0 ? 1 : 0;
    } else if ((letter == '{' || letter == '[') && ++depth > kMostNesting) {
      refuse(ErrorCode::bad_file, "its JSON nests deeper than the limit of ", kMostNesting, ".");
    }
  }
}

Json read_json(const InputFile& file, std::uint64_t offset, std::uint64_t bytes) {
  if (bytes > kMostJsonBytes) {
    refuse(ErrorCode::bad_file, "its JSON of ", bytes, " bytes is above the limit of ",
           kMostJsonBytes, ".");
  }
  if (bytes > file.size() - offset) {
    refuse(ErrorCode::bad_file, "the file is truncated: it ends inside its header of ", bytes,
           " bytes.");
  }
  const std::string text = file.read_some(offset, bytes);
  check_nesting(text);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    refuse(ErrorCode::bad_file, "its JSON is ", error.byte > text.size() ? "truncated" : "damaged",
           " at byte ", offset + error.byte - 1, ".");
  } catch (const Json::out_of_range&) {
    refuse(ErrorCode::bad_file, "its JSON holds a number that is too large.");
  }
}

const Json& field(const Json& object, const char* key, Json::value_t type) {
  const auto found = object.find(key);
  if (found == object.end() || found->type() != type) {
    refuse(ErrorCode::bad_file, "its JSON has no ", Json(type).type_name(), " called \"", key,
           "\".");
  }
  return *found;
}

std::vector<std::uint64_t> counts_in(const Json& entry, const char* key) {
  const Json& list = field(entry, key, Json::value_t::array);
  if (!std::all_of(list.begin(), list.end(),
                   [](const Json& value) { return value.is_number_unsigned(); })) {
    refuse(ErrorCode::bad_file, "its \"", key, "\" must hold whole numbers that are not negative.");
  }
  return list;
}

Metadata metadata_from(const Json& object) {
  if (!object.is_null() &&
      (!object.is_object() || !std::all_of(object.begin(), object.end(),
                                           [](const Json& value) { return value.is_string(); }))) {
    refuse(ErrorCode::bad_file, "its metadata must map strings to strings.");
  }
  return object.is_null() ? Metadata() : object.get<Metadata>();
}

void describe(const Json& entry, std::uint64_t bytes, TensorInfo& info) {
  const std::vector<std::uint64_t> lengths = counts_in(entry, "shape");
  info.shape = Shape(lengths.begin(), lengths.end());
  const auto& name = field(entry, "dtype", Json::value_t::string).get_ref<const std::string&>();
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
  StoredTensor stored;
};

/// The format allows no gap and no overlap, so that nothing can hide in a file.
void check_tiling(const std::vector<Placed>& sorted, std::uint64_t data_bytes) {
  std::uint64_t end = 0;
  for (const Placed& next : sorted) {
    naming_the_tensor(next.stored.info.name, [&] {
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
  const Json header = read_json(*file, sizeof header_bytes, header_bytes);
  if (!header.is_object()) {
    refuse(ErrorCode::bad_file, "its header is not a JSON object.");
  }
  const std::uint64_t data_offset = sizeof header_bytes + header_bytes;
  Contents contents;
  std::vector<Placed> placed;
  for (const auto& item : header.items()) {
    if (item.key() == kMetadataKey) {
      contents.metadata = metadata_from(item.value());
      continue;
    }
    naming_the_tensor(item.key(), [&] {
      const std::vector<std::uint64_t> range = counts_in(item.value(), "data_offsets");
      if (range.size() != 2 || range[0] > range[1]) {
        refuse(ErrorCode::bad_file, "its \"data_offsets\" must be a start and an end.");
      }
      StoredTensor stored{
          .info = {item.key(), {}, {}}, .file = file, .offset = data_offset + range[0]};
      stored.describe_with([&] { describe(item.value(), range[1] - range[0], stored.info); });
      placed.push_back({range[0], range[1], std::move(stored)});
    });
  }
  std::stable_sort(placed.begin(), placed.end(), [](const Placed& left, const Placed& right) {
    return std::pair(left.begin, left.end) < std::pair(right.begin, right.end);
  });
  check_tiling(placed, file->size() - data_offset);
  for (Placed& next : placed) {
    contents.tensors.push_back(std::move(next.stored));
  }
  return contents;
}

std::map<std::string, std::string> read_weight_map(const InputFile& index) {
  const Json json = read_json(index, 0, index.size());
  if (!json.contains("weight_map")) {
    refuse(ErrorCode::bad_file,
           "it is JSON, but not a sharded model's index: it has no \"weight_map\".");
  }
  std::map<std::string, std::string> shards;
  for (const auto& item : field(json, "weight_map", Json::value_t::object).items()) {
    const std::string name = item.value().is_string() ? item.value().get<std::string>() : "";
    const std::filesystem::path path = name;
    if (name.empty() || name.find('\0') != std::string::npos || path.is_absolute() ||
        std::find(path.begin(), path.end(), "..") != path.end()) {
      refuse(ErrorCode::bad_file, "the shard of ", quoted_name(item.key()), ", ", quoted_name(name),
             ", is not a name within the index's folder.");
    }
    shards.emplace(item.key(), name);
  }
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
