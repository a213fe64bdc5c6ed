// Stages that convert and normalise consecutive elements. The general ones are loops over the
// shared rules, which the compiler vectorises; the fused ones keep f32 vectors in registers from
// end to end.

// clang-format off
#include "plugins/cpu/kernels/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/kernels/convert.cpp"
#include <hwy/foreach_target.h>
#include "plugins/cpu/kernels/lines-inl.hpp"
// clang-format on

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {
namespace {

using numeric::BF16;
using numeric::F16;
using numeric::Tag;

template <class To, class From>
void convert_loop(std::byte* HWY_RESTRICT to, const std::byte* HWY_RESTRICT from,
                  std::int64_t count, const std::byte* /*a*/, const std::byte* /*b*/) {
  for (std::int64_t index = 0; index < count; ++index) {
    numeric::store(to + index * kWidth<To>,
                   numeric::convert<To>(numeric::load<From>(from + index * kWidth<From>)));
  }
}

template <class Float, Operands kOperands>
void normalize_loop(std::byte* HWY_RESTRICT to, const std::byte* HWY_RESTRICT from,
                    std::int64_t count, const std::byte* a, const std::byte* b) {
  constexpr std::int64_t kStep = kOperands == Operands::arrays ? kWidth<Float> : 0;
  for (std::int64_t index = 0; index < count; ++index) {
    numeric::store(to + index * kWidth<Float>,
                   numeric::normalize(numeric::load<Float>(from + index * kWidth<Float>),
                                      numeric::load<Float>(a + index * kStep),
                                      numeric::load<Float>(b + index * kStep)));
  }
}

using Floats = hn::ScalableTag<float>;
using FloatVector = hn::Vec<Floats>;
constexpr std::int64_t kFloats = kVectorBytes / kWidth<float>;

// Below AVX2, Highway imitates the f16 instructions, and rounds differently.
constexpr bool kHasF16 = HWY_TARGET != HWY_SSE4;

template <class T>
constexpr bool kIsFusedResult = std::is_same_v<T, float> || std::is_same_v<T, BF16> ||
                                (std::is_same_v<T, F16> && kHasF16);
template <class T>
constexpr bool kIsFusedSource = kIsFusedResult<T> || (std::is_integral_v<T> && sizeof(T) <= 2);

template <class T>
HWY_INLINE FloatVector load_floats(const std::byte* from) {
  const Floats d;
  const hn::RebindToSigned<Floats> d32;
  const hn::Rebind<std::uint16_t, Floats> d16;
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(d, as<float>(from));
  } else if constexpr (std::is_same_v<T, F16>) {
    const hn::Rebind<hwy::float16_t, Floats> half;
    return hn::PromoteTo(d, hn::BitCast(half, hn::LoadU(d16, as<std::uint16_t>(from))));
  } else if constexpr (std::is_same_v<T, BF16>) {
    return hn::BitCast(
        d, hn::ShiftLeft<16>(hn::PromoteTo(d32, hn::LoadU(d16, as<std::uint16_t>(from)))));
  } else {
    return hn::ConvertTo(d, hn::PromoteTo(d32, hn::LoadU(hn::Rebind<T, Floats>(), as<T>(from))));
  }
}

/// numeric::round_to_bf16 on a vector, with each result in the upper half of its lane.
HWY_INLINE auto round_to_bf16(FloatVector values) {
  const hn::RebindToUnsigned<Floats> d;
  const auto bits = hn::BitCast(d, values);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1U));
  return hn::IfThenElse(hn::RebindMask(d, hn::IsNaN(values)), hn::Or(bits, hn::Set(d, 0x00400000U)),
                        hn::Add(hn::Add(bits, hn::Set(d, 0x7FFFU)), odd));
}

template <class From, class To, Operands kOperands>
class Fused {
 public:
  /// Elements in one vector of the result.
  static constexpr std::int64_t kStep = kVectorBytes / kWidth<To>;

  HWY_INLINE Fused(const std::byte* from, const std::byte* a, const std::byte* b)
      : from_(from), a_(a), b_(b), mean_(constant(a)), scale_(constant(b)) {}

