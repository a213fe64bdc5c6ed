#pragma once

#include "plugins/cuda/kernels/values.hpp"

namespace ovl::cuda {

struct CompareKernel {
  static constexpr std::uint32_t kItems = 8;

  static OVL_RULE void run(const CompareLaunch& launch, const Block& block) {
    const std::int64_t first = std::int64_t{block.index} * kItems * kBlockThreads;
    const auto last = static_cast<std::uint32_t>(
        lesser<std::int64_t>(launch.count - first, std::int64_t{kItems} * kBlockThreads) - 1);
    numeric::visit(launch.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      block.each_thread([&](std::uint32_t thread) {
        const auto value = [&](const char* run, std::uint32_t k) {
          return read<T>(run + first * std::int64_t{sizeof(T)} +
                         lesser(k * kBlockThreads + thread, last) * sizeof(T));
        };
        decltype(numeric::decode(T{})) values[2][kItems];
        T stored[2][kItems];
        OVL_UNROLL
        for (std::uint32_t k = 0; k < kItems; ++k) {
          stored[0][k] = value(launch.actual, k);
          stored[1][k] = value(launch.expected, k);
        }
        convert_all<2 * kItems>(
            [&](std::uint32_t k) -> auto& { return values[k % 2][k / 2]; },
            [&](std::uint32_t k) { return stored[k % 2][k / 2]; });
        bool sure = true;
        OVL_UNROLL
        for (std::uint32_t k = 0; k < kItems; ++k) {
          sure &= launch.is_close.surely(values[0][k], values[1][k]);
        }
        OVL_NO_UNROLL
        for (std::uint32_t k = 0; !sure && k < kItems; ++k) {
          if (!launch.is_close(value(launch.actual, k), value(launch.expected, k))) {
            *launch.differs = 1;
            return;
          }
        }
      });
    });
  }
};

}  // namespace ovl::cuda
