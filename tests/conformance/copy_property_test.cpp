// Random layouts, types, overlaps and thread counts, against the oracle. Whole buffers are
// compared, so every byte between and around the destination's elements is a guard.

#include <algorithm>
#include <cstring>
#include <sstream>
#include <thread>

#include "conformance/device_test.hpp"
#include "support/oracle.hpp"
#include "support/random_layout.hpp"

namespace ovl::test {
namespace {

using Bytes = std::vector<std::byte>;

const std::vector<element::Type> kWidths{element::u8, element::f16, element::f32, element::i64,
                                         element::c128};
const std::vector<element::Type> kFloats{element::f32, element::f32, element::f16, element::bf16,
                                         element::f64};
const std::vector<element::Type> kCommon{element::u8, element::f32, element::f16, element::bf16,
                                         element::i16};

const std::byte* first_of(const Tensor& tensor) {
  return static_cast<const std::byte*>(tensor.data<const void>());
}

std::string describe(const Tensor& tensor) {
  std::ostringstream out;
  out << tensor.get_element_type() << tensor.get_shape() << " strides " << tensor.get_strides();
  return out.str();
}

void run_on_new_threads(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::vector<std::jthread> threads;
  for (std::size_t index = 0; index < count; ++index) {
    threads.emplace_back(task, index);
  }
}

struct Case {
  Tensor source;
  Tensor destination;
  /// Null for a plain copy.
  Tensor mean{};
  Tensor scale{};
};

template <class Float>
long double normalized(const std::array<long double, 3>& values) {
  return (static_cast<Float>(values[0]) - static_cast<Float>(values[1])) /
         static_cast<Float>(values[2]);
}

/// What `buffer`, which holds the destination, must contain afterward.
Bytes expected_buffer(const Case& c, const Bytes& buffer) {
  Bytes expected = buffer;
  const Shape& shape = c.destination.get_shape();
  const element::Type from = c.source.get_element_type();
  const element::Type to = c.destination.get_element_type();
  std::byte* const first = expected.data() + (first_of(c.destination) - buffer.data());
  const auto written = oracle::offsets(c.destination, shape);
  std::vector<Tensor> inputs{c.source};
  if (c.mean) {
    inputs.insert(inputs.end(), {c.mean, c.scale});
  }
  std::vector<std::vector<std::int64_t>> read(inputs.size());
  std::transform(inputs.begin(), inputs.end(), read.begin(),
                 [&](const Tensor& input) { return oracle::offsets(input, shape); });
  const bool wide = to == element::f64 || (from.size() >= 4 && from != element::f32);
  const std::byte* const source = first_of(c.source);
  for (std::size_t index = 0; index < written.size(); ++index) {
    if (!c.mean) {
      oracle::convert(from, source + read[0][index], to, first + written[index]);
      continue;
    }
    std::array<long double, 3> values{};
    for (std::size_t k = 0; k < 3; ++k) {
      values[k] = oracle::read(inputs[k].get_element_type(), first_of(inputs[k]) + read[k][index]);
    }
    oracle::write(element::f64, wide ? normalized<double>(values) : normalized<float>(values), to,
                  first + written[index]);
  }
  return expected;
}

class CopyProperty : public DeviceTest {
 protected:
  /// Runs `draw` with one seed after another, up to the first failure.
  void repeat(std::uint64_t count, const std::function<void()>& draw) {
    peer_ = peer();
    const std::uint64_t first = options().seed * 1000000;
    for (std::uint64_t seed = first; seed <= first + count / options().fewer && !HasFailure();
         ++seed) {
      SCOPED_TRACE(testing::Message() << "seed " << seed);
      random_ = Random(seed);
      buffers_.clear();
      draw();
    }
  }

  Tensor make(element::Type type, const Layout& layout) {
    buffers_.push_back(random_.elements(type, layout.buffer_elements));
    return wrap(type, layout, buffers_.back());
  }
  Tensor make(element::Type type, const Shape& shape) { return make(type, random_.layout(shape)); }
  Tensor make_dense(element::Type type, const Shape& shape) {
    const std::size_t offset = random_.one_in(2) ? random_.below(64) : 0;
    return make(type, Layout{shape, {}, offset, offset + shape_size(shape)});
  }

