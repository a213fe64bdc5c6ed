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
    if (const Winners& winners = launch.winners; winners.positions != nullptr) {
      for (std::uint64_t slot = winners.first_slot(row);; slot = winners.next_slot(slot)) {
        const long long held = winners.positions[slot];
        if (held == position || held == Winners::kNone || launch.indices.entries[held] == row) {
          return held == position;
        }
      }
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
    const auto stride_over = [&](std::int64_t count, const auto& visit) {
      block.together([&](std::uint32_t thread) {
        for (std::int64_t item = std::int64_t{block.index} * kBlockThreads + thread; item < count;
             item += std::int64_t{launch.blocks} * kBlockThreads) {
          visit(item);
        }
      });
    };
    if (launch.clears) {
      stride_over(static_cast<std::int64_t>(launch.winners.slots()),
                  [&](std::int64_t slot) { launch.winners.positions[slot] = Winners::kNone; });
    }
    if (launch.marks) {
      stride_over(launch.indices.count, [&](std::int64_t position) { mark(launch, position); });
    }
  }

 private:
  static OVL_RULE void mark(const WinnerLaunch& launch, std::int64_t position) {
    const Winners& winners = launch.winners;
    const std::int64_t row = launch.indices.entries[position];
    for (std::uint64_t slot = winners.first_slot(row);; slot = winners.next_slot(slot)) {
      const long long held = replace(winners.positions[slot], Winners::kNone, position);
      if (held == Winners::kNone) {
        return;
      }
      if (launch.indices.entries[held] == row) {
        raise_to(winners.positions[slot], position);
        return;
      }
    }
  }
};

}  // namespace ovl::cuda
