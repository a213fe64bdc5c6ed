#pragma once

// The kernels other than copies, in the form that kernels.hpp describes.

#include "plugins/cuda/kernels/kernels.hpp"

namespace ovl::cuda {

/// Whether an entry is good. The first thread to meet a bad one describes it.
OVL_RULE bool passes(const ovl_fault& found, ovl_fault* record) {
  if (found.state == OVL_FAULT_CLEAR) {
    return true;
  }
  volatile std::uint32_t& state = record->state;
#ifdef __CUDA_ARCH__
  const bool first = state == OVL_FAULT_CLEAR && atomicCAS(&record->state, OVL_FAULT_CLEAR,
                                                           OVL_FAULT_WRITING) == OVL_FAULT_CLEAR;
#else
  const bool first = state == OVL_FAULT_CLEAR;
#endif
  if (first) {
    record->kind = found.kind;
    record->position = found.position;
    record->value = found.value;
    record->lowest = found.lowest;
    record->highest = found.highest;
    record->tag = found.tag;
#ifdef __CUDA_ARCH__
    __threadfence_system();
#endif
    state = OVL_FAULT_WRITTEN;
  }
  return false;
}

/// Calls `visit` for one thread's items, when all the threads of a launch stride over `count`.
template <class Visit>
OVL_RULE void stride_over(std::int64_t count, std::uint32_t blocks, std::uint32_t block,
                          std::uint32_t thread, const Visit& visit) {
  for (std::int64_t item = block * kBlockThreads + thread; item < count;
       item += blocks * kBlockThreads) {
    visit(item);
  }
}

template <class Word>
struct IndexKernel {
  static constexpr std::uint32_t kItems = MoveKernel<Word>::kItems;
  static constexpr int kPhases = 1;
  using Shared = NoSharedMemory;

  static OVL_RULE void run(const IndexLaunch& launch, int /*phase*/, std::uint32_t block,
                           std::uint32_t thread, Shared& /*shared*/) {
    const bool gathers = launch.indices.kind == OVL_OP_GATHER;
    Word words[kItems]{};
    char* targets[kItems]{};
    OVL_UNROLL
    for (std::uint32_t k = 0; k < kItems; ++k) {
      const std::uint32_t item = (block * kItems + k) * kBlockThreads + thread;
      if (item >= launch.move.items) {
        continue;
      }
      const Position<3> at(launch.move, item);
      const std::int64_t position =
          (at.at[kA] - reinterpret_cast<const char*>(launch.indices.entries.first)) >>
          (launch.indices.entries.wide ? 3 : 2);
      const ovl_fault index = launch.indices.judge(position);
      targets[k] = gathers ? at.at[kDst] : nullptr;
      if (!passes(index, launch.fault)) {
        continue;
      }
      if (gathers) {
        words[k] = read<Word>(at.at[kSrc] + index.value * launch.table_step);
      } else if (launch.winners == nullptr || launch.winners[index.value] == position) {
        words[k] = read<Word>(at.at[kSrc]);
        targets[k] = at.at[kDst] + index.value * launch.table_step;
      }
    }
    OVL_UNROLL
    for (std::uint32_t k = 0; k < kItems; ++k) {
      if (targets[k] != nullptr) {
        write(targets[k], words[k]);
      }
    }
  }
};

struct WinnerKernel {
  static constexpr int kPhases = 1;
  using Shared = NoSharedMemory;

  static OVL_RULE void run(const WinnerLaunch& launch, int /*phase*/, std::uint32_t block,
                           std::uint32_t thread, Shared& /*shared*/) {
    stride_over(launch.indices.count, launch.blocks, block, thread, [&](std::int64_t position) {
      const ovl_fault index = launch.indices.judge(position);
      if (index.state != OVL_FAULT_CLEAR) {
        return;
      }
      long long& winner = launch.winners[index.value];
      if (launch.clears) {
        winner = 0;
      } else {
#ifdef __CUDA_ARCH__
        atomicMax(&winner, static_cast<long long>(position));
#else
        winner = winner < position ? position : winner;
#endif
      }
    });
  }
};

/// Each lane folds its own rows. The first lane then folds the lanes, always in the same order.
template <class R>
struct ReduceKernel {
  using T = typename R::Value;
  using Total = typename R::Total;
  using Stage = ReduceLaunch::Stage;

