#pragma once

#include <array>

#include "plugins/cpu/kernels/kernels.hpp"

namespace ovl::cpu {

/// Converts runs of consecutive elements: with one fused stage where there is one, or else by
/// widening, transforming and narrowing blocks that stay in the first-level cache.
class Converter {
 public:
  Converter() = default;
  Converter(const Kernels& kernels, const Conversion& conversion);

  /// 0 for an empty one.
  std::int64_t to_width() const { return to_width_; }
  std::int64_t from_width() const { return from_width_; }

  void operator()(std::byte* to, const std::byte* from, std::int64_t count, const std::byte* a,
                  const std::byte* b) const {
    if (stage_count_ == 1 && stream_ == nullptr) {
      stages_[0](to, from, count, a, b);
    } else {
      run_in_blocks(to, from, count, a, b);
    }
  }

 private:
  void run_in_blocks(std::byte* to, const std::byte* from, std::int64_t count, const std::byte* a,
                     const std::byte* b) const;

  std::array<Stage, 3> stages_{};
  std::uint8_t stage_count_ = 0;
  std::uint8_t to_width_ = 0;
  std::uint8_t from_width_ = 0;
  /// 0 unless the operands are arrays.
  std::uint8_t operand_step_ = 0;
  bool prefetches_ = false;
  /// Writes each block past the caches, where no stage does.
  Mover stream_ = nullptr;
};

}  // namespace ovl::cpu