  template <bool kStreaming>
  HWY_INLINE void write_vector(std::byte* to, std::int64_t index) const {
    const hn::ScalableTag<std::uint8_t> d;
    const auto bytes = hn::BitCast(d, result(index));
    if constexpr (kStreaming) {
      hn::Stream(bytes, d, as<std::uint8_t>(to));
    } else {
      hn::StoreU(bytes, d, as<std::uint8_t>(to));
    }
  }

  template <bool kStreaming>
  HWY_INLINE void write_line(std::byte* to, std::int64_t index) const {
    for (std::int64_t k = 0; k < kLineBytes / kVectorBytes; ++k) {
      write_vector<kStreaming>(to + k * kVectorBytes, index + k * kStep);
    }
  }

 private:
  static HWY_INLINE FloatVector constant(const std::byte* operand) {
    return hn::Set(Floats(),
                   kOperands == Operands::constant ? numeric::load<float>(operand) : 0.0F);
  }

  HWY_INLINE FloatVector floats(std::int64_t index) const {
    const FloatVector values = load_floats<From>(from_ + index * kWidth<From>);
    if constexpr (kOperands == Operands::constant) {
      return hn::Div(hn::Sub(values, mean_), scale_);
    } else if constexpr (kOperands == Operands::arrays) {
      return hn::Div(hn::Sub(values, load_floats<float>(a_ + index * kWidth<float>)),
                     load_floats<float>(b_ + index * kWidth<float>));
    } else {
      return values;
    }
  }

  HWY_INLINE auto result(std::int64_t index) const {
    const hn::ScalableTag<std::uint16_t> d;
    if constexpr (std::is_same_v<To, F16>) {
      const hn::Half<decltype(d)> half;
      const hn::Rebind<hwy::float16_t, Floats> f16;
      return hn::Combine(d, hn::BitCast(half, hn::DemoteTo(f16, floats(index + kFloats))),
                         hn::BitCast(half, hn::DemoteTo(f16, floats(index))));
    } else if constexpr (std::is_same_v<To, BF16>) {
      return hn::ConcatOdd(d, hn::BitCast(d, round_to_bf16(floats(index + kFloats))),
                           hn::BitCast(d, round_to_bf16(floats(index))));
    } else {
      return floats(index);
    }
  }

  const std::byte* from_;
  const std::byte* a_;
  const std::byte* b_;
  FloatVector mean_;
  FloatVector scale_;
};

/// Runs less than a vector through padded copies.
template <class From, class To, Operands kOperands>
HWY_NOINLINE void convert_few(std::byte* to, const std::byte* from, std::int64_t count,
                              const std::byte* a, const std::byte* b) {
  const std::int64_t operand_bytes = kOperands == Operands::arrays     ? count * kWidth<float>
                                     : kOperands == Operands::constant ? kWidth<float>
                                                                       : 0;
  using Padded = std::array<std::byte, 2 * kVectorBytes>;
  Padded values{};
  Padded means{};
  Padded scales{};
  Padded results;
  copy_part(values.data(), from, count * kWidth<From>);
  copy_part(means.data(), a, operand_bytes);
  copy_part(scales.data(), b, operand_bytes);
  Fused<From, To, kOperands>(values.data(), means.data(), scales.data())
      .template write_vector<false>(results.data(), 0);
  copy_part(to, results.data(), count * kWidth<To>);
}

template <class From, class To, Operands kOperands>
void convert_fused(std::byte* to, const std::byte* from, std::int64_t count, const std::byte* a,
                   const std::byte* b) {
  const Fused<From, To, kOperands> fused(from, a, b);
  constexpr std::int64_t kStep = Fused<From, To, kOperands>::kStep;
  if (count < kStep) {
    convert_few<From, To, kOperands>(to, from, count, a, b);
    return;
  }
  // The first and last vectors overlap the aligned ones between them.
  std::int64_t index = bytes_to_next_line(to) % kVectorBytes / kWidth<To>;
  if (index != 0) {
    fused.template write_vector<false>(to, 0);
  }
  for (; index + kStep <= count; index += kStep) {
    fused.template write_vector<false>(to + index * kWidth<To>, index);
  }
  if (index < count) {
    fused.template write_vector<false>(to + (count - kStep) * kWidth<To>, count - kStep);
  }
}

