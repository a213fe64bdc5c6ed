#pragma once

// Conversions that go straight from device memory to device memory.

#include "plugins/cuda/kernels/values.hpp"

namespace ovl::cuda {

inline constexpr std::uint32_t kGroup = 4;

/// Consecutive elements that one instruction loads or stores.
template <class T>
struct alignas(kGroup * sizeof(T) < kChunkBytes ? kGroup * sizeof(T) : kChunkBytes) Group {
  T values[kGroup];
};

constexpr std::uint32_t groups_per_thread(std::size_t hub_width) { return hub_width <= 4 ? 4 : 2; }

template <class Hub, bool kTransforms>
class ConvertKernel {
 public:
  static OVL_RULE void run(const ConvertLaunch& launch, const Block& block) {
    block.each_thread(
        [&](std::uint32_t thread) { ConvertKernel(launch, block.index, thread).convert(); });
  }

 private:
  static constexpr std::uint32_t kItems = groups_per_thread(sizeof(Hub));
  static constexpr std::uint32_t kValues = kItems * kGroup;

  OVL_RULE ConvertKernel(const ConvertLaunch& launch, std::uint32_t block, std::uint32_t thread)
      : launch_(launch), places_(launch.groups, block, thread) {
    OVL_UNROLL
    for (std::uint32_t k = 0; k < kItems; ++k) {
      counts_[k] = lesser(launch.columns - places_.first_turns[k] * kGroup, kGroup);
      whole_ &= counts_[k] == kGroup;
    }
  }

  OVL_RULE void convert() const {
    const Conversion& conversion = launch_.conversion;
    Operands<Hub, kGroup> operands[kItems];
    if constexpr (kTransforms) {
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kItems; ++k) {
        operands[k] = {conversion, launch_.origins, places_.offsets[k]};
      }
    }
    Hub values[kValues];
    numeric::visit(conversion.from, [&](auto tag) {
      Group<typename decltype(tag)::type> groups[kItems];
      read_groups(groups);
      convert_all<kValues>(
          [&](std::uint32_t at) -> Hub& { return values[at]; },
          [&](std::uint32_t at) { return groups[at / kGroup].values[at % kGroup]; });
    });
    if constexpr (kTransforms) {
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kItems; ++k) {
        operands[k].transform(conversion, launch_.origins, places_.offsets[k], launch_.column_steps,
                              counts_[k], values + k * kGroup);
      }
    }
    numeric::visit(conversion.to, [&](auto tag) {
      Group<typename decltype(tag)::type> groups[kItems];
      convert_all<kValues>(
          [&](std::uint32_t at) -> auto& { return groups[at / kGroup].values[at % kGroup]; },
          [&](std::uint32_t at) { return numeric::decode(values[at]); });
      write_groups(groups);
    });
  }

  OVL_RULE char* address(Operand operand, std::uint32_t item, std::uint32_t column = 0) const {
    return launch_.origins[operand] +
           (places_.offsets[item][operand] +
            static_cast<std::int32_t>(column) * launch_.column_steps[operand]);
  }

  /// Columns past the end repeat the last.
  template <class T>
  OVL_RULE void read_groups(Group<T> (&groups)[kItems]) const {
    if constexpr (numeric::kIsNibble<T>) {
      if (launch_.packed[kSrc]) {
        read_packed(groups);
        return;
      }
    }
    if (whole_ && launch_.vectors[kSrc]) {
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kItems; ++k) {
        groups[k] = read<Group<T>>(address(kSrc, k));
      }
      return;
    }
    OVL_UNROLL
    for (std::uint32_t at = 0; at < kValues; ++at) {
      groups[at / kGroup].values[at % kGroup] = read<T>(source_of(at));
    }
  }

  OVL_RULE const char* source_of(std::uint32_t at) const {
    return address(kSrc, at / kGroup, lesser(at % kGroup, counts_[at / kGroup] - 1));
  }

  template <class T>
  OVL_RULE void read_packed(Group<T> (&groups)[kItems]) const {
    if (whole_ && launch_.vectors[kSrc]) {
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kItems; ++k) {
        const auto nibbles =
            read<std::uint16_t>(reinterpret_cast<const char*>(numeric::byte_of(address(kSrc, k))));
        OVL_UNROLL
        for (std::uint32_t column = 0; column < kGroup; ++column) {
          groups[k].values[column].bits = static_cast<std::uint8_t>(nibbles >> 4 * column);
        }
      }
      return;
    }
    OVL_UNROLL
    for (std::uint32_t at = 0; at < kValues; ++at) {
      groups[at / kGroup].values[at % kGroup].bits = numeric::load_nibble(source_of(at));
    }
  }

  template <class T>
  OVL_RULE void write_groups(const Group<T> (&groups)[kItems]) const {
    if constexpr (numeric::kIsNibble<T>) {
      if (launch_.packed[kDst]) {
        OVL_UNROLL
        for (std::uint32_t k = 0; k < kItems; ++k) {
          write_packed(k, groups[k]);
        }
        return;
      }
    }
    if (whole_ && launch_.vectors[kDst]) {
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kItems; ++k) {
        if (places_.exists[k]) {
          write(address(kDst, k), groups[k]);
        }
      }
      return;
    }
    OVL_UNROLL
    for (std::uint32_t at = 0; at < kValues; ++at) {
      if (places_.exists[at / kGroup] && at % kGroup < counts_[at / kGroup]) {
        write(address(kDst, at / kGroup, at % kGroup), groups[at / kGroup].values[at % kGroup]);
      }
    }
  }

  template <class T>
  OVL_RULE void write_packed(std::uint32_t item, const Group<T>& group) const {
    const std::uint32_t count = places_.exists[item] ? counts_[item] : 0;
    std::uint32_t nibbles = 0;
    OVL_UNROLL
    for (std::uint32_t column = 0; column < kGroup; ++column) {
      nibbles |= (group.values[column].bits & 15U) << 4 * column;
    }
    if (launch_.vectors[kDst] && count == kGroup) {
      write(reinterpret_cast<char*>(numeric::byte_of(address(kDst, item))),
            static_cast<std::uint16_t>(nibbles));
      return;
    }
    OVL_NO_UNROLL
    for (std::uint32_t column = 0; column < count; ++column) {
      char* const at = address(kDst, item, column);
      const auto bits = static_cast<std::uint8_t>(nibbles >> 4 * column);
      if (launch_.column_steps[kDst] == 1 && !numeric::is_high(at) && column + 1 < count) {
        *numeric::byte_of(at) = bits;
        ++column;
      } else {
        numeric::store_nibble(at, bits);
      }
    }
  }

  const ConvertLaunch& launch_;
  Places<kItems, kOperandCount> places_;
  /// The elements that each group has.
  std::uint32_t counts_[kItems];
  bool whole_ = true;
};

}  // namespace ovl::cuda
