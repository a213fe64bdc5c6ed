// One timing of files_report.py, in a process of its own. Prints its best nanoseconds.
// Usage: bench_files read|write PATH [SOURCE [compress]]

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <openvino_like/openvino_like.hpp>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const bool writes = arguments.at(0) == "write";
  const std::filesystem::path path = arguments.at(1);
  const ovl::TensorMap tensors = writes ? ovl::load_archive(arguments.at(2)) : ovl::TensorMap();
  std::chrono::duration<double, std::nano> best = std::chrono::hours(1);
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  for (int turns = 0; std::chrono::steady_clock::now() < end || turns < 3; ++turns) {
    if (writes) {
      std::filesystem::remove(path);
    }
    const auto start = std::chrono::steady_clock::now();
    if (!writes) {
      ovl::load_archive(path);
    } else if (path.extension() == ".npy") {
      ovl::save(path, tensors.begin()->second);
    } else {
      ovl::save_archive(path, tensors, {.compress = arguments.size() > 3});
    }
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  std::printf("%.0f\n", best.count());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