template <class From, class To, Operands kOperands>
void stream_fused(std::byte* to, const std::byte* from, std::int64_t count, const std::byte* a,
                  const std::byte* b) {
  constexpr std::int64_t kLine = kLineBytes / kWidth<To>;
  const std::int64_t head = bytes_to_next_line(to);
  if (count < kLine || head % kWidth<To> != 0) {
    convert_fused<From, To, kOperands>(to, from, count, a, b);
    return;
  }
  const Fused<From, To, kOperands> fused(from, a, b);
  std::array<std::byte, kLineBytes> line;
  if (head != 0) {
    fused.template write_line<false>(line.data(), 0);
    copy_part(to, line.data(), head);
  }
  std::int64_t index = head / kWidth<To>;
  for (; index + kLine <= count; index += kLine) {
    fused.template write_line<true>(to + index * kWidth<To>, index);
  }
  if (const std::int64_t tail = (count - index) * kWidth<To>; tail != 0) {
    fused.template write_line<false>(line.data(), count - kLine);
    copy_part(to + index * kWidth<To>, line.data() + kLineBytes - tail, tail);
  }
}

template <class From, class To, Operands kOperands>
Stage fused_stage(bool streaming) {
  return streaming ? stream_fused<From, To, kOperands> : convert_fused<From, To, kOperands>;
}

Stage find_fused(element::Type from, element::Type to, Operands operands, bool streaming) {
  return numeric::visit(from, [&]<class From>(Tag<From>) {
    return numeric::visit(to, [&]<class To>(Tag<To>) -> Stage {
      if constexpr (kIsFusedSource<From> && kIsFusedResult<To>) {
        return operands == Operands::none ? fused_stage<From, To, Operands::none>(streaming)
               : operands == Operands::constant
                   ? fused_stage<From, To, Operands::constant>(streaming)
                   : fused_stage<From, To, Operands::arrays>(streaming);
      } else {
        return nullptr;
      }
    });
  });
}

template <class T>
constexpr bool kIsFloat = std::is_floating_point_v<decltype(numeric::decode(T{}))>;

/// Null for the pairs that no route takes: integer hubs never meet floats.
template <class To, class From, class Hub>
constexpr Stage general_stage() {
  if constexpr (std::is_integral_v<Hub> && (kIsFloat<To> || kIsFloat<From>)) {
    return nullptr;
  } else if constexpr (kIsFusedSource<From> && kIsFusedResult<To>) {
    return convert_fused<From, To, Operands::none>;
  } else {
    return convert_loop<To, From>;
  }
}

Stage find_widen(element::Type from, numeric::Hub hub) {
  return numeric::visit(from, [&]<class From>(Tag<From>) {
    return numeric::visit(hub, []<class Hub>(Tag<Hub>) { return general_stage<Hub, From, Hub>(); });
  });
}

Stage find_narrow(numeric::Hub hub, element::Type to) {
  return numeric::visit(to, [&]<class To>(Tag<To>) {
    return numeric::visit(hub, []<class Hub>(Tag<Hub>) {
      using Held = decltype(numeric::decode(Hub{}));
      return general_stage<To, Held, Held>();
    });
  });
}

template <class Float>
Stage normalize_stage(Operands operands) {
  return operands == Operands::constant ? normalize_loop<Float, Operands::constant>
                                        : normalize_loop<Float, Operands::arrays>;
}

Stage find_normalize(numeric::Hub hub, Operands operands) {
  return hub == numeric::Hub::f64 ? normalize_stage<double>(operands)
                                  : normalize_stage<float>(operands);
}

ConvertKernels kernels() { return {find_fused, find_widen, find_normalize, find_narrow}; }

}  // namespace
}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace ovl::cpu {

ConvertKernels convert_kernels(InstructionSet isa) {
  return OVL_CALL_FOR(isa, kernels, ConvertKernels);
}

}  // namespace ovl::cpu
#endif
