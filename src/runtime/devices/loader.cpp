#include "runtime/devices/loader.hpp"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <locale>
#include <memory>
#include <set>
#include <sstream>

#include "core/error.hpp"

namespace ovl::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "libopenvino_like_";
constexpr std::string_view kSuffix = "_plugin.so";

const fs::path& runtime_folder() {
  static const fs::path* const folder = [] {
    Dl_info info{};
    std::error_code error;
    const bool found = dladdr(reinterpret_cast<void*>(&runtime_folder), &info) != 0;
    return new fs::path(found ? fs::canonical(info.dli_fname, error).parent_path() : fs::path());
  }();
  return *folder;
}

// The loader may know the library by a relative path, which the host's first chdir would break.
[[gnu::constructor]] void remember_runtime_folder() { runtime_folder(); }

/// The loader maps segments without checking the file's length, and would die of SIGBUS.
bool is_truncated(const fs::path& library) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(library, error);
  std::ifstream file(library, std::ios::binary);
  ElfW(Ehdr) header{};
  if (error || !file.read(reinterpret_cast<char*>(&header), sizeof header) ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_phentsize != sizeof(ElfW(Phdr))) {
    return false;
  }
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (int index = 0; index < header.e_phnum; ++index) {
    ElfW(Phdr) segment{};
    if (!file.read(reinterpret_cast<char*>(&segment), sizeof segment) || segment.p_filesz > size ||
        segment.p_offset > size - segment.p_filesz) {
      return true;
    }
  }
  return false;
}

}  // namespace

Folders plugin_folders(const Folders& first) {
  Folders folders;
  const auto add = [&](const fs::path& folder) {
    // An empty entry would mean the working directory.
    if (!folder.empty() && std::find(folders.begin(), folders.end(), folder) == folders.end()) {
      folders.push_back(folder);
    }
  };
  std::for_each(first.begin(), first.end(), add);
  if (const char* variable = secure_getenv("OVL_PLUGIN_PATH")) {
    std::istringstream entries(variable);
    for (std::string entry; std::getline(entries, entry, ':');) {
      add(entry);
    }
  }
  add(runtime_folder());
  return folders;
}

std::optional<std::string> canonical_name(std::string_view name) {
  std::string upper;
  for (const char letter : name) {
    if (!std::isalnum(letter, std::locale::classic()) && letter != '_') {
      return std::nullopt;
    }
    upper += std::toupper(letter, std::locale::classic());
  }
  return upper.empty() ? std::nullopt : std::optional(upper);
}

std::string plugin_file_name(std::string_view name) {
  std::string lower(name);
  for (char& letter : lower) {
    letter = std::tolower(letter, std::locale::classic());
  }
  return compose(kPrefix, lower, kSuffix);
}

std::vector<std::string> plugin_names_in(const Folders& folders) {
  std::set<std::string> names;
  for (const fs::path& folder : folders) {
    // libstdc++'s directory_iterator ends the process if memory runs out.
    const auto close = [](DIR* open) { closedir(open); };
    const std::unique_ptr<DIR, decltype(close)> listing(opendir(folder.c_str()));
    if (!listing && errno == ENOMEM) {
      throw std::bad_alloc();
    }
    while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
      const std::string_view file = entry->d_name;
      if (file.starts_with(kPrefix) && file.substr(kPrefix.size()).ends_with(kSuffix)) {
        const std::size_t length = file.size() - kPrefix.size() - kSuffix.size();
        if (const auto name = canonical_name(file.substr(kPrefix.size(), length))) {
          names.insert(*name);
        }
      }
    }
  }
  return {names.begin(), names.end()};
}

const ovl_plugin& load_plugin(const fs::path& library) {
  if (is_truncated(library)) {
    fail(ErrorCode::plugin, library.c_str(), "the file is truncated.");
  }
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (handle == nullptr) {
    const std::string_view reason = dlerror();
    const std::string prefix = library.string() + ": ";
    fail(ErrorCode::plugin, library.c_str(),
         reason.substr(reason.starts_with(prefix) ? prefix.size() : 0));
  }
  const auto get_plugin =
      reinterpret_cast<decltype(&ovl_get_plugin)>(dlsym(handle, "ovl_get_plugin"));
  if (get_plugin == nullptr) {
    fail(ErrorCode::plugin, library.c_str(),
         "it does not export ovl_get_plugin, so it is no plugin.");
  }
  const ovl_plugin* table = get_plugin();
  if (table == nullptr) {
    fail(ErrorCode::plugin, library.c_str(), "ovl_get_plugin returned null.");
  }
  return *table;
}

}  // namespace ovl::detail
