#pragma once

// Files as the formats need them.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>

#include "io/errors.hpp"

namespace ovl::io {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(-1); }

  int get() const { return number_; }
  /// False if closing the old one failed.
  bool reset(int number);

 private:
  int number_;
};

/// A regular file. Several threads may read it at once.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  std::uint64_t size() const { return size_; }
  /// Reads exactly `bytes`, or throws.
  void read(std::uint64_t offset, void* buffer, std::size_t bytes) const;
  /// Reads as many of `bytes` as the file has.
  std::string read_some(std::uint64_t offset, std::size_t bytes) const;
  /// The whole file, read-only. Callers share one mapping, which may outlive this object.
  std::shared_ptr<const std::byte> map() const;

 private:
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
  mutable std::mutex mutex_;
  mutable std::weak_ptr<const std::byte> mapping_;
};

/// Makes an empty file, within the process's umask. False if the name is taken.
bool create_if_absent(const std::filesystem::path& path, std::filesystem::perms permissions);

enum class Links { follow, replace };

/// Writes beside `path` under another name, and takes its place only in `commit`. A
/// replaced file keeps its permissions.
class ReplacingFile {
 public:
  /// `expected_bytes` lets the file system lay the file out in one piece.
  ReplacingFile(const std::filesystem::path& path, std::uint64_t expected_bytes,
                Links links = Links::follow);
  ReplacingFile(const ReplacingFile&) = delete;
  ReplacingFile& operator=(const ReplacingFile&) = delete;
  ~ReplacingFile();

  std::uint64_t size() const { return written_ + pending_.size(); }
  /// At the end.
  void write(const void* data, std::size_t bytes);
  /// Within what has been written.
  void overwrite(std::uint64_t offset, const void* data, std::size_t bytes);
  /// A file that replaces another is flushed first.
  void commit();
  /// Those of a new file, if it replaces none.
  std::filesystem::perms replaced_permissions() const;

 private:
  void write_pending();
  void write_at(std::uint64_t offset, const void* data, std::size_t bytes);

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  std::filesystem::file_status replaced_;
  Descriptor descriptor_;
  std::uint64_t written_ = 0;
  std::string pending_;
};

}  // namespace ovl::io
