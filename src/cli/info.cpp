#include <array>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/table.hpp"
#include "core/error.hpp"
#include "io/escape.hpp"

namespace ovl::cli {
namespace {

using detail::compose;
using Json = nlohmann::ordered_json;

const char* name_of(FileFormat format) {
  return std::array{"npy", "npz", "safetensors", "sharded safetensors"}.at(
      static_cast<std::size_t>(format));
}

void print_json(const Archive& archive) {
  Json tensors = Json::array();
  for (const TensorInfo& info : archive.list()) {
    if (info.problem.empty()) {
      tensors.push_back({{"name", info.name},
                         {"type", info.type.name()},
                         {"shape", std::vector(info.shape.begin(), info.shape.end())},
                         {"bytes", info.byte_size()}});
    } else {
      tensors.push_back({{"name", info.name}, {"problem", info.problem}});
    }
  }
  const Json whole = {{"format", name_of(archive.format())},
                      {"metadata", archive.metadata()},
                      {"tensors", tensors}};
  std::cout << io::without_controls(whole.dump(2, ' ', false, Json::error_handler_t::replace))
            << '\n';
}

void print_table(const Archive& archive) {
  Table table{{"name", "type", "shape", "size"}};
  std::uint64_t bytes = 0;
  for (const TensorInfo& info : archive.list()) {
    if (info.problem.empty()) {
      bytes += info.byte_size();
      table.push_back({name_to_print(info.name), compose(info.type), compose(info.shape),
                       size_in_words(info.byte_size())});
    } else {
      table.push_back({name_to_print(info.name), "unreadable"});
    }
  }
  const std::size_t count = table.size() - 1;
  std::cout << name_of(archive.format()) << ": " << count
            << (count == 1 ? " tensor, " : " tensors, ") << size_in_words(bytes) << '\n';
  for (const auto& [key, value] : archive.metadata()) {
    std::cout << "metadata " << name_to_print(key) << ": " << io::escaped(value) << '\n';
  }
  if (count != 0) {
    std::cout << '\n';
    print(table);
  }
}

}  // namespace

int show_info(const std::string& path, bool as_json) {
  const Archive archive(path);
  as_json ? print_json(archive) : print_table(archive);
  int status = kSuccess;
  for (const TensorInfo& info : archive.list()) {
    if (!info.problem.empty()) {
      std::cerr << "ovl: \"" << io::escaped(path) << "\": tensor " << io::quoted_name(info.name)
                << ": " << info.problem << '\n';
      status = kTrouble;
    }
  }
  return status;
}

}  // namespace ovl::cli
