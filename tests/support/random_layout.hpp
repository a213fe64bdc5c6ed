#pragma once

#include <cstddef>
#include <cstdint>
#include <openvino_like/openvino_like.hpp>
#include <random>
#include <string_view>
#include <vector>

namespace ovl::test {

/// A layout with the smallest buffer that holds it, apart from some leading elements.
struct Layout {
  Shape shape;
  Strides strides;
  std::size_t offset = 0;
  std::size_t buffer_elements = 0;
};

/// Gives the same draws for a seed on every platform.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}
  /// Takes its choices from a fuzzer's bytes while they last, two for each.
  explicit Random(std::string_view choices) : engine_(0), choices_(choices) {}

  std::uint64_t bits() { return engine_(); }
  std::size_t below(std::size_t limit) {
    if (choices_.size() < 2) {
      return engine_() % limit;
    }
    const auto byte = [&](std::size_t at) {
      return std::size_t{static_cast<std::uint8_t>(choices_[at])};
    };
    const std::size_t choice = byte(0) + 256 * byte(1);
    choices_.remove_prefix(2);
    return choice % limit;
  }
  bool one_in(std::size_t odds) { return below(odds) == 0; }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  /// Mixes short axes, vector widths and their neighbours, with at most `most_elements`.
  Shape shape(std::size_t most_elements);
  /// `shape` with some axes made 1 and some leading ones dropped.
  Shape broadcastable(const Shape& shape);
  /// Dense, permuted, padded, stepped or reversed. It never overlaps itself.
  Layout layout(const Shape& shape);
  /// Any bit patterns, or for floats sometimes ordinary numbers.
  std::vector<std::byte> elements(element::Type type, std::size_t count);

 private:
  std::mt19937_64 engine_;
  std::string_view choices_;
};

inline Tensor wrap(element::Type type, const Layout& layout, std::vector<std::byte>& buffer) {
  return Tensor::wrap(type, layout.shape, buffer.data(), buffer.size(),
                      {.strides = layout.strides, .offset = layout.offset});
}

}  // namespace ovl::test
