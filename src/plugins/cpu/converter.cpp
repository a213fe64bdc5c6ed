#include "plugins/cpu/converter.hpp"

#include <algorithm>
#include <utility>

namespace ovl::cpu {
namespace {

using numeric::Hub;

// Short enough that reading the source and writing the destination overlap in time.
constexpr std::int64_t kBlockElements = 256;

element::Type held_type(Hub hub) {
  return numeric::visit(hub, []<class T>(numeric::Tag<T>) {
    return element::from<decltype(numeric::decode(T{}))>();
  });
}

}  // namespace

Converter::Converter(const Kernels& kernels, const Conversion& conversion)
    : to_width_(static_cast<std::uint8_t>(conversion.to.size())),
      from_width_(static_cast<std::uint8_t>(conversion.from.size())) {
  if (const Stage fused = kernels.find_fused(conversion)) {
    stages_[stage_count_++] = fused;
    return;
  }
  prefetches_ = conversion.streaming;
  stream_ = conversion.streaming ? kernels.rows.find_streaming(byte_run(1)) : nullptr;
  const Hub hub = conversion.hub;
  const element::Type held = held_type(hub);
  operand_step_ =
      static_cast<std::uint8_t>(conversion.operands == Operands::arrays ? held.size() : 0);
  // One half of the way may still have a fused stage, which has the hardware's f16 instructions.
  if (conversion.from != held) {
    const Stage fused = kernels.find_fused({conversion.from, held, hub});
    stages_[stage_count_++] =
        fused != nullptr ? fused : kernels.convert.find_widen(conversion.from, hub);
  }
  if (conversion.transform != OVL_TRANSFORM_NONE) {
    Conversion rest = conversion;
    rest.from = held;
    if (const Stage fused = kernels.find_fused(rest)) {
      stages_[stage_count_++] = fused;
      stream_ = nullptr;
      return;
    }
    stages_[stage_count_++] = kernels.convert.find_transform(conversion);
    if (numeric::quantizes(conversion.transform)) {
      return;
    }
  }
  if (conversion.to != held) {
    const Stage fused =
        held != element::f32 ? nullptr : kernels.find_fused({held, conversion.to, Hub::f32});
    stages_[stage_count_++] =
        fused != nullptr ? fused : kernels.convert.find_narrow(hub, conversion.to);
  }
}

void Converter::run_in_blocks(std::byte* to, const std::byte* from, std::int64_t count,
                              const std::byte* a, const std::byte* b) const {
  constexpr std::int64_t kAheadBytes = 4096;
  alignas(kLineBytes) std::array<std::array<std::byte, kBlockElements * sizeof(double)>, 2> blocks;
  // In a long run from memory, reads go ahead and streamed blocks end on lines.
  const bool is_long = prefetches_ && count > 2 * kBlockElements;
  std::int64_t length = is_long ? bytes_to_next_line(to) / to_width_ : 0;
  for (std::int64_t first = 0; first < count; first += std::exchange(length, 0)) {
    length = std::min(length != 0 ? length : kBlockElements, count - first);
    const std::byte* input = from + first * from_width_;
    std::byte* const result = to + first * to_width_;
    for (std::int64_t at = 0; is_long && at < length * from_width_; at += kLineBytes) {
      prefetch(input, at + kAheadBytes);
    }
    for (std::size_t k = 0; k < stage_count_; ++k) {
      std::byte* output =
          k + 1 == stage_count_ && stream_ == nullptr ? result : blocks[k % 2].data();
      stages_[k](output, input, length, a + first * operand_step_, b + first * operand_step_);
      input = output;
    }
    if (stream_ != nullptr) {
      stream_(byte_run(length * to_width_), result, input);
    }
  }
}

}  // namespace ovl::cpu
