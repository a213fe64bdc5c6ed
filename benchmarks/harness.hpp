#pragma once

// Each contestant is a program of its own, so that no two thread pools or C++ runtimes share a
// process. It defines forms_of, and the harness checks and times what that returns.

#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace bench {

using Lengths = std::vector<std::int64_t>;

enum class Kind {
  create,     ///< Make and destroy a tensor.
  wrap,       ///< Make and destroy a tensor on `source`.
  view,       ///< Make and destroy a view of a rank-4 tensor, without the first of its rows.
  fresh,      ///< Make a tensor, write to each page, and destroy it.
  copy,       ///< From the strided `source` into `destination`.
  copy_new,   ///< The same, into a new tensor.
  normalize,  ///< As `copy`, with `mean` and `scale` along the first axis.
  traffic,    ///< For the limit alone: read the whole buffer, and write the destination.
};

std::size_t width_of(const std::string& type);

struct Case {
  /// The line that it was read from.
  std::string name;
  Kind kind;
  /// Type names as openvino_like spells them.
  std::string from;
  std::string to;
  Lengths shape;
  /// Of the source, in elements.
  Lengths strides;
  std::int64_t offset;
  /// Row-major, with or without padding.
  Lengths result_strides;

  /// The source's buffer, and its first element.
  std::byte* buffer;
  std::size_t buffer_bytes;
  std::byte* source;
  std::byte* destination;
  std::vector<float> mean;
  std::vector<float> scale;

  std::size_t size() const;
  std::size_t destination_bytes() const;
  bool has_dense_result() const { return destination_bytes() == size() * width_of(to); }
  bool has_negative_stride() const;
  /// Whether it takes some or all channels of an image's pixels to planes.
  bool is_image_to_planes() const;
  /// Broadcasts along every axis but the first.
  Lengths operand_shape() const;
};

/// Those that this process may use.
std::size_t core_count();
void touch_pages(void* data, std::size_t bytes);

/// One way to do a case.
struct Form {
  /// `run` does the work once.
  template <class Run>
  Form(Run run)
      : once(run), loop([run](benchmark::State& state) mutable {
          for ([[maybe_unused]] auto turn : state) {
            run();
            benchmark::ClobberMemory();
          }
        }) {}

  std::function<void()> once;
  std::function<void(benchmark::State&)> loop;
  /// False if it does not leave the case's result in `destination`.
  bool checked = true;
};

inline Form unchecked(Form form) {
  form.checked = false;
  return form;
}

/// The ways that this contestant has, of which the fastest counts. None if it cannot do the case.
std::vector<Form> forms_of(const Case& c);

std::string version();

}  // namespace bench
