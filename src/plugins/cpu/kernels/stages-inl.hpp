// The loops of fused stages, over any source of f32 vectors. Included once for each Highway target.

#if defined(OVL_CPU_STAGES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OVL_CPU_STAGES_INL
#undef OVL_CPU_STAGES_INL
#else
#define OVL_CPU_STAGES_INL
#endif

#include "plugins/cpu/kernels/floats-inl.hpp"

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {

/// Each source of floats below gives the vector that starts at an element's index.
template <class T>
struct Converted {
  using From = T;
  static constexpr Operands kOperands = Operands::none;
  static constexpr bool kQuantizes = false;

  HWY_INLINE Converted(const std::byte* start, const std::byte* /*a*/, const std::byte* /*b*/)
      : from(start) {}
  HWY_INLINE FloatVector operator()(std::int64_t index) const {
    return load_floats<T>(from + index * kWidth<T>);
  }
  const std::byte* first() const { return from; }

  const std::byte* from;
};

/// For wide types, of whose scalar rules the compiler makes a few vector instructions. Its floats
/// are only for narrowing further.
template <class T>
struct ByRule : Converted<T> {
  HWY_INLINE ByRule(const std::byte* start, const std::byte* a, const std::byte* b)
      : Converted<T>(start, a, b) {}
  HWY_INLINE FloatVector operator()(std::int64_t index) const {
    return results<numeric::OddF32>(index);
  }

  template <class To>
  HWY_INLINE auto results(std::int64_t index) const {
    using Lane = decltype(numeric::decode(To{}));
    const hn::ScalableTag<Lane> d;
    const std::byte* const first = this->from + index * kWidth<T>;
    // The compiler would widen in halves, through memory.
    if constexpr (sizeof(Lane) > sizeof(T)) {
      return hn::PromoteTo(d, hn::LoadU(hn::Rebind<T, decltype(d)>(), as<T>(first)));
    } else {
      alignas(kVectorBytes) std::array<Lane, kVectorBytes / sizeof(Lane)> values;
#pragma GCC unroll 1
      for (std::size_t k = 0; k < values.size(); ++k) {
        values[k] = numeric::decode(numeric::convert<To>(numeric::load<T>(first + k * sizeof(T))));
      }
      return hn::Load(d, values.data());
    }
  }
};

template <class To, class Source>
HWY_INLINE auto results_of(const Source& source, std::int64_t index) {
  if constexpr (sizeof(To) >= 4 && std::is_same_v<Source, ByRule<typename Source::From>>) {
    return source.template results<To>(index);
  } else {
    return narrow_floats<To>(source, index);
  }
}

/// numeric::apply on vectors.
template <std::uint32_t kTransform, numeric::Grid kGrid>
HWY_INLINE FloatVector apply(FloatVector values, FloatVector a, FloatVector b) {
  const Floats d;
  if constexpr (!numeric::quantizes(kTransform)) {
    return kTransform == OVL_TRANSFORM_NORMALIZE ? hn::Div(hn::Sub(values, a), b)
                                                 : hn::Mul(hn::Sub(values, a), b);
  } else {
    FloatVector quotient = hn::Div(values, b);
    if constexpr (kTransform == OVL_TRANSFORM_QUANTIZE_F16) {
      quotient = hn::PromoteTo(d, hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>(), quotient));
    } else if constexpr (kTransform == OVL_TRANSFORM_QUANTIZE_BF16) {
      quotient = hn::BitCast(d, hn::ShiftLeft<16>(hn::ShiftRight<16>(round_to_bf16(quotient))));
    }
    if constexpr (kGrid == numeric::Grid::f8) {
      const FloatVector sum = hn::Sub(quotient, hn::Sub(hn::Zero(d), a));
      const FloatVector most = hn::Set(d, numeric::kMostF8);
      return hn::IfThenElse(hn::Gt(hn::Abs(sum), most), hn::CopySignToAbs(most, sum), sum);
    } else {
      return hn::Add(kGrid == numeric::Grid::integers ? hn::Round(quotient) : quotient, a);
    }
  }
}

template <class T, std::uint32_t kTransform, numeric::Grid kGrid = numeric::Grid::integers>
struct TransformedByArrays {
  using From = T;
  static constexpr Operands kOperands = Operands::arrays;
  static constexpr bool kQuantizes = numeric::quantizes(kTransform);

  HWY_INLINE TransformedByArrays(const std::byte* from, const std::byte* a, const std::byte* b)
      : values(from, a, b), means(a, a, b), scales(b, a, b) {}
  HWY_INLINE FloatVector operator()(std::int64_t index) const {
    return apply<kTransform, kGrid>(values(index), means(index), scales(index));
  }
  const std::byte* first() const { return values.from; }

  Converted<T> values;
  Converted<float> means;
  Converted<float> scales;
};

template <class T, std::uint32_t kTransform, numeric::Grid kGrid = numeric::Grid::integers>
struct Transformed {
  using From = T;
  static constexpr Operands kOperands = Operands::constant;
  static constexpr bool kQuantizes = numeric::quantizes(kTransform);

  HWY_INLINE Transformed(const std::byte* from, const std::byte* a, const std::byte* b)
      : values(from, a, b),
        mean(hn::Set(Floats(), numeric::load<float>(a))),
        scale(hn::Set(Floats(), numeric::load<float>(b))) {}
  HWY_INLINE FloatVector operator()(std::int64_t index) const {
    return apply<kTransform, kGrid>(values(index), mean, scale);
  }
  const std::byte* first() const { return values.from; }

  Converted<T> values;
  FloatVector mean;
  FloatVector scale;
};

