#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace ovl::io {

/// Holds the names of a new model's shards with empty files, and removes them unless it is kept.
/// They are Hugging Face's names, or have a suffix if one is taken, as by the model that is being
/// replaced.
class ShardNames {
 public:
  ShardNames(std::filesystem::path folder, std::string stem)
      : folder_(std::move(folder)), stem_(std::move(stem)) {}
  ShardNames(const ShardNames&) = delete;
  ShardNames& operator=(const ShardNames&) = delete;
  ~ShardNames() { remove_all(); }

  void reserve(std::size_t count, std::filesystem::perms permissions);
  const std::filesystem::path& operator[](std::size_t shard) const { return paths_[shard]; }
  void keep() { paths_.clear(); }

 private:
  void remove_all();

  std::filesystem::path folder_;
  std::string stem_;
  std::vector<std::filesystem::path> paths_;
};

/// Those shards of the model at `path` that have such names. None if it cannot be read.
std::set<std::filesystem::path> own_shards(const std::filesystem::path& path,
                                           const std::string& stem);

}  // namespace ovl::io
