#pragma once

// The public calls, in a form that can be made to fail at any point and checked afterward.

#include <array>
#include <functional>
#include <openvino_like/io.hpp>
#include <openvino_like/openvino_like.hpp>
#include <string>
#include <vector>

#include "support/temporary_folder.hpp"

namespace ovl::test {

struct Trial {
  std::function<void()> act;
  /// All that the call may change, as text. After a failure it must be as before the call, or as
  /// after one that succeeds.
  std::function<std::string()> state;
};

struct Scenario {
  std::string name;
  std::function<Trial(const Device&)> prepare;
  /// libzip loses a few small blocks of its own if malloc fails.
  bool uses_libzip = false;

  friend std::ostream& operator<<(std::ostream& out, const Scenario& scenario) {
    return out << scenario.name;
  }
};

std::vector<Scenario> all_scenarios();

struct FileKind {
  const char* label;
  const char* name;
  bool compress = false;

  friend std::ostream& operator<<(std::ostream& out, const FileKind& kind) {
    return out << kind.label;
  }
};

inline constexpr std::array<FileKind, 5> kFileKinds{{{"npy", "m.npy"},
                                                     {"npz", "m.npz"},
                                                     {"compressed", "m.npz", true},
                                                     {"safetensors", "m.safetensors"},
                                                     {"sharded", "m.safetensors.index.json"}}};

/// A file in a folder of its own, whose elements all hold its version. That starts as 1.
class SavedFile {
 public:
  SavedFile(const FileKind& kind, std::size_t length, const Device& device);

  std::filesystem::path path() const { return folder_ / kind_.name; }
  void save(int version) const;
  /// 0 if it is not whole.
  int version() const;
  std::vector<std::string> names_in_folder() const;

 private:
  TemporaryFolder folder_;
  FileKind kind_;
  std::size_t length_;
  Device device_;
};

}  // namespace ovl::test
