// Transposes in registers. Included once for each Highway target.

#if defined(OVL_CPU_STRIPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OVL_CPU_STRIPS_INL
#undef OVL_CPU_STRIPS_INL
#else
#define OVL_CPU_STRIPS_INL
#endif

#include "plugins/cpu/kernels/lines-inl.hpp"

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {

/// Elements in a 16-byte block, within which vectors shuffle cheaply.
template <class T>
constexpr std::size_t kBlock = 16 / sizeof(T);

/// Transposes the square that each 16-byte block of these vectors forms.
template <class D, class V, std::size_t kCount>
HWY_INLINE void transpose_blocks(D d, std::array<V, kCount>& vectors) {
#pragma GCC unroll 4
  for (std::size_t round = 1; round < kCount; round *= 2) {
    const std::array<V, kCount> before = vectors;
#pragma GCC unroll 8
    for (std::size_t k = 0; k < kCount / 2; ++k) {
      vectors[2 * k] = hn::InterleaveLower(d, before[k], before[k + kCount / 2]);
      vectors[2 * k + 1] = hn::InterleaveUpper(d, before[k], before[k + kCount / 2]);
    }
  }
}

struct EvenColumns {
  HWY_INLINE const std::byte* operator()(std::int64_t index) const { return first + index * step; }

  const std::byte* first;
  std::int64_t step;
};

/// The part of a transpose that fits in registers: kRows destination rows of one vector each.
template <class T, std::int64_t kBytes>
struct Strip {
  static constexpr std::int64_t kCols = kBytes / kWidth<T>;
  static constexpr std::int64_t kRows = strip_height(kBytes) / kWidth<T>;

  using D = hn::FixedTag<T, static_cast<std::size_t>(kCols)>;
  using Vectors = std::array<hn::Vec<D>, kBlock<T>>;

  /// Wide vectors take their halves from two columns, so the loads do one step of the shuffling.
  template <class Column>
  static HWY_INLINE Vectors load_transposed(const Column& column, std::int64_t first) {
    const D d;
    Vectors vectors;
#pragma GCC unroll 16
    for (std::size_t k = 0; k < kBlock<T>; ++k) {
      const std::int64_t index = first + static_cast<std::int64_t>(k);
      if constexpr (kBytes == 16) {
        vectors[k] = hn::LoadU(d, as<T>(column(index)));
      } else {
        const hn::Half<D> half;
        vectors[k] = hn::Combine(d, hn::LoadU(half, as<T>(column(index + kCols / 2))),
                                 hn::LoadU(half, as<T>(column(index))));
      }
    }
    transpose_blocks(d, vectors);
    return vectors;
  }

  /// Calls `take(row, vector)` for each destination row, the first last. `column(index)` gives a
  /// column's start.
  template <class Column, class Take>
  static HWY_INLINE void for_each_row(const Column& column, const Take& take) {
    constexpr auto kSide = static_cast<std::int64_t>(kBlock<T>);
    const Vectors first = load_transposed(column, 0);
    if constexpr (kBytes == 64) {
      const Vectors second = load_transposed(column, kSide);
#pragma GCC unroll 16
      for (std::size_t k = kBlock<T>; k-- > 0;) {
        const auto row = static_cast<std::int64_t>(k);
        take(row + kSide, hn::OddEvenBlocks(second[k], hn::SwapAdjacentBlocks(first[k])));
        take(row, hn::OddEvenBlocks(hn::SwapAdjacentBlocks(second[k]), first[k]));
      }
    } else {
#pragma GCC unroll 16
      for (std::size_t k = kBlock<T>; k-- > 0;) {
        take(static_cast<std::int64_t>(k), first[k]);
      }
    }
  }

  static HWY_INLINE void store(std::byte* to, std::int64_t to_row, const std::byte* from,
                               std::int64_t from_col) {
    for_each_row(EvenColumns{from, from_col}, [=](std::int64_t row, hn::Vec<D> values) HWY_ATTR {
      hn::StoreU(values, D(), as<T>(to + row * to_row));
    });
  }
};

}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
