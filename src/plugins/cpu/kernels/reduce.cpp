// Segment reductions. Short segments of a vector go several at once, with no branch on a length.

// clang-format off
#include "plugins/cpu/kernels/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/kernels/reduce.cpp"
#include <hwy/foreach_target.h>
#include "plugins/cpu/kernels/floats-inl.hpp"
// clang-format on

#include <bit>

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {
namespace {

template <class R>
class Reduction {
 public:
  static void reduce_short(const Segments& given, std::int64_t begin, std::int64_t end,
                           Columns columns) {
    const Segments work = given;
    if (work.width == 1) {
      // Each segment takes a fixed number of vectors that suits most, and the others are done
      // again.
      const std::int64_t mean =
          (work.splits[end] - work.splits[begin]) / std::max<std::int64_t>(end - begin, 1);
      mean <= kLanes / 3   ? reduce_groups<1>(work, begin, end)
      : mean <= kLanes     ? reduce_groups<2>(work, begin, end)
      : mean <= 3 * kLanes ? reduce_groups<4>(work, begin, end)
      : mean <= 6 * kLanes ? reduce_groups<kIsCommon ? 8 : 0>(work, begin, end)
                           : reduce_groups<0>(work, begin, end);
      return;
    }
    for (std::int64_t segment = begin; segment < end; ++segment) {
      const std::int64_t first = work.splits[segment];
      const std::int64_t rows = work.splits[segment + 1] - first;
      if (rows <= kRowsPerPartial) {
        Row<Partial> partials;
        fold_rows(work, first, first + rows, columns, partials);
        write_row(work, segment, rows, columns, partials.data());
      } else if (rows <= work.piece_rows) {
        Row<Total> totals;
        total_rows(work, first, first + rows, columns, totals);
        write_row(work, segment, rows, columns, totals.data());
      }
    }
  }

  static void reduce_piece(const Segments& work, std::int64_t first_row, std::int64_t end_row,
                           Columns columns, std::uint64_t* slots) {
    Row<Total> totals;
    if (work.width == 1) {
      alignas(kLineBytes) std::array<Partial, std::size_t{kLanes}> lanes;
      hn::Store(fold_run(work, first_row, end_row - first_row), D(), lanes.data());
      totals[0] = R::template identity<Total>();
      for (const Partial lane : lanes) {
        totals[0] = R::fold(totals[0], static_cast<Total>(lane));
      }
    } else {
      total_rows(work, first_row, end_row, columns, totals);
    }
    for (std::int64_t column = 0; column < columns.count; ++column) {
      numeric::store(slots + columns.first + column, totals.data()[column]);
    }
  }

  static void join_pieces(const Segments& work, std::int64_t segment, const std::uint64_t* slots) {
    const std::int64_t rows = work.splits[segment + 1] - work.splits[segment];
    for (std::int64_t first = 0; first < work.width; first += kMostColumns) {
      const Columns columns{first, std::min(kMostColumns, work.width - first)};
      Row<Total> totals;
      std::fill_n(totals.data(), columns.count, R::template identity<Total>());
      for (std::int64_t piece = 0; piece * work.piece_rows < rows; ++piece) {
        for (std::int64_t column = 0; column < columns.count; ++column) {
          totals.data()[column] =
              R::fold(totals.data()[column],
                      numeric::load<Total>(slots + piece * work.width + first + column));
        }
      }
      write_row(work, segment, rows, columns, totals.data());
    }
  }

 private:
  using T = typename R::Value;
  using Partial = typename R::Partial;
  using Total = typename R::Total;
  using D = hn::ScalableTag<Partial>;
  using Vector = hn::Vec<D>;
  using Length = hn::TFromD<hn::RebindToSigned<D>>;

  template <class Number>
  struct alignas(kLineBytes) Row : std::array<Number, kMostColumns> {};

  static constexpr std::int64_t kLanes = kVectorBytes / kWidth<Partial>;
  /// Independent sums, enough to hide the latency of an addition.
  static constexpr std::int64_t kStep = 4 * kLanes;
  /// Worth the size of the longest loop.
  static constexpr bool kIsCommon = std::is_same_v<T, float> && R::kFold == numeric::Fold::sum;
  static constexpr std::int64_t kRowsPerPartial = 128;

  static HWY_INLINE Vector identity() { return hn::Set(D(), R::template identity<Partial>()); }

  /// R::fold on vectors.
  static HWY_INLINE Vector fold(Vector left, Vector right) {
    if constexpr (R::kFold == numeric::Fold::sum) {
      return hn::Add(left, right);
    } else {
      auto wins = R::kFold == numeric::Fold::min ? hn::Lt(right, left) : hn::Lt(left, right);
      if constexpr (numeric::kIsFloat<T>) {
        wins = hn::Or(wins, hn::IsNaN(right));
      }
      return hn::IfThenElse(wins, right, left);
    }
  }

  /// Pads what lies past the values.
  static HWY_NOINLINE Vector load_slowly(const Segments& work, std::int64_t index) {
    std::array<Partial, std::size_t{kLanes}> lanes{};
    const std::int64_t count =
        std::min(kLanes, (work.values_end - work.values) / kWidth<T> - index);
    for (std::int64_t lane = 0; lane < count; ++lane) {
      lanes.data()[lane] =
          numeric::decode(numeric::load<T>(work.values + (index + lane) * kWidth<T>));
    }
    return hn::LoadU(D(), lanes.data());
  }

  /// Unless kChecked, the whole vector lies within the values.
  template <bool kChecked = true>
  static HWY_INLINE Vector load(const Segments& work, std::int64_t index) {
    if (kChecked && HWY_UNLIKELY((index + kLanes) * kWidth < T >> work.values_end - work.values)) {
      return load_slowly(work, index);
    }
    if constexpr (std::is_same_v<T, Partial>) {
      return hn::LoadU(D(), as<T>(work.values + index * kWidth<T>));
    } else if constexpr (kIsFusedSource<T>) {
      return load_floats<T>(work.values + index * kWidth<T>);
    } else {
      return load_slowly(work, index);
    }
  }

  /// Vector `k` of a run that starts at `first`, with the identity past its length.
  template <bool kChecked>
  static HWY_INLINE Vector load_part(const Segments& work, std::int64_t first, Length length,
                                     std::int64_t k) {
    const hn::RebindToSigned<D> d;
    const auto inside = hn::Lt(hn::Iota(d, static_cast<Length>(k * kLanes)), hn::Set(d, length));
    return hn::IfThenElse(hn::RebindMask(D(), inside), load<kChecked>(work, first + k * kLanes),
                          identity());
  }

  /// Leaves a vector whose lanes fold to the result.
  static HWY_INLINE Vector fold_run(const Segments& work, std::int64_t first, std::int64_t length) {
    std::array<Vector, 4> sums{identity(), identity(), identity(), identity()};
    const std::int64_t end = first + length;
    for (; first + kStep <= end; first += kStep) {
      prefetch_run<T>(work.values, first, kStep);
      for (std::int64_t k = 0; k < 4; ++k) {
        sums.data()[k] = fold(sums.data()[k], load<false>(work, first + k * kLanes));
      }
    }
    for (std::int64_t k = 0; k < 4; ++k) {
      sums.data()[k] =
          fold(sums.data()[k], load_part<true>(work, first, static_cast<Length>(end - first), k));
    }
    return fold(fold(sums[0], sums[1]), fold(sums[2], sums[3]));
  }

  /// With kLanes vectors, each lane of the result is the fold of one.
  template <std::int64_t kCount>
  static HWY_INLINE Vector fold_across(const Vector* vectors) {
    if constexpr (kCount == 1) {
      return *vectors;
    } else {
      const Vector low = fold_across<kCount / 2>(vectors);
      const Vector high = fold_across<kCount / 2>(vectors + kCount / 2);
      return fold(hn::ConcatEven(D(), high, low), hn::ConcatOdd(D(), high, low));
    }
  }

  template <std::int64_t kParts>
  static HWY_NOINLINE void reduce_groups(const Segments& given, std::int64_t begin,
                                         std::int64_t end) {
    const Segments work = given;
    for (; begin < end; begin += kLanes) {
      const std::int64_t count = std::min(kLanes, end - begin);
      const std::byte* bounds = work.splits.first + begin * 8;
      std::array<std::int64_t, std::size_t{kLanes + 1}> widened;
      if (!work.splits.wide || count < kLanes) {
        for (std::int64_t k = 0; k <= kLanes; ++k) {
          widened.data()[k] = work.splits[begin + std::min(k, count)];
        }
        bounds = reinterpret_cast<const std::byte*>(widened.data());
      } else {
        prefetch_run<std::int64_t>(bounds, 0, kLanes);
      }
      reduce_group<kParts>(work, begin, count, bounds);
    }
  }

  /// What fold_run gives for a run of at most kParts vectors.
  template <std::int64_t kParts, std::int64_t kSums = std::min<std::int64_t>(kParts, 4)>
  static HWY_INLINE Vector fold_parts(const Segments& work, std::int64_t first, Length length,
                                      std::int64_t k = 0) {
    if constexpr (kSums > 1) {
      return fold(fold_parts<kParts, kSums / 2>(work, first, length, k),
                  fold_parts<kParts, kSums / 2>(work, first, length, k + kSums / 2));
    } else if constexpr (kParts == 8) {
      return fold(load_part<false>(work, first, length, k),
                  load_part<false>(work, first, length, k + 4));
    } else {
      return load_part<false>(work, first, length, k);
    }
  }

  /// Reduces `count` segments of a vector, whose kLanes + 1 bounds are i64.
  template <std::int64_t kParts>
  static HWY_INLINE void reduce_group(const Segments& work, std::int64_t segment,
                                      std::int64_t count, const std::byte* bounds) {
    const auto bound = [=](std::size_t k) { return numeric::load<std::int64_t>(bounds + 8 * k); };
    alignas(kLineBytes) std::array<Length, std::size_t{kLanes}> lengths;
    for (std::size_t k = 0; k < kLanes; ++k) {
      // What is left of a length too long for a lane belongs to a segment that goes in pieces.
      lengths[k] = static_cast<Length>(bound(k + 1) - bound(k));
    }

    std::array<Vector, std::size_t{kLanes}> vectors;
    std::uint64_t again = (std::uint64_t{1} << kLanes) - 1;
    if constexpr (kParts != 0) {
      if ((bound(kLanes) + kParts * kLanes) * kWidth<T> <= work.values_end - work.values) {
        prefetch_run<T>(work.values, bound(0), kParts * kLanes * kLanes / 2);
#pragma GCC unroll 16
        for (std::size_t k = 0; k < kLanes; ++k) {
          vectors[k] = fold_parts<kParts>(work, bound(k), lengths[k]);
        }
        const hn::RebindToSigned<D> d;
        again = 0;
        hn::StoreMaskBits(d, hn::Gt(hn::Load(d, lengths.data()), hn::Set(d, kParts * kLanes)),
                          reinterpret_cast<std::uint8_t*>(&again));
      }
    }
    for (; again != 0; again &= again - 1) {
      const auto k = static_cast<std::size_t>(std::countr_zero(again));
      const std::int64_t length = bound(k + 1) - bound(k);
      vectors[k] = fold_run(work, bound(k), length > work.piece_rows ? 0 : length);
    }
    // A sum of -0 alone, and which of two NaNs wins, would depend on how many vectors it took.
    Vector results = fold(identity(), fold_across<kLanes>(vectors.data()));
    if constexpr (numeric::kIsFloat<T> && R::kFold == numeric::Fold::sum) {
      results = hn::IfThenElse(hn::IsNaN(results),
                               hn::Set(D(), std::numeric_limits<Partial>::quiet_NaN()), results);
    }

    std::byte* const to = work.results + segment * kWidth<T>;
    if (std::is_same_v<T, Partial> && !work.mean && count == kLanes) {
      hn::StoreU(results, D(), as<Partial>(to));
      return;
    }
    std::array<Partial, std::size_t{kLanes}> lanes;
    std::array<std::byte, kLanes * sizeof(T)> finished;
    hn::StoreU(results, D(), lanes.data());
    for (std::size_t k = 0; k < kLanes; ++k) {
      numeric::store(&finished[k * sizeof(T)], R::finish(lanes[k], work.mean, lengths[k]));
    }
    copy_part(to, finished.data(), count * kWidth<T>);
  }

  /// Lanes past the columns hold anything.
  static HWY_INLINE void fold_rows(const Segments& work, std::int64_t begin, std::int64_t end,
                                   Columns columns, Row<Partial>& partials) {
    if (columns.count <= kLanes) {
      Vector sum = identity();
      for (std::int64_t row = begin; row < end; ++row) {
        sum = fold(sum, load(work, row * work.width + columns.first));
      }
      hn::Store(sum, D(), partials.data());
      return;
    }
    for (std::int64_t column = 0; column < columns.count; column += kLanes) {
      hn::Store(identity(), D(), partials.data() + column);
    }
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t first = row * work.width + columns.first;
      for (std::int64_t column = 0; column < columns.count; column += kLanes) {
        Partial* const sums = partials.data() + column;
        prefetch_run<T>(work.values, first + column, kLanes);
        hn::Store(fold(hn::Load(D(), sums), load(work, first + column)), D(), sums);
      }
    }
  }

  static HWY_NOINLINE void total_rows(const Segments& work, std::int64_t begin, std::int64_t end,
                                      Columns columns, Row<Total>& totals) {
    std::fill_n(totals.data(), columns.count, R::template identity<Total>());
    for (; begin < end; begin += kRowsPerPartial) {
      Row<Partial> partials;
      fold_rows(work, begin, std::min(begin + kRowsPerPartial, end), columns, partials);
      for (std::int64_t column = 0; column < columns.count; ++column) {
        totals.data()[column] =
            R::fold(totals.data()[column], static_cast<Total>(partials.data()[column]));
      }
    }
  }

  template <class Number>
  static HWY_INLINE void write_row(const Segments& work, std::int64_t segment, std::int64_t rows,
                                   Columns columns, const Number* folded) {
    std::byte* HWY_RESTRICT to = work.results + (segment * work.width + columns.first) * kWidth<T>;
    for (std::int64_t column = 0; column < columns.count; ++column) {
      numeric::store(to + column * kWidth<T>, R::finish(folded[column], work.mean, rows));
    }
  }
};

SegmentKernels find(const ovl_reduce_op& op) {
  return numeric::visit_reducer(
      numeric::type_of(op.src).id(), op.reduction, []<class R>(numeric::Tag<R>) {
        return SegmentKernels{Reduction<R>::reduce_short, Reduction<R>::reduce_piece,
                              Reduction<R>::join_pieces};
      });
}

ReduceKernels kernels() { return {find}; }

}  // namespace
}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace ovl::cpu {

ReduceKernels reduce_kernels(InstructionSet isa) {
  return OVL_CALL_FOR(isa, kernels, ReduceKernels);
}

}  // namespace ovl::cpu
#endif
