#include "plugins/cpu/converter.hpp"

#include <algorithm>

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

Converter::Converter(const ConvertKernels& kernels, element::Type from, element::Type to, Hub hub,
                     Operands operands, bool streaming)
    : to_width_(static_cast<std::uint8_t>(to.size())),
      from_width_(static_cast<std::uint8_t>(from.size())) {
  if (const Stage fused =
          hub == Hub::f32 ? kernels.find_fused(from, to, operands, streaming) : nullptr) {
    stages_[stage_count_++] = fused;
    streams_ = streaming;
    return;
  }
  const element::Type held = held_type(hub);
  if (from != held) {
    stages_[stage_count_++] = kernels.find_widen(from, hub);
  }
  if (operands != Operands::none) {
    stages_[stage_count_++] = kernels.find_normalize(hub, operands);
    operand_step_ = static_cast<std::uint8_t>(operands == Operands::arrays ? held.size() : 0);
  }
  if (to != held) {
    stages_[stage_count_++] = kernels.find_narrow(hub, to);
  }
}

void Converter::run_in_blocks(std::byte* to, const std::byte* from, std::int64_t count,
                              const std::byte* a, const std::byte* b) const {
  alignas(kLineBytes) std::array<std::array<std::byte, kBlockElements * sizeof(double)>, 2> blocks;
  for (std::int64_t first = 0; first < count; first += kBlockElements) {
    const std::int64_t length = std::min(kBlockElements, count - first);
    const std::byte* input = from + first * from_width_;
    for (std::size_t k = 0; k < stage_count_; ++k) {
      std::byte* output = k + 1 == stage_count_ ? to + first * to_width_ : blocks[k].data();
      stages_[k](output, input, length, a + first * operand_step_, b + first * operand_step_);
      input = output;
    }
  }
}

}  // namespace ovl::cpu
