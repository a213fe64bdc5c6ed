// Usage: ovl-fuzz --target=NAME CORPUS_FOLDER [LIBFUZZER_OPTION...], or with an input for the
// folder.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "fuzz/targets.hpp"

namespace {

ovl::fuzz::Target target;

}  // namespace

extern "C" __attribute__((visibility("default"))) int LLVMFuzzerInitialize(const int* count,
                                                                           char*** arguments) {
  const auto targets = ovl::fuzz::all_targets();
  const std::string option = *count > 2 ? (*arguments)[1] : "";
  const auto found = targets.find(option.substr(option.find('=') + 1));
  if (found == targets.end()) {
    std::cerr << "Usage: ovl-fuzz --target=NAME CORPUS_FOLDER [LIBFUZZER_OPTION...]\n";
    std::exit(2);
  }
  target = found->second;
  if (const std::filesystem::path corpus = (*arguments)[2]; std::filesystem::is_directory(corpus)) {
    int number = 0;
    for (const std::string& seed : target.seeds()) {
      std::ofstream(corpus / ("seed-" + std::to_string(++number)), std::ios::binary) << seed;
    }
  }
  return 0;
}

extern "C" __attribute__((visibility("default"))) int LLVMFuzzerTestOneInput(
    const std::uint8_t* data, std::size_t size) {
  target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
