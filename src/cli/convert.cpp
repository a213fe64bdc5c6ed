#include <unistd.h>

#include <chrono>
#include <iostream>
#include <stdexcept>

#include "cli/commands.hpp"
#include "cli/interruption.hpp"
#include "cli/table.hpp"
#include "core/error.hpp"

namespace ovl::cli {
namespace {

/// One line on a terminal, and nothing elsewhere.
class Progress {
 public:
  explicit Progress(const std::vector<TensorInfo>& entries) : count_(entries.size()) {
    for (const TensorInfo& entry : entries) {
      total_ += entry.byte_size();
    }
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { show(""); }

  void start(const TensorInfo& entry) {
    ++started_;
    if (const auto now = std::chrono::steady_clock::now(); now >= next_time_) {
      next_time_ = now + std::chrono::milliseconds(100);
      show(detail::compose("Tensor ", started_, " of ", count_, ": ", size_in_words(done_), " of ",
                           size_in_words(total_)));
    }
    done_ += entry.byte_size();
  }

 private:
  static void show(const std::string& line) {
    if (isatty(STDERR_FILENO) != 0) {
      std::cerr << "\r\x1B[K" + line;
    }
  }

  std::chrono::steady_clock::time_point next_time_;
  std::size_t count_;
  std::size_t started_ = 0;
  std::uint64_t total_ = 0;
  std::uint64_t done_ = 0;
};

}  // namespace

int convert(const Conversion& conversion) {
  clean_up_on_signals(conversion.output);
  const FileFormat format = format_for(conversion.output);
  const Archive input(conversion.input);
  const bool has_names = input.format() != FileFormat::npy;
  std::vector<TensorInfo> entries = input.list();
  if (format == FileFormat::npy && entries.size() != 1) {
    throw std::runtime_error(detail::compose("an npy file holds one tensor, but the input has ",
                                             entries.size(), ". Write .npz or .safetensors."));
  }
  if (conversion.options.compress && format != FileFormat::npz) {
    throw std::runtime_error("--compress needs an output that ends in .npz.");
  }
  if (conversion.options.shard_bytes != SaveOptions().shard_bytes &&
      format != FileFormat::sharded_safetensors) {
    throw std::runtime_error("--shard-size needs an output that ends in .safetensors.index.json.");
  }
  for (TensorInfo& entry : entries) {
    if (!entry.problem.empty()) {
      // Throws it, with the names of the file and the tensor.
      input.load(entry.name);
    }
    entry.type =
        entry.type.is_real() && conversion.type != element::Type() ? conversion.type : entry.type;
    entry.name = has_names ? entry.name : std::filesystem::path(conversion.input).stem().string();
  }
  SaveOptions options = conversion.options;
  const bool keeps_metadata = format != FileFormat::npy && format != FileFormat::npz;
  options.metadata = keeps_metadata ? input.metadata() : Metadata();

  {
    Progress progress(entries);
    const auto produce = [&](const TensorInfo& entry) {
      unwind_if_interrupted();
      progress.start(entry);
      const Tensor tensor = input.load(has_names ? entry.name : "");
      return tensor.get_element_type() == entry.type ? tensor : tensor.astype(entry.type);
    };
    if (format == FileFormat::npy) {
      save(conversion.output, produce(entries.front()));
    } else {
      const auto write = [&] { save_archive_from(conversion.output, entries, produce, options); };
      // Only the save itself knows which shards are new.
      format == FileFormat::sharded_safetensors ? run_with_signals_deferred(write) : write();
    }
  }
  if (!keeps_metadata && !input.metadata().empty()) {
    std::cerr << "ovl: the output's format has no metadata, so that was left out.\n";
  }
  return kSuccess;
}

}  // namespace ovl::cli