  /// Runs a case with each of its buffers moved somewhere: mostly to the device, and otherwise to
  /// its peer or the host. Then brings the destination's buffer back.
  void run(const Case& c, const Stream& on) {
    const bool scattered = !device().is_host() && random_.one_in(2);
    std::vector<Tensor> originals;
    std::vector<Tensor> moved;
    for (Bytes& buffer : buffers_) {
      originals.push_back(Tensor::wrap(element::u8, {buffer.size()}, buffer.data(), buffer.size()));
      moved.push_back(originals.back().to(
          scattered ? random_.pick<MemorySpace>({device(), device(), peer_, pinned(device()), {}})
                    : device(),
          on));
    }
    const auto placed = [&](const Tensor& tensor) {
      for (std::size_t k = 0; k < buffers_.size(); ++k) {
        const auto offset = reinterpret_cast<std::uintptr_t>(first_of(tensor)) -
                            reinterpret_cast<std::uintptr_t>(buffers_[k].data());
        if (offset < buffers_[k].size() && moved[k].get_memory_space() != MemorySpace()) {
          return Tensor::wrap(tensor.get_element_type(), tensor.get_shape(),
                              moved[k].device_data(on), buffers_[k].size(),
                              {.strides = tensor.get_strides(),
                               .offset = offset / tensor.get_element_type().size(),
                               .space = moved[k].get_memory_space()});
        }
      }
      return tensor;
    };
    const Case there{placed(c.source), placed(c.destination), c.mean ? placed(c.mean) : Tensor(),
                     c.mean ? placed(c.scale) : Tensor()};
    // A second wrap of the same memory has a record of its own, so its order is the caller's to
    // keep.
    finish(on);
    if (c.mean) {
      normalize(there.source, there.mean, there.scale, there.destination, on);
    } else {
      there.source.copy_to(there.destination, on);
    }
    finish(on);
    moved.front().copy_to(originals.front(), on);
  }

  void finish(const Stream& on) const {
    on.synchronize();
    peer_.default_stream().synchronize();
  }

  /// The destination lies in the first buffer made.
  void check(const Case& c) {
    const Bytes& buffer = buffers_.front();
    const Bytes expected = expected_buffer(c, buffer);
    const bool own_threads = random_.one_in(3);
    run(c, stream({.max_threads = random_.below(6),
                   .parallel_for = own_threads ? ParallelFor(run_on_new_threads) : ParallelFor()}));
    if (buffer == expected) {
      return;
    }
    const element::Type type = c.destination.get_element_type();
    const bool converts = c.mean || type != c.source.get_element_type();
    for (std::size_t at = 0; at + type.size() <= buffer.size(); at += type.size()) {
      ASSERT_TRUE(converts ? oracle::agree(type, &buffer[at], &expected[at])
                           : std::memcmp(&buffer[at], &expected[at], type.size()) == 0)
          << "at byte " << at << ", from " << describe(c.source) << " to "
          << describe(c.destination);
    }
  }

  void check_copy(element::Type from, element::Type to, std::size_t most_elements) {
    const Shape shape = random_.shape(most_elements);
    const Tensor destination = random_.one_in(2) ? make_dense(to, shape) : make(to, shape);
    check({make(from, random_.one_in(6) ? random_.broadcastable(shape) : shape), destination});
  }

  void check_normalize(std::size_t most_elements) {
    const Shape shape = random_.shape(most_elements);
    const element::Type to = random_.pick(kFloats);
    const Tensor destination = random_.one_in(2) ? make_dense(to, shape) : make(to, shape);
    const Tensor source =
        make(random_.pick(random_.one_in(2) ? kCommon : oracle::kRealTypes), shape);
    const Tensor mean = make(random_.pick(kFloats), random_.broadcastable(shape));
    const Shape scale_shape = random_.one_in(2) ? mean.get_shape() : random_.broadcastable(shape);
    check({source, destination, mean, make(element::f32, scale_shape)});
  }