/// Writes kBytes of results, starting with that of element `index`.
template <class To, std::int64_t kBytes, bool kStreaming, class Source>
HWY_INLINE void write(const Source& source, std::int64_t index, std::byte* to) {
  constexpr std::int64_t kStep = kNarrowed<To> * kWidth<To>;
  const hn::FixedTag<std::uint8_t, std::size_t{kStep}> d;
  // Between the tiles of a packed result, the hardware stops reading ahead. A stream it keeps up
  // with.
  if constexpr (numeric::kIsNibble<To>) {
    prefetch_run<typename Source::From>(source.first(), index, kBytes);
  }
  for (std::int64_t at = 0; at < kBytes; at += kStep) {
    const auto bytes = hn::BitCast(d, results_of<To>(source, index + at / kWidth<To>));
    if constexpr (kStreaming) {
      hn::Stream(bytes, d, as<std::uint8_t>(to + at));
    } else {
      hn::StoreU(bytes, d, as<std::uint8_t>(to + at));
    }
  }
}

/// Runs less than a vector through padded copies.
template <class To, class Source>
HWY_NOINLINE void convert_few(std::byte* to, const std::byte* from, std::int64_t count,
                              const std::byte* a, const std::byte* b) {
  const std::int64_t operands = Source::kOperands == Operands::arrays     ? count
                                : Source::kOperands == Operands::constant ? 1
                                                                          : 0;
  using Padded = std::array<std::byte, 4 * kVectorBytes>;
  Padded values{};
  Padded means{};
  Padded scales{};
  Padded results;
  copy_part(values.data(), from, count * kWidth<typename Source::From>);
  copy_part(means.data(), a, operands * kWidth<float>);
  copy_part(scales.data(), b, operands * kWidth<float>);
  write<To, kVectorBytes, false>(Source(values.data(), means.data(), scales.data()), 0,
                                 results.data());
  copy_part(to, results.data(), count * kWidth<To>);
}

template <class To, class Source>
HWY_NOINLINE void convert(std::byte* to, const std::byte* from, std::int64_t count,
                          const std::byte* a, const std::byte* b) {
  constexpr std::int64_t kStep = kVectorBytes / kWidth<To>;
  if (count < kStep) {
    convert_few<To, Source>(to, from, count, a, b);
    return;
  }
  // The first and last vectors overlap the aligned ones between them.
  const Source source(from, a, b);
  std::int64_t index = bytes_to_next_line(to) % kVectorBytes / kWidth<To>;
  if (index != 0) {
    write<To, kVectorBytes, false>(source, 0, to);
  }
  constexpr std::int64_t kTurn =
      std::max(kStep, 128 / std::max(kWidth<To>, kWidth<typename Source::From>));
  for (; kTurn > kStep && index + kTurn <= count; index += kTurn) {
    write<To, kTurn * kWidth<To>, false>(source, index, to + index * kWidth<To>);
  }
  for (; index + kStep <= count; index += kStep) {
    write<To, kVectorBytes, false>(source, index, to + index * kWidth<To>);
  }
  if (index < count) {
    write<To, kVectorBytes, false>(source, count - kStep, to + (count - kStep) * kWidth<To>);
  }
}

template <class To, class Source>
HWY_NOINLINE void stream(std::byte* to, const std::byte* from, std::int64_t count,
                         const std::byte* a, const std::byte* b) {
  constexpr std::int64_t kLine = kLineBytes / kWidth<To>;
  const std::int64_t head = bytes_to_next_line(to);
  if (count < kLine || head % kWidth<To> != 0) {
    convert<To, Source>(to, from, count, a, b);
    return;
  }
  const Source source(from, a, b);
  std::array<std::byte, kLineBytes> line;
  if (head != 0) {
    write<To, kLineBytes, false>(source, 0, line.data());
    copy_part(to, line.data(), head);
  }
  std::int64_t index = head / kWidth<To>;
  for (; index + kLine <= count; index += kLine) {
    write<To, kLineBytes, true>(source, index, to + index * kWidth<To>);
  }
  if (const std::int64_t tail = (count - index) * kWidth<To>; tail != 0) {
    write<To, kLineBytes, false>(source, count - kLine, line.data());
    copy_part(to + index * kWidth<To>, line.data() + kLineBytes - tail, tail);
  }
}

/// For runs that end before aligning them has paid.
template <class To, class Source>
HWY_NOINLINE void convert_runs(std::byte* to, const std::byte* from, std::int64_t count,
                               std::span<const Offset> runs) {
  constexpr std::int64_t kLine = kLineBytes / kWidth<To>;
  if (kVectorBytes < kLineBytes && count < kLine) {
    constexpr std::int64_t kHalf = std::max(kVectorBytes, kLineBytes / 2);
    const std::int64_t second = count - kHalf / kWidth<To>;
    for (const Offset run : runs) {
      const Source source(from + run.from, nullptr, nullptr);
      write<To, kHalf, false>(source, 0, to + run.to);
      if (second != 0) {
        write<To, kHalf, false>(source, second, to + run.to + second * kWidth<To>);
      }
    }
    return;
  }
  const std::int64_t last = count - kLine;
  for (const Offset run : runs) {
    const Source source(from + run.from, nullptr, nullptr);
    for (std::int64_t index = 0; index < last; index += kLine) {
      write<To, kLineBytes, false>(source, index, to + run.to + index * kWidth<To>);
    }
    write<To, kLineBytes, false>(source, last, to + run.to + last * kWidth<To>);
  }
}

template <class To, class Source, bool kStreaming>
constexpr Stage kStage = kStreaming ? stream<To, Source> : convert<To, Source>;

}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
