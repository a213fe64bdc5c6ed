// Chains of views and copies, on each back end, against the oracle.

#include <algorithm>
#include <cstring>
#include <span>

#include "fuzz/targets.hpp"
#include "support/fake_device.hpp"
#include "support/oracle.hpp"
#include "support/view_model.hpp"

namespace ovl::fuzz {
namespace {

using namespace test;

class Chain {
 public:
  explicit Chain(std::string_view choices) : random_(choices) {
    fake::register_plugins();
    const std::size_t place = random_.below(3);
    device_ = place == 2 ? Core().get_device("FAKE:0") : Device();
    stream_ = Stream(
        device_, {.max_threads = 1, .backend = place == 1 ? Backend::plugin : Backend::automatic});
    const element::Type type = random_.pick(oracle::kRealTypes);
    Shape shape = random_.shape(random_.one_in(8) ? 6000 : 300);
    shape.push_back(1 + random_.below(2));
    start(type, random_.layout(shape));
  }

  void run() {
    for (std::size_t steps = 1 + random_.below(8); steps > 0; --steps) {
      random_.one_in(3)   ? copy()
      : random_.one_in(4) ? view_wildly()
                          : view_randomly(random_, tensor_, model_);
    }
    copy();
    require(fake::take_violations().empty(), "the device's memory was misused");
  }

 private:
  /// The model's numbers are positions in the buffer.
  void start(element::Type type, const Layout& layout, bool on_a_new_buffer = true) {
    if (on_a_new_buffer) {
      bytes_ = random_.elements(type, layout.buffer_elements + random_.below(2) * 500);
      buffer_ = from_values(
          {bytes_.size()},
          std::span(reinterpret_cast<const std::uint8_t*>(bytes_.data()), bytes_.size()), device_,
          stream_);
    }
    void* const base = device_.is_host() ? buffer_.data() : buffer_.device_data(stream_);
    tensor_ = Tensor::wrap(type, layout.shape, base, bytes_.size(),
                           {.strides = layout.strides,
                            .offset = layout.offset,
                            .owner = std::make_shared<Tensor>(buffer_),
                            .space = device_});
    model_ = {{layout.shape.begin(), layout.shape.end()}, {}};
    for (const std::int64_t offset : oracle::offsets(tensor_, layout.shape)) {
      model_.values.push_back(static_cast<int>(layout.offset) +
                              static_cast<int>(offset) / static_cast<int>(type.size()));
    }
  }

  /// Into a new layout, on the same buffer or another, which the chain then follows.
  void copy() {
    const Tensor source = tensor_;
    const Model read = model_;
    const std::vector<std::byte> before = bytes_;
    const element::Type from = source.get_element_type();
    const element::Type to = random_.one_in(2) ? from : random_.pick(oracle::kRealTypes);
    require(source.get_shape() == Shape(read.shape), "a view has the wrong shape");
    const Layout layout = random_.layout(source.get_shape());
    start(to, layout, layout.buffer_elements * to.size() > bytes_.size() || random_.one_in(2));
    const auto at = [](auto& bytes, int position, element::Type type) {
      return &bytes[static_cast<std::size_t>(position) * type.size()];
    };
    for (std::size_t index = 0; index < read.values.size(); ++index) {
      oracle::convert(from, at(before, read.values[index], from), to,
                      at(bytes_, model_.values[index], to));
    }
    source.copy_to(tensor_, stream_);
    const std::vector<std::uint8_t> result = buffer_.to_vector<std::uint8_t>(stream_);
    const auto* const got = reinterpret_cast<const std::byte*>(result.data());
    for (const int position : model_.values) {
      if (from != to && oracle::agree(to, at(got, position, to), at(bytes_, position, to))) {
        std::memcpy(at(bytes_, position, to), at(got, position, to), to.size());
      }
    }
    require(std::equal(bytes_.begin(), bytes_.end(), got), "a copy differs from the oracle's");
  }

  std::int64_t wild_number() {
    const std::uint64_t near = random_.one_in(2) ? std::uint64_t{1} << random_.below(64) : 0;
    return static_cast<std::int64_t>((random_.one_in(3) ? -near : near) + random_.below(7) - 3);
  }

  /// Any arguments must be refused, or give a view that stays in its memory.
  void view_wildly() {
    const auto axis = [&] {
      return static_cast<int>(random_.one_in(8) ? wild_number()
                                                : static_cast<std::int64_t>(random_.below(3)));
    };
    const auto lengths = [&] {
      Shape shape(random_.one_in(2) ? model_.shape.size() : random_.below(8));
      std::generate(shape.begin(), shape.end(),
                    [&] { return static_cast<std::size_t>(wild_number()); });
      return shape;
    };
    Tensor view = tensor_;
    const std::vector<std::function<Tensor()>> ways{
        [&] { return view.slice(axis(), wild_number(), wild_number(), wild_number()); },
        [&] { return view.select(axis(), wild_number()); },
        [&] { return view.reshape(lengths()); },
        [&] { return view.broadcast_to(lengths()); },
        [&] { return view.unsqueeze(axis()).transpose(axis(), axis()); },
        [&] { return Tensor(view, lengths(), lengths()); },
        [&] { return view.reinterpret(element::kAll[random_.below(element::kAll.size())]); }};
    for (int turn = 0; turn < 4; ++turn) {
      try {
        view = ways[random_.below(ways.size())]();
        if (view.get_size() < 20000) {
          view.clone(Device(), stream_);
        }
      } catch (const Exception&) {
      }
    }
  }

  Random random_;
  Device device_;
  Stream stream_;
  /// What the buffer must hold.
  std::vector<std::byte> bytes_;
  Tensor buffer_;
  Tensor tensor_;
  Model model_;
};

}  // namespace

Target views_target() {
  return {[](std::string_view input) {
            Chain(input).run();
            return true;
          },
          [] {
            std::vector<std::string> seeds;
            for (Random random(1); seeds.size() < 200;) {
              const std::vector<std::byte> bytes = random.elements(element::u8, 300);
              seeds.emplace_back(reinterpret_cast<const char*>(bytes.data()), bytes.size());
            }
            return seeds;
          }};
}

}  // namespace ovl::fuzz