  Device peer_;
  Random random_{0};
  std::vector<Bytes> buffers_;
};

TEST_P(CopyProperty, SameTypeCopiesKeepTheirBits) {
  repeat(2500, [&] {
    const element::Type type = random_.pick(kWidths);
    check_copy(type, type, 12000);
  });
}

TEST_P(CopyProperty, ConversionsFollowTheRules) {
  repeat(1200, [&] {
    const auto& types = random_.one_in(2) ? kCommon : oracle::kRealTypes;
    const element::Type from = random_.pick(types);
    check_copy(from, random_.pick(types), 4000);
  });
}

TEST_P(CopyProperty, NormalizeBroadcastsItsOperands) {
  repeat(600, [&] { check_normalize(4000); });
}

TEST_P(CopyProperty, LargeCopiesSplitIntoTilesAndThreads) {
  repeat(60, [&] {
    const element::Type type = random_.pick(kWidths);
    check_copy(type, type, 1200000 / type.size());
  });
}

TEST_P(CopyProperty, LargeConversionsSplitIntoTilesAndThreads) {
  repeat(12, [&] {
    const element::Type from = random_.pick(kCommon);
    check_copy(from, random_.pick(oracle::kRealTypes), 150000);
    buffers_.clear();
    check_normalize(100000);
  });
}

TEST_P(CopyProperty, MatricesTransposeAtEverySizeAndWidth) {
  repeat(250, [&] {
    const element::Type type = random_.pick(kWidths);
    const std::size_t limit = random_.one_in(12) ? 900 : 150;
    const std::size_t rows = 1 + random_.below(limit);
    const std::size_t cols =
        random_.one_in(3) ? 64 * (1 + random_.below(4)) : 1 + random_.below(limit);
    const Tensor destination = make_dense(type, {rows, cols});
    check({make_dense(type, {cols, rows}).transpose(), destination});
  });
}

TEST_P(CopyProperty, MatricesWhoseRowsArePagesApartTranspose) {
  repeat(60, [&] {
    const element::Type type = random_.pick(kWidths);
    const auto padded = [&](std::size_t rows, std::size_t cols) {
      const std::size_t unit = random_.one_in(5) ? 1 : 2048 / type.size() << random_.below(2);
      const std::size_t pitch = (cols + unit - 1) / unit * unit;
      const std::size_t offset = random_.below(64);
      return make(type, Layout{{rows, cols},
                               {static_cast<std::int64_t>(pitch), 1},
                               offset,
                               offset + (rows - 1) * pitch + cols});
    };
    const std::size_t rows = 1 + random_.below(300);
    const std::size_t cols = 1 + random_.below(type.size() == 1 ? 700 : 350);
    const Tensor destination = padded(rows, cols);
    check({padded(cols, rows).transpose(), destination});
  });
}

TEST_P(CopyProperty, HeadsOfWholeCacheLinesSwapWithTokens) {
  repeat(40, [&] {
    const element::Type type = random_.pick(kWidths);
    const std::size_t line = 64 / type.size();
    const Shape shape{1 + random_.below(2), 2 + random_.below(9), 1 + random_.below(70),
                      line * (1 + random_.below(5))};
    buffers_.push_back(random_.elements(type, shape_size(shape) + line));
    const std::size_t head = -reinterpret_cast<std::uintptr_t>(buffers_[0].data()) % 64;
    const Tensor destination = wrap(type, Layout{shape, {}, head / type.size()}, buffers_[0]);
    check({make_dense(type, {shape[0], shape[2], shape[1], shape[3]}).permute({0, 2, 1, 3}),
           destination});
  });
}

TEST_P(CopyProperty, ImagesChangeTheirChannelLayout) {
  repeat(700, [&] {
    const element::Type from = random_.pick(kWidths);
    const element::Type to = from.is_complex() || !random_.one_in(4) ? from : random_.pick(kCommon);
    const std::size_t stored = 1 + random_.below(random_.one_in(4) ? 20 : 4);
    const std::size_t used = random_.one_in(2) ? stored : 1 + random_.below(stored);
    const std::size_t height = 1 + random_.below(3);
    const std::size_t width = 1 + random_.below(300);
    const auto image = [&](element::Type type, std::size_t channels) {
      return random_.one_in(2) ? make_dense(type, {height, width, channels})
                               : make_dense(type, {channels, height, width}).permute({1, 2, 0});
    };
    const Tensor destination = image(to, used);
    Tensor source = image(from, stored).slice(2, -static_cast<std::int64_t>(used), kToEnd);
    for (const int axis : {1, 2}) {
      source = random_.one_in(3) ? source.slice(axis, -1, kToEnd, -1) : source;
    }
    check({source, destination});
  });
}

TEST_P(CopyProperty, ManyShortAxesPermuteAtEveryWidth) {
  repeat(300, [&] {
    const element::Type from = random_.pick(kWidths);
    const element::Type to = from.is_complex() || !random_.one_in(3) ? from : random_.pick(kCommon);
    const std::size_t most = random_.one_in(5) ? 100000 : 5000;
    Shape stored;
    Axes order;
    for (std::size_t length = 2; shape_size(stored) * length <= most;
         length = 2 + random_.below(random_.one_in(4) ? 70 : 7)) {
      order.push_back(static_cast<int>(stored.size()));
      stored.push_back(length);
      std::swap(order[order.size() - 1], order[random_.below(order.size())]);
    }
    Shape shape;
    for (const int axis : order) {
      shape.push_back(stored[static_cast<std::size_t>(axis)]);
    }
    // Twice, since a back end may keep its plan for other addresses.
    for (int turn = 0; turn < 2; ++turn) {
      buffers_.clear();
      const Tensor destination = make_dense(to, shape);
      check({make_dense(from, stored).permute(order), destination});
    }
  });
}

TEST_P(CopyProperty, ARepeatedLayoutIsRightInEveryWayThatIsTried) {
  repeat(60, [&] {
    const element::Type from = random_.pick(kWidths);
    const element::Type to = from.is_complex() || !random_.one_in(3) ? from : random_.pick(kCommon);
    const Shape shape = random_.shape(random_.one_in(6) ? 40000 : 8000);
    const Tensor destination = random_.one_in(2) ? make_dense(to, shape) : make(to, shape);
    const Case c{make(from, shape), destination};
    const Bytes before = buffers_.front();
    const Stream on = stream({.max_threads = 1 + random_.below(2)});
    check(c);
    const Bytes expected = buffers_.front();
    for (int turn = 0; turn < (device().is_host() ? 24 : 1); ++turn) {
      std::ranges::copy(before, buffers_.front().begin());
      run(c, on);
      ASSERT_TRUE(!device().is_host() || buffers_.front() == expected) << "in turn " << turn;
    }
  });
}

TEST_P(CopyProperty, OverlapActsAsIfTheSourceWereReadFirst) {
  repeat(600, [&] {
    const Shape shape = random_.shape(3000);
    const element::Type to = random_.pick(oracle::kRealTypes);
    const element::Type from = random_.one_in(2) ? to : random_.pick(oracle::kRealTypes);
    const Layout written = random_.layout(shape);
    Layout read = random_.one_in(2) ? written : random_.layout(shape);
    const std::size_t shift = random_.below(3);
    read.offset += shift;
    buffers_.push_back(random_.elements(
        element::u64, std::max(written.buffer_elements, read.buffer_elements + shift)));
    Case c{wrap(from, read, buffers_[0]), wrap(to, written, buffers_[0])};
    if (to.is_real() && random_.one_in(2)) {
      c.mean = wrap(element::f32, read, buffers_[0]);
      c.scale = full(element::f32, {}, 3);
    }
    check(c);
  });
}

TEST_P(CopyProperty, ARepeatedLayoutIsRightAtEveryDistance) {
  repeat(12, [&] {
    const Shape shape{2 + random_.below(4), 9 + random_.below(4)};
    const element::Type to = random_.pick(kCommon);
    const element::Type from = random_.one_in(2) ? to : random_.pick(kCommon);
    Layout written = random_.layout(shape);
    Layout read = random_.layout(shape);
    const std::size_t room = read.buffer_elements * from.size() / to.size() + 2;
    written.offset += room;
    const std::size_t last = (room + written.buffer_elements) * to.size() / from.size() + 2;
    // The source slides from before the destination to past it.
    for (std::size_t shift = 0; shift < last;
         shift += options().fewer, read.offset += options().fewer) {
      buffers_.assign(1, random_.elements(from, last + read.buffer_elements + 4));
      check({wrap(from, read, buffers_[0]), wrap(to, written, buffers_[0])});
    }
  });
}

ON_EVERY_DEVICE(CopyProperty);

}  // namespace
}  // namespace ovl::test
