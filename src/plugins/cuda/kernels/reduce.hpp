#pragma once

// Segment reductions: see ReduceLaunch. The order of the additions depends only on the sizes and
// the splits, so results repeat.

#include "plugins/cuda/kernels/fault.hpp"
#include "plugins/cuda/kernels/values.hpp"

namespace ovl::cuda {

/// Loads in flight for each thread, and the most values that are added up before widening.
inline constexpr std::uint32_t kRowsAtOnce = 8;

struct ReduceShared {
  /// Each thread's total, in 8 bytes.
  std::uint64_t totals[kBlockThreads];
  /// The segments that hold a window's first row and its last, after each round of the search.
  long long found[10][2];
  /// The teams whose segments are left to the whole block.
  std::uint32_t left_count;
  std::uint8_t left[kBlockThreads];
};

template <class R>
class ReduceKernel {
 public:
  static OVL_RULE void run(const ReduceLaunch& launch, const Block& block) {
    const ReduceKernel kernel(launch, block);
    // The windows come first, since they take longest.
    const std::int64_t number = launch.first_block + block.index;
    const std::int64_t window_blocks = launch.windows * launch.across;
    if (number >= window_blocks) {
      kernel.reduce_segments(number - window_blocks);
    } else if (launch.joins) {
      kernel.join(kernel.part_of(number));
    } else {
      kernel.reduce_window(kernel.part_of(number));
    }
  }

 private:
  using T = typename R::Value;
  using Total = typename R::Total;

  static constexpr std::int64_t kMostRowsPerLane = 64;

  /// Some columns of a segment or a window.
  struct Part {
    std::int64_t unit;
    std::int64_t first_column;
  };

  struct Rows {
    OVL_RULE std::int64_t count() const { return end - begin; }

    std::int64_t begin;
    std::int64_t end;
  };

  OVL_RULE ReduceKernel(const ReduceLaunch& launch, const Block& block)
      : launch_(launch), block_(block), shared_(*reinterpret_cast<ReduceShared*>(block.shared)) {}

  OVL_RULE Part part_of(std::int64_t number) const {
    const std::int64_t unit = launch_.across == 1 ? number : number / launch_.across;
    return {unit, (number - unit * launch_.across) << launch_.column_bits};
  }
  OVL_RULE std::int64_t column_of(const Part& part, std::uint32_t thread) const {
    return part.first_column + (thread & ((1U << launch_.column_bits) - 1));
  }
  OVL_RULE std::uint32_t lane_of(std::uint32_t thread, std::uint32_t lane_bits) const {
    return thread >> launch_.column_bits & ((1U << lane_bits) - 1);
  }
  OVL_RULE std::uint32_t block_lane_bits() const { return kBlockBits - launch_.column_bits; }
  OVL_RULE char* total_of(std::uint32_t thread) const {
    return reinterpret_cast<char*>(&shared_.totals[thread]);
  }
  OVL_RULE char* total_of(std::int64_t window, bool starts_there, std::int64_t column) const {
    return launch_.totals + ((2 * window + (starts_there ? 1 : 0)) * launch_.width + column) * 8;
  }

  /// A bad segment is reported, and has no rows.
  OVL_RULE Rows rows_of(std::int64_t segment) const {
    const Rows rows{launch_.splits.entries[segment], launch_.splits.entries[segment + 1]};
    if (rows.begin >= 0 && rows.begin <= rows.end && rows.end <= launch_.splits.highest) {
      return rows;
    }
    if (passes(launch_.splits.judge(segment), launch_.fault)) {
      passes(launch_.splits.judge(segment + 1), launch_.fault);
    }
    return {};
  }

