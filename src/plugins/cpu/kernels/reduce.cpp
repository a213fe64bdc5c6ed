// Segment reductions. Short segments of a vector go several at once, with no branch on a length.

// clang-format off
#include "plugins/cpu/kernels/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/kernels/reduce.cpp"
#include <hwy/foreach_target.h>
#include "plugins/cpu/kernels/floats-inl.hpp"
// clang-format on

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
      for (; begin + kLanes <= end; begin += kLanes) {
        reduce_group(work, begin, kLanes);
      }
      if (begin < end) {
        reduce_group(work, begin, end - begin);
      }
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
      alignas(kLineBytes) std::array<Partial, kLanes> lanes;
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
    std::array<Partial, kLanes> lanes{};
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

  /// Folds kCount vectors from `vector_of(first)` on. At kLanes, each lane holds one's result.
  template <std::int64_t kCount, class Source>
  static HWY_INLINE Vector fold_across(const Source& vector_of, std::size_t first) {
    if constexpr (kCount == 1) {
      return vector_of(first);
    } else {
      const Vector low = fold_across<kCount / 2>(vector_of, first);
      const Vector high = fold_across<kCount / 2>(vector_of, first + kCount / 2);
      return fold(hn::ConcatEven(D(), high, low), hn::ConcatOdd(D(), high, low));
    }
  }

  /// Reduces up to kLanes segments of a vector. All three ways add in the same order.
  static HWY_INLINE void reduce_group(const Segments& work, std::int64_t segment,
                                      std::int64_t count) {
    std::array<std::int64_t, kLanes + 1> bounds;
    if (work.splits.wide && count == kLanes) {
      std::memcpy(bounds.data(), work.splits.first + segment * 8, sizeof bounds);
    } else {
      for (std::int64_t k = 0; k <= kLanes; ++k) {
        bounds.data()[k] = work.splits[segment + std::min(k, count)];
      }
    }
    std::array<Length, kLanes> lengths;
    std::int64_t any_length = 0;
    for (std::size_t k = 0; k < kLanes; ++k) {
      const std::int64_t length = bounds[k + 1] - bounds[k];
      lengths[k] = static_cast<Length>(length);
      any_length |= length;
    }

    Vector results;
    const bool has_margin = (bounds.back() + kStep) * kWidth<T> <= work.values_end - work.values;
    if (has_margin && any_length < kLanes) {
      prefetch_run<T>(work.values, bounds[0], kStep);
      results = fold_across<kLanes>(
          [&](std::size_t k) HWY_ATTR { return load_part<false>(work, bounds[k], lengths[k], 0); },
          0);
    } else {
      std::array<Vector, kLanes> vectors;
      for (std::size_t k = 0; k < kLanes; ++k) {
        const std::int64_t length = bounds[k + 1] - bounds[k];
        if (has_margin && length <= kStep) {
          prefetch_run<T>(work.values, bounds[k], kStep / 2);
          const auto part = [&](std::int64_t which) HWY_ATTR {
            return load_part<false>(work, bounds[k], lengths[k], which);
          };
          vectors[k] = fold(fold(part(0), part(1)), fold(part(2), part(3)));
        } else {
          vectors[k] = fold_run(work, bounds[k], length > work.piece_rows ? 0 : length);
        }
      }
      results = fold_across<kLanes>([&](std::size_t k) HWY_ATTR { return vectors[k]; }, 0);
    }

    std::byte* const to = work.results + segment * kWidth<T>;
    if (std::is_same_v<T, Partial> && !work.mean && count == kLanes) {
      hn::StoreU(results, D(), as<Partial>(to));
      return;
    }
    std::array<Partial, kLanes> lanes;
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
