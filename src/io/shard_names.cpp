#include "io/shard_names.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>

#include "io/safetensors.hpp"

namespace ovl::io {
namespace {

namespace fs = std::filesystem;

/// Such as "-00001-of-00003.safetensors" or "-00001-of-00003-12.safetensors".
bool is_numbering(const std::string& ending) {
  int length = 0;
  std::sscanf(ending.c_str(), "-%*5[0-9]-of-%*5[0-9]%n", &length);
  int suffix = 0;
  std::sscanf(ending.c_str() + length, "-%*[0-9]%n", &suffix);
  return length == std::ssize("-00001-of-00003") - 1 &&
         ending.substr(static_cast<std::size_t>(length) + static_cast<std::size_t>(suffix)) ==
             ".safetensors";
}

}  // namespace

void ShardNames::reserve(std::size_t count, fs::perms permissions) {
  paths_.reserve(count);
  for (std::size_t turn = 0; paths_.size() < count;) {
    std::array<char, 64> number{};
    std::snprintf(number.data(), number.size(), "-%05zu-of-%05zu", paths_.size() + 1, count);
    fs::path path =
        folder_ / detail::compose(stem_, number.data(), turn == 0 ? "" : detail::compose("-", turn),
                                  ".safetensors");
    if (create_if_absent(path, permissions)) {
      paths_.push_back(std::move(path));
    } else {
      remove_all();
      ++turn;
    }
  }
}

void ShardNames::remove_all() {
  for (const fs::path& path : paths_) {
    unlink(path.c_str());
  }
  paths_.clear();
}

std::set<fs::path> own_shards(const fs::path& path, const std::string& stem) {
  std::set<fs::path> shards;
  try {
    for (const auto& [tensor, shard] : read_weight_map(InputFile(path))) {
      if (shard.starts_with(stem) && is_numbering(shard.substr(stem.size()))) {
        shards.insert(path.parent_path() / shard);
      }
    }
  } catch (const Exception&) {
    return {};
  }
  return shards;
}

}  // namespace ovl::io