  OVL_RULE Total fold_values(const Rows& rows, std::int64_t column, std::uint32_t lane,
                             std::uint32_t lane_bits) const {
    using Partial = typename R::Partial;
    const std::int64_t row_bytes = launch_.width * std::int64_t{sizeof(T)};
    const char* next =
        launch_.values + (rows.begin + lane) * row_bytes + column * std::int64_t{sizeof(T)};
    auto total = R::template identity<Total>();
    OVL_NO_UNROLL
    for (std::int64_t left = (rows.count() - lane + (1 << lane_bits) - 1) >> lane_bits; left > 0;
         left -= kRowsAtOnce) {
      const auto count = static_cast<std::uint32_t>(lesser<std::int64_t>(left, kRowsAtOnce));
      T stored[kRowsAtOnce]{};
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kRowsAtOnce; ++k) {
        if (k < count) {
          stored[k] = read<T>(next);
        }
        next += row_bytes << lane_bits;
      }
      Partial values[kRowsAtOnce];
      convert_all<kRowsAtOnce>([&](std::uint32_t k) -> Partial& { return values[k]; },
                               [&](std::uint32_t k) { return stored[k]; });
      auto partial = R::template identity<Partial>();
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kRowsAtOnce; ++k) {
        partial = k < count ? R::fold(partial, values[k]) : partial;
      }
      total = R::fold(total, static_cast<Total>(partial));
    }
    return total;
  }

  /// Each thread gives `start(thread)`. Each team's first lane then calls `finish(thread, total)`.
  template <class Start, class Finish>
  OVL_RULE void fold_lanes(std::uint32_t lane_bits, const Start& start,
                           const Finish& finish) const {
    constexpr std::uint32_t kBitsAtOnce = 4;
    const auto fold = [&](std::uint32_t thread, std::uint32_t kept_bits, std::uint32_t bits) {
      auto total = read<Total>(total_of(thread));
      for (std::uint32_t k = 1; k < 1U << (bits - kept_bits); ++k) {
        total = R::fold(total,
                        read<Total>(total_of(thread + (k << (kept_bits + launch_.column_bits)))));
      }
      return total;
    };
    block_.together([&](std::uint32_t thread) { write(total_of(thread), start(thread)); });
    const std::uint32_t kept_bits = lane_bits > kBitsAtOnce ? (lane_bits + 1) / 2 : lane_bits;
    if (kept_bits != lane_bits) {
      block_.together([&](std::uint32_t thread) {
        if (lane_of(thread, lane_bits) < 1U << kept_bits) {
          write(total_of(thread), fold(thread, kept_bits, lane_bits));
        }
      });
    }
    block_.together([&](std::uint32_t thread) {
      if (lane_of(thread, lane_bits) == 0) {
        finish(thread, fold(thread, 0, kept_bits));
      }
    });
  }

  /// With the whole block as one team. It calls `give(column, lane)` and `take(column, total)`.
  template <class Give, class Take>
  OVL_RULE void fold_block(const Part& part, const Give& give, const Take& take) const {
    fold_lanes(
        block_lane_bits(),
        [&](std::uint32_t thread) {
          const std::int64_t column = column_of(part, thread);
          return column < launch_.width ? give(column, lane_of(thread, block_lane_bits()))
                                        : Total{};
        },
        [&](std::uint32_t thread, Total total) {
          if (const std::int64_t column = column_of(part, thread); column < launch_.width) {
            take(column, total);
          }
        });
  }

  template <class Take>
  OVL_RULE void fold_block(const Part& part, const Rows& rows, const Take& take) const {
    fold_block(
        part,
        [&](std::int64_t column, std::uint32_t lane) {
          return fold_values(rows, column, lane, block_lane_bits());
        },
        take);
  }

  OVL_RULE void write_result(std::int64_t segment, std::int64_t column, Total total,
                             std::int64_t count) const {
    write(launch_.results + (segment * launch_.width + column) * std::int64_t{sizeof(T)},
          R::finish(total, launch_.reduction == OVL_REDUCE_MEAN, count));
  }

  OVL_RULE void reduce_segments(std::int64_t number) const {
    const std::uint32_t lane_bits = launch_.lane_bits;
    const std::uint32_t team_bits = launch_.column_bits + lane_bits;
    const auto part_of_team = [&](std::uint32_t team) {
      return part_of((number << (kBlockBits - team_bits)) + team);
    };
    const auto exists = [&](const Part& part, std::uint32_t thread) {
      return part.unit < launch_.splits.count - 1 && column_of(part, thread) < launch_.width;
    };
    const std::int64_t most_rows = team_bits == kBlockBits
                                       ? launch_.window
                                       : lesser(kMostRowsPerLane << lane_bits, launch_.window);
    fold_lanes(
        lane_bits,
        [&](std::uint32_t thread) {
          if (thread == 0) {
            shared_.left_count = 0;
          }
          const Part part = part_of_team(thread >> team_bits);
          const Rows rows = exists(part, thread) ? rows_of(part.unit) : Rows{};
          return fold_values(rows.count() <= most_rows ? rows : Rows{}, column_of(part, thread),
                             lane_of(thread, lane_bits), lane_bits);
        },
        [&](std::uint32_t thread, Total total) {
          const Part part = part_of_team(thread >> team_bits);
          if (!exists(part, thread)) {
            return;
          }
          // A longer one is written too, so that splits which hide it leave no result unwritten.
          const std::int64_t count = rows_of(part.unit).count();
          write_result(part.unit, column_of(part, thread), total, count);
          if (count > most_rows && count <= launch_.window && thread % (1U << team_bits) == 0) {
            shared_.left[count_up(shared_.left_count)] =
                static_cast<std::uint8_t>(thread >> team_bits);
          }
        });
    for (std::uint32_t k = 0; k < shared_.left_count; ++k) {
      const Part part = part_of_team(shared_.left[k]);
      const Rows rows = rows_of(part.unit);
      fold_block(part, rows, [&](std::int64_t column, Total total) {
        write_result(part.unit, column, total, rows.count());
      });
    }
  }

  /// The last segments that start by each of two rows. Half the block searches for each, which
  /// takes three rounds for two million segments. It finds some segment even if the splits are bad.
  OVL_RULE const long long* find_segments(std::int64_t first_row, std::int64_t last_row) const {
    constexpr std::uint32_t kWayBits = kBlockBits - 1;
    const std::int64_t segments = launch_.splits.count - 1;
    std::uint32_t rounds = 0;
    while ((segments - 1) >> rounds * kWayBits != 0) {
      ++rounds;
    }
    block_.together([&](std::uint32_t thread) {
      if (thread < 2 * (rounds + 1)) {
        shared_.found[thread / 2][thread % 2] = 0;
      }
    });
    for (std::uint32_t round = 0; round < rounds; ++round) {
      block_.together([&](std::uint32_t thread) {
        const std::uint32_t side = thread >> kWayBits;
        const std::uint32_t way = thread % (1U << kWayBits);
        const std::int64_t step = std::int64_t{1} << (rounds - 1 - round) * kWayBits;
        const std::int64_t segment = shared_.found[round][side] + way * step;
        const auto starts_by = [&](std::int64_t at) {
          return at < segments && launch_.splits.entries[at] <= (side == 0 ? first_row : last_row);
        };
        const bool this_does = starts_by(segment);
        const bool next_does = starts_by(segment + step);
        if (this_does && !next_does) {
          raise_to(shared_.found[round + 1][side], segment);
        }
      });
    }
    return shared_.found[rounds];
  }

  /// A window holds parts of two long segments at most: one that started earlier, and one that
  /// starts in it.
  OVL_RULE void reduce_window(const Part& part) const {
    const std::int64_t first = part.unit * launch_.window;
    const std::int64_t past = first + launch_.window;
    const long long* const segments = find_segments(first, past - 1);
    OVL_NO_UNROLL
    for (std::uint32_t side = 0; side < 2; ++side) {
      const Rows rows = rows_of(segments[side]);
      const bool starts = side == 1;
      const bool exists =
          rows.count() > launch_.window && (starts ? rows.begin >= first && rows.begin < past
                                                   : rows.begin < first && rows.end > first);
      block_.each_thread([&](std::uint32_t thread) {
        if (starts && thread == 0 && part.first_column == 0) {
          launch_.starters[part.unit] = exists ? segments[side] : -1;
        }
      });
      if (exists) {
        fold_block(part, Rows{starts ? rows.begin : first, lesser(rows.end, past)},
                   [&](std::int64_t column, Total total) {
                     write(total_of(part.unit, starts, column), total);
                   });
      }
    }
  }

  OVL_RULE void join(const Part& part) const {
    const std::int64_t segment = launch_.starters[part.unit];
    if (segment < 0) {
      return;
    }
    const Rows rows = rows_of(segment);
    fold_block(
        part,
        [&](std::int64_t column, std::uint32_t lane) {
          auto total = R::template identity<Total>();
          for (std::int64_t window = part.unit + lane; window * launch_.window < rows.end;
               window += 1 << block_lane_bits()) {
            total = R::fold(total, read<Total>(total_of(window, window == part.unit, column)));
          }
          return total;
        },
        [&](std::int64_t column, Total total) {
          write_result(segment, column, total, rows.count());
        });
  }

  const ReduceLaunch& launch_;
  const Block& block_;
  ReduceShared& shared_;
};

}  // namespace ovl::cuda