  static constexpr int kPhases = 3;
  struct Shared {
    /// The segment that holds a window's first row, and the one that holds its last.
    std::int64_t segments[2];
    Total lanes[2][kBlockThreads];
  };

  static OVL_RULE void run(const ReduceLaunch& launch, int phase, std::uint32_t block,
                           std::uint32_t thread, Shared& shared) {
    const Place place(launch, block, thread);
    if (phase == 0) {
      if (launch.stage != Stage::short_segments && thread < 2) {
        shared.segments[thread] =
            segment_holding(launch, (place.unit + thread) * launch.window - thread);
      }
      return;
    }
    if (place.unit >= launch.units || place.column >= launch.width ||
        (phase == 2 && place.lane != 0)) {
      return;
    }
    for (std::uint32_t side = 0; side < (launch.stage == Stage::short_segments ? 1U : 2U); ++side) {
      const Share share = share_of(launch, place.unit, side, shared);
      if (!share.exists) {
        continue;
      }
      if (phase == 1) {
        shared.lanes[side][thread] = launch.stage == Stage::joins
                                         ? fold_totals(launch, place, share, side)
                                         : fold_values(launch, place, share);
        continue;
      }
      Total total = shared.lanes[side][thread];
      for (std::uint32_t lane = 1; lane < launch.lanes; ++lane) {
        total = R::fold(total, shared.lanes[side][thread + lane * launch.columns]);
      }
      if (launch.stage == Stage::windows) {
        write(total_at(launch, place.unit, side, place.column), total);
      } else {
        write(launch.results + (share.segment * launch.width + place.column) * kWidth,
              R::finish(total, launch.reduction == OVL_REDUCE_MEAN, share.end - share.begin));
      }
    }
  }

 private:
  static constexpr std::int64_t kWidth = sizeof(T);

  struct Place {
    OVL_RULE Place(const ReduceLaunch& launch, std::uint32_t block, std::uint32_t thread) {
      const std::uint32_t tile_threads = launch.columns * launch.lanes;
      const std::int64_t tile =
          (launch.first_block + block) * (kBlockThreads / tile_threads) + thread / tile_threads;
      unit = launch.tiles_across == 1 ? tile : tile / launch.tiles_across;
      column =
          (tile - unit * launch.tiles_across) * launch.columns + (thread & (launch.columns - 1));
      lane = (thread & (tile_threads - 1)) / launch.columns;
    }

    std::int64_t unit;
    std::int64_t column;
    std::uint32_t lane;
  };

  /// The rows of one segment that a tile answers for.
  struct Share {
    bool exists;
    std::int64_t segment;
    std::int64_t begin;
    std::int64_t end;
  };

  /// Some segment, even if the splits are bad.
  static OVL_RULE std::int64_t segment_holding(const ReduceLaunch& launch, std::int64_t row) {
    std::int64_t low = 0;
    for (std::int64_t high = launch.splits.count - 2; low < high;) {
      const std::int64_t middle = (low + high) / 2;
      launch.splits.entries[middle + 1] > row ? high = middle : low = middle + 1;
    }
    return low;
  }

