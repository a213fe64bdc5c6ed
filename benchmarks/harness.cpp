// Reads cases from standard input, one on each line as cases.py writes them. Prints the
// contestant's version, then a line of timings for each case, which is empty if it cannot do that.

#include "harness.hpp"

#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <future>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <sstream>

#include "core/conversion_route.hpp"

namespace bench {
namespace {

namespace numeric = ovl::numeric;

using Buffer = std::unique_ptr<std::byte, decltype(&std::free)>;

/// Every contestant gets the same kind of memory: on huge pages, and touched.
Buffer allocate(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const std::size_t rounded = (bytes / kHugePage + 1) * kHugePage;
  Buffer buffer(static_cast<std::byte*>(std::aligned_alloc(kHugePage, rounded)), std::free);
  madvise(buffer.get(), rounded, MADV_HUGEPAGE);
  std::memset(buffer.get(), 0, bytes);
  return buffer;
}

Case parse(const std::string& line) {
  static const std::map<std::string, Kind> kKinds{
      {"create", Kind::create},       {"wrap", Kind::wrap},      {"view", Kind::view},
      {"fresh", Kind::fresh},         {"copy", Kind::copy},      {"copy_new", Kind::copy_new},
      {"normalize", Kind::normalize}, {"traffic", Kind::traffic}};
  std::istringstream in(line);
  Case c{};
  std::string kind;
  std::size_t rank = 0;
  c.name = line;
  in >> kind >> c.from >> c.to >> c.buffer_bytes >> c.offset >> rank;
  c.kind = kKinds.at(kind);
  c.shape.resize(rank);
  c.strides.resize(rank);
  c.result_strides.resize(rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    in >> c.shape[axis] >> c.strides[axis] >> c.result_strides[axis];
  }
  for (std::int64_t channel = 0; c.kind == Kind::normalize && channel < c.shape[0]; ++channel) {
    c.mean.push_back(103.53F + static_cast<float>(channel % 16));
    c.scale.push_back(57.12F + static_cast<float>(channel % 16));
  }
  return c;
}

/// Whole numbers below 127, which every type holds exactly.
void fill_source(const Case& c) {
  numeric::visit(ovl::element::named(c.from), [&]<class T>(numeric::Tag<T>) {
    constexpr std::size_t kPeriod = 127;
    std::array<T, kPeriod> pattern;
    for (std::size_t index = 0; index < kPeriod; ++index) {
      pattern[index] = numeric::convert<T>(static_cast<int>(index * 37 % kPeriod));
    }
    for (std::size_t at = 0; at < c.buffer_bytes; at += sizeof pattern) {
      std::memcpy(c.buffer + at, pattern.data(), std::min(sizeof pattern, c.buffer_bytes - at));
    }
  });
}

double value_at(const std::string& type, const std::byte* first, std::int64_t position) {
  return numeric::visit(ovl::element::named(type), [&]<class T>(numeric::Tag<T>) {
    return numeric::convert<double>(numeric::load<T>(first + position * std::int64_t{sizeof(T)}));
  });
}

/// Looks at some thousands of elements, spread over the destination, and at its last.
bool has_right_result(const Case& c) {
  const auto size = static_cast<std::int64_t>(c.size());
  const std::int64_t step = size / 20000 * 2 + 1;
  for (std::int64_t flat = size - 1; flat >= 0; flat -= step) {
    std::int64_t position = 0;
    std::int64_t written = 0;
    std::int64_t rest = flat;
    for (std::size_t axis = c.shape.size(); axis-- > 0; rest /= c.shape[axis]) {
      position += rest % c.shape[axis] * c.strides[axis];
      written += rest % c.shape[axis] * c.result_strides[axis];
    }
    double expected = value_at(c.from, c.source, position);
    double tolerance = 0;
    if (c.kind == Kind::normalize) {
      const auto channel = static_cast<std::size_t>(flat / (size / c.shape[0]));
      expected = (expected - c.mean[channel]) / c.scale[channel];
      tolerance = width_of(c.to) == 2 ? 1e-2 : 1e-6;
    }
    if (!(std::abs(value_at(c.to, c.destination, written) - expected) <= tolerance)) {
      return false;
    }
  }
  return true;
}

/// Prints the nanoseconds of each repetition.
class Reporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Iteration) {
        std::cout << run.GetAdjustedRealTime() << ' ';
      }
    }
  }
};

void measure(Case c) {
  const std::size_t destination_bytes = c.destination_bytes();
  const Buffer source = allocate(c.buffer_bytes);
  const Buffer destination = allocate(destination_bytes);
  c.buffer = source.get();
  c.source = c.buffer + c.offset * static_cast<std::int64_t>(width_of(c.from));
  c.destination = destination.get();
  fill_source(c);
  for (const Form& form : forms_of(c)) {
    std::memset(c.destination, 0xFF, destination_bytes);
    const auto began = std::chrono::steady_clock::now();
    form.once();
    const std::chrono::duration<double> once = std::chrono::steady_clock::now() - began;
    if (form.checked && (c.kind == Kind::copy || c.kind == Kind::normalize) &&
        !has_right_result(c)) {
      throw std::runtime_error("wrong result in case " + c.name);
    }
    benchmark::RegisterBenchmark(c.name.c_str(), form.loop)
        ->UseRealTime()
        ->MinTime(0.003)
        ->Repetitions(static_cast<int>(std::clamp(0.2 / once.count(), 1.0, 8.0)));
    Reporter reporter;
    benchmark::RunSpecifiedBenchmarks(&reporter);
    benchmark::ClearRegisteredBenchmarks();
  }
}

}  // namespace

std::size_t Case::size() const {
  return static_cast<std::size_t>(
      std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{}));
}

std::size_t Case::destination_bytes() const {
  return static_cast<std::size_t>(shape[0] * result_strides[0]) * width_of(to);
}

bool Case::has_negative_stride() const {
  return *std::min_element(strides.begin(), strides.end()) < 0;
}

bool Case::is_image_to_planes() const {
  return (kind == Kind::copy || kind == Kind::normalize) && has_dense_result() &&
         shape.size() == 3 && strides[0] == 1 && shape[0] > 1 && shape[0] <= strides[2] &&
         strides[2] <= 8 && strides[1] >= shape[2] * strides[2];
}

Lengths Case::operand_shape() const {
  Lengths result(shape.size(), 1);
  result[0] = shape[0];
  return result;
}

std::size_t width_of(const std::string& type) { return ovl::element::named(type).size(); }

std::size_t core_count() {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  return static_cast<std::size_t>(CPU_COUNT(&cores));
}

void touch_pages(void* data, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += 4096) {
    static_cast<volatile char*>(data)[at] = 1;
  }
}

}  // namespace bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  // libstdc++ skips atomic instructions in a process with one thread, and no engine is such.
  std::promise<void> done;
  const auto second_thread =
      std::async(std::launch::async, [ended = done.get_future()] { ended.wait(); });
  int status = 0;
  try {
    std::cout << bench::version() << std::endl;
    for (std::string line; std::getline(std::cin, line);) {
      bench::measure(bench::parse(line));
      std::cout << std::endl;
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    status = 1;
  }
  done.set_value();
  return status;
}
