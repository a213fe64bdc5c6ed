// Stages for the types that models use most, which keep f32 vectors in registers from end to end.

// clang-format off
#include "plugins/cpu/kernels/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/kernels/fused.cpp"
#include <hwy/foreach_target.h>
#include "plugins/cpu/kernels/floats-inl.hpp"
// clang-format on

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {
namespace {

using numeric::Tag;

/// Each source of floats below gives the vector that starts at an element's index.
template <class T>
struct Converted {
  using From = T;
  static constexpr Operands kOperands = Operands::none;

  HWY_INLINE Converted(const std::byte* first, const std::byte* /*a*/, const std::byte* /*b*/)
      : from(first) {}
  HWY_INLINE FloatVector operator()(std::int64_t index) const {
    return load_floats<T>(from + index * kWidth<T>);
  }

  const std::byte* from;
};

template <std::uint32_t kTransform>
HWY_INLINE FloatVector apply(FloatVector values, FloatVector a, FloatVector b) {
  const FloatVector centred = hn::Sub(values, a);
  return kTransform == OVL_TRANSFORM_NORMALIZE ? hn::Div(centred, b) : hn::Mul(centred, b);
}

template <class T, std::uint32_t kTransform>
struct TransformedByArrays {
  using From = T;
  static constexpr Operands kOperands = Operands::arrays;

  HWY_INLINE TransformedByArrays(const std::byte* from, const std::byte* a, const std::byte* b)
      : values(from, a, b), means(a, a, b), scales(b, a, b) {}
  HWY_INLINE FloatVector operator()(std::int64_t index) const {
    return apply<kTransform>(values(index), means(index), scales(index));
  }

  Converted<T> values;
  Converted<float> means;
  Converted<float> scales;
};

template <class T, std::uint32_t kTransform>
struct Transformed {
  using From = T;
  static constexpr Operands kOperands = Operands::constant;

  HWY_INLINE Transformed(const std::byte* from, const std::byte* a, const std::byte* b)
      : values(from, a, b),
        mean(hn::Set(Floats(), numeric::load<float>(a))),
        scale(hn::Set(Floats(), numeric::load<float>(b))) {}
  HWY_INLINE FloatVector operator()(std::int64_t index) const {
    return apply<kTransform>(values(index), mean, scale);
  }

  Converted<T> values;
  FloatVector mean;
  FloatVector scale;
};

template <class T>
using Normalized = Transformed<T, OVL_TRANSFORM_NORMALIZE>;

/// The same bits as Normalized at several times the speed. A product with the rounded reciprocal,
/// corrected once by its exact remainder, is the correctly rounded quotient as long as nothing
/// overflows or underflows. `applies` sees to that for integer sources.
template <class T>
struct NormalizedByReciprocal : Normalized<T> {
  static bool applies(const std::byte* a, const std::byte* b) {
    const auto is_moderate = [](float value) {
      return std::abs(value) >= 0x1p-40F && std::abs(value) <= 0x1p40F;
    };
    const auto offset = numeric::load<float>(a);
    return (offset == 0 || is_moderate(offset)) && is_moderate(numeric::load<float>(b));
  }

  HWY_INLINE NormalizedByReciprocal(const std::byte* from, const std::byte* a, const std::byte* b)
      : Normalized<T>(from, a, b), reciprocal(hn::Set(Floats(), 1 / numeric::load<float>(b))) {}
  HWY_INLINE FloatVector operator()(std::int64_t index) const {
    const FloatVector dividend = hn::Sub(this->values(index), this->mean);
    const FloatVector estimate = hn::Mul(dividend, reciprocal);
    return hn::MulAdd(hn::NegMulAdd(estimate, this->scale, dividend), reciprocal, estimate);
  }

  FloatVector reciprocal;
};

/// Writes kBytes of results, starting with that of element `index`.
template <class To, std::int64_t kBytes, bool kStreaming, class Source>
HWY_INLINE void write(const Source& source, std::int64_t index, std::byte* to) {
  constexpr std::int64_t kStep = kNarrowed<To> * kWidth<To>;
  const hn::FixedTag<std::uint8_t, std::size_t{kStep}> d;
  for (std::int64_t at = 0; at < kBytes; at += kStep) {
    const auto bytes = hn::BitCast(d, narrow_floats<To>(source, index + at / kWidth<To>));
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
  using Padded = std::array<std::byte, 2 * kVectorBytes>;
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

template <class To, class Source, bool kStreaming>
constexpr Stage kStage = kStreaming ? stream<To, Source> : convert<To, Source>;

template <class To, class From, bool kStreaming>
void normalize(std::byte* to, const std::byte* from, std::int64_t count, const std::byte* a,
               const std::byte* b) {
  if constexpr (HWY_NATIVE_FMA && std::is_integral_v<From>) {
    if (NormalizedByReciprocal<From>::applies(a, b)) {
      kStage<To, NormalizedByReciprocal<From>, kStreaming>(to, from, count, a, b);
      return;
    }
  }
  kStage<To, Normalized<From>, kStreaming>(to, from, count, a, b);
}

template <class To, class From, bool kStreaming>
Stage stage_for(const Conversion& conversion) {
  const bool constant = conversion.operands == Operands::constant;
  // f32 serves the quantised types that are widened first.
  if constexpr (!numeric::kIsFloat<From> || std::is_same_v<From, float>) {
    if (conversion.transform == OVL_TRANSFORM_DEQUANTIZE) {
      return constant ? kStage<To, Transformed<From, OVL_TRANSFORM_DEQUANTIZE>, kStreaming>
                      : kStage<To, TransformedByArrays<From, OVL_TRANSFORM_DEQUANTIZE>, kStreaming>;
    }
  }
  if constexpr (kIsFusedSource<From>) {
    if (conversion.transform == OVL_TRANSFORM_NORMALIZE) {
      return constant ? normalize<To, From, kStreaming>
                      : kStage<To, TransformedByArrays<From, OVL_TRANSFORM_NORMALIZE>, kStreaming>;
    }
  }
  return conversion.transform == OVL_TRANSFORM_NONE ? kStage<To, Converted<From>, kStreaming>
                                                    : nullptr;
}

Stage find(const Conversion& conversion) {
  return numeric::visit(conversion.from, [&]<class From>(Tag<From>) {
    return numeric::visit(conversion.to, [&]<class To>(Tag<To>) -> Stage {
      if constexpr ((kIsFusedSource<From> || kIsIntegerNibble<From>)&&kIsFusedResult<To>) {
        if (conversion.hub == numeric::Hub::f32) {
          return conversion.streaming ? stage_for<To, From, true>(conversion)
                                      : stage_for<To, From, false>(conversion);
        }
      }
      return nullptr;
    });
  });
}

FusedKernels kernels() { return {find}; }

}  // namespace
}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace ovl::cpu {

FusedKernels fused_kernels(InstructionSet isa) { return OVL_CALL_FOR(isa, kernels, FusedKernels); }

}  // namespace ovl::cpu
#endif
