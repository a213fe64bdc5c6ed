#pragma once

// Gathers and scatters.

#include "plugins/cuda/kernels/fault.hpp"
#include "plugins/cuda/kernels/move.hpp"

namespace ovl::cuda {

template <class Word>
struct IndexKernel {
  static constexpr std::uint32_t kItems = lesser(words_per_thread(sizeof(Word)), 4U);

  static OVL_RULE void run(const IndexLaunch& launch, const Block& block) {
    block.each_thread([&](std::uint32_t thread) {
      const Places<kItems, 3> places(launch.words, block.index, thread);
      const auto position = [&](std::uint32_t k) {
        return launch.first_position + places.offsets[k][kA];
      };
      const bool gathers = launch.indices.kind == OVL_OP_GATHER;
      std::int64_t rows[kItems];
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kItems; ++k) {
        rows[k] = launch.indices.entries[position(k)];
      }
      bool good[kItems];
      Word words[kItems]{};
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kItems; ++k) {
        good[k] = rows[k] >= 0 && rows[k] <= launch.indices.highest;
        if (good[k]) {
          words[k] = read<Word>(launch.from + places.offsets[k][kSrc] +
                                (gathers ? rows[k] * launch.table_step : 0));
        }
      }
      bool writes[kItems];
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kItems; ++k) {
        writes[k] =
            places.exists[k] && (gathers || (good[k] && wins(launch, position(k), rows[k])));
      }
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kItems; ++k) {
        if (writes[k]) {
          write(launch.to + places.offsets[k][kDst] + (gathers ? 0 : rows[k] * launch.table_step),
                words[k]);
        }
        if (!good[k]) {
          passes(launch.indices.judge(position(k)), launch.fault);
        }
      }
    });
  }

 private:
  static OVL_RULE bool wins(const IndexLaunch& launch, std::int64_t position, std::int64_t row) {
    if (launch.winners != nullptr) {
      return launch.winners[row] == position;
    }
    bool last = true;
    for (std::int64_t later = position + 1; later < launch.indices.count; ++later) {
      last &= launch.indices.entries[later] != row;
    }
    return last;
  }
};

struct WinnerKernel {
  static constexpr std::uint32_t kItems = 4;

  static OVL_RULE void run(const WinnerLaunch& launch, const Block& block) {
    const auto for_each_good = [&](const auto& visit) {
      block.together([&](std::uint32_t thread) {
        const std::int64_t first = std::int64_t{block.index} * kItems * kBlockThreads + thread;
        std::int64_t rows[kItems];
        OVL_UNROLL
        for (std::uint32_t k = 0; k < kItems; ++k) {
          const std::int64_t position = first + std::int64_t{k} * kBlockThreads;
          rows[k] = position < launch.indices.count ? launch.indices.entries[position] : -1;
        }
        OVL_UNROLL
        for (std::uint32_t k = 0; k < kItems; ++k) {
          if (rows[k] >= 0 && rows[k] <= launch.indices.highest) {
            visit(launch.winners[rows[k]], first + std::int64_t{k} * kBlockThreads);
          }
        }
      });
    };
    if (launch.clears) {
      for_each_good([](long long& winner, std::int64_t /*position*/) { winner = 0; });
    }
    if (launch.marks) {
      for_each_good([](long long& winner, std::int64_t position) { raise_to(winner, position); });
    }
  }
};

}  // namespace ovl::cuda
