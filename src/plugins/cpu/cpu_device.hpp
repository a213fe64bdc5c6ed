#pragma once

#include <array>
#include <optional>
#include <span>

#include "core/float_mode.hpp"
#include "openvino_like/plugin.h"
#include "plugins/cpu/block_copier.hpp"
#include "plugins/cpu/converter.hpp"

namespace ovl::cpu {

class CpuDevice {
 public:
  explicit CpuDevice(InstructionSet isa);

  void run_batch(std::span<const ovl_op* const> ops, const ovl_context& context) const {
    if (ops.size() > 1 && try_as_a_whole(ops, context)) {
      return;
    }
    for (const ovl_op* op : ops) {
      numeric::visit_descriptor(*op, [&](const auto& whole) { run(whole, context); });
    }
  }

  /// False if it is better submitted.
  bool prepare(const ovl_copy_op& copy, ovl_prepared_copy*& prepared) const;

 private:
  void run(const ovl_copy_op& copy, const ovl_context& context) const {
    if (!try_short_conversion(copy)) {
      run_copy(copy, context);
    }
  }
  void run(const ovl_index_op& op, const ovl_context& context) const;
  void run(const ovl_reduce_op& op, const ovl_context& context) const;
  void run(const ovl_compare_op& op, const ovl_context& context) const;

  static constexpr std::size_t kTypeCount = element::detail::kTraits.size();
  // Few enough to stay on one thread at any width.
  static constexpr std::int64_t kShortElements = 8192;

  /// One short dense run takes less time to convert than to cut into tiles.
  bool try_short_conversion(const ovl_copy_op& copy) const {
    const Converter& converter = converters_[copy.src.type][copy.dst.type];
    if (copy.rank != 1 || copy.transform != OVL_TRANSFORM_NONE || converter.to_width() == 0 ||
        copy.extents[0] > kShortElements || copy.src.strides[0] != 1 || copy.dst.strides[0] != 1) {
      return false;
    }
    auto* to = static_cast<std::byte*>(copy.dst.base) + copy.dst.offset * converter.to_width();
    const auto* from =
        static_cast<std::byte*>(copy.src.base) + copy.src.offset * converter.from_width();
    if (to == from) {
      return false;
    }
    const numeric::StandardFloatMode mode;
    converter(to, from, copy.extents[0], nullptr, nullptr);
    return true;
  }

  bool is_worth_timing(std::int64_t traffic) const {
    // Shorter runs differ more by chance than by their way.
    constexpr std::int64_t kLeastBytes = std::int64_t{256} * 1024;
    return traffic >= std::min(kLeastBytes, cache_bytes_);
  }
  /// For copies that may run in any order.
  bool try_as_a_whole(std::span<const ovl_op* const> ops, const ovl_context& context) const;
  void run_copy(const ovl_copy_op& copy, const ovl_context& context) const;
  /// By blocks or by tiles. False if that way cannot do it, or is no different from another.
  bool try_copy(const ovl_copy_op& copy, std::int64_t traffic, const ovl_context& context,
                Way way) const;
  bool try_tiles(const ovl_copy_op& copy, std::int64_t traffic, const ovl_context& context,
                 Way way) const;
  /// Calls `try_run(way)` until it returns true, as it must for one that `only_streams`.
  template <class Hash, class TryRun>
  void choose_and_run(std::int64_t traffic, const ovl_context& context, const Hash& hash,
                      const TryRun& try_run) const;
  /// A bound on the longest segment, or nothing after describing a bad entry.
  std::optional<std::int64_t> check(const numeric::IndexRule& rule, ovl_fault& fault,
                                    const ovl_context& context) const;

  Kernels kernels_;
  std::int64_t cache_bytes_;
  /// Empty for equal, packed and complex types.
  std::array<std::array<Converter, kTypeCount>, kTypeCount> converters_;
};

}  // namespace ovl::cpu