  static OVL_RULE Share share_of(const ReduceLaunch& launch, std::int64_t unit, std::uint32_t side,
                                 const Shared& shared) {
    const std::int64_t segment =
        launch.stage == Stage::short_segments ? unit : shared.segments[side];
    std::int64_t begin = launch.splits.entries[segment];
    std::int64_t end = launch.splits.entries[segment + 1];
    if (begin < 0 || end < begin || end > launch.splits.highest) {
      if (passes(launch.splits.judge(segment), launch.fault)) {
        passes(launch.splits.judge(segment + 1), launch.fault);
      }
      begin = end = 0;
    }
    const bool is_long = end - begin > launch.window;
    if (launch.stage == Stage::short_segments) {
      // A long one is written too, so that splits which hide it leave no result uninitialised.
      return {true, segment, begin, is_long ? begin : end};
    }
    const std::int64_t first = unit * launch.window;
    const std::int64_t past = first + launch.window;
    // Side 1 is a segment that starts in this window, and side 0 one that started earlier.
    const bool exists =
        is_long && (side == 1 ? begin >= first && begin < past : begin < first && end > first);
    if (launch.stage == Stage::joins) {
      return {exists && side == 1, segment, begin, end};
    }
    return {exists, segment, side == 1 ? begin : first, end < past ? end : past};
  }

  static OVL_RULE char* total_at(const ReduceLaunch& launch, std::int64_t window,
                                 std::uint32_t side, std::int64_t column) {
    return launch.totals + ((2 * window + side) * launch.width + column) * 8;
  }

  static OVL_RULE Total fold_values(const ReduceLaunch& launch, const Place& place,
                                    const Share& share) {
    using Partial = typename R::Partial;
    constexpr std::int64_t kRowsPerPartial = 256;
    auto total = R::template identity<Total>();
    for (std::int64_t row = share.begin + place.lane; row < share.end;) {
      const std::int64_t past = row + kRowsPerPartial * launch.lanes;
      auto partial = R::template identity<Partial>();
      for (const std::int64_t end = past < share.end ? past : share.end; row < end;
           row += launch.lanes) {
        partial = R::fold(
            partial, convert_value<Partial>(
                         read<T>(launch.values + (row * launch.width + place.column) * kWidth)));
      }
      total = R::fold(total, static_cast<Total>(partial));
    }
    return total;
  }

  static OVL_RULE Total fold_totals(const ReduceLaunch& launch, const Place& place,
                                    const Share& share, std::uint32_t side) {
    auto total = R::template identity<Total>();
    for (std::int64_t window = place.unit + place.lane; window * launch.window < share.end;
         window += launch.lanes) {
      total = R::fold(total, read<Total>(total_at(launch, window, window == place.unit ? side : 0,
                                                  place.column)));
    }
    return total;
  }
};

struct CompareKernel {
  static constexpr int kPhases = 1;
  using Shared = NoSharedMemory;

  static OVL_RULE void run(const CompareLaunch& launch, int /*phase*/, std::uint32_t block,
                           std::uint32_t thread, Shared& /*shared*/) {
    bool close = true;
    numeric::visit(launch.type, [&](auto tag) {
      using T = typename decltype(tag)::type;
      stride_over(launch.count, launch.blocks, block, thread, [&](std::int64_t item) {
        const auto actual = read<T>(launch.actual + item * std::int64_t{sizeof(T)});
        const auto expected = read<T>(launch.expected + item * std::int64_t{sizeof(T)});
        close &= launch.is_close.surely(actual, expected) || launch.is_close(actual, expected);
      });
    });
    if (!close) {
      *launch.differs = 1;
    }
  }
};

template <class Visitor>
void visit_kernel(const IndexLaunch& launch, const Visitor& visitor) {
  visit_word(launch.move.width,
             [&](auto word) { visitor(numeric::Tag<IndexKernel<decltype(word)>>{}); });
}

template <class Visitor>
void visit_kernel(const WinnerLaunch& /*launch*/, const Visitor& visitor) {
  visitor(numeric::Tag<WinnerKernel>{});
}

template <class Visitor>
void visit_kernel(const ReduceLaunch& launch, const Visitor& visitor) {
  numeric::visit_reducer(launch.type, launch.reduction, [&](auto reducer) {
    visitor(numeric::Tag<ReduceKernel<typename decltype(reducer)::type>>{});
  });
}

template <class Visitor>
void visit_kernel(const CompareLaunch& /*launch*/, const Visitor& visitor) {
  visitor(numeric::Tag<CompareKernel>{});
}

}  // namespace ovl::cuda
