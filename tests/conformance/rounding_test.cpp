#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "conformance/device_test.hpp"
#include "support/oracle.hpp"
#include "support/random_layout.hpp"

namespace ovl::test {
namespace {

using testing::Each;

class Rounding : public DeviceTest {
 protected:
  /// Checks against the oracle. On the host, a NaN's payload must also be the portable executor's.
  void expect_right(const Tensor& source, element::Type to) const {
    const element::Type from = source.get_element_type();
    const Tensor result = source.to(device()).astype(to, {}, stream()).to(Device());
    const Tensor portable = source.astype(to, {}, Stream({.backend = Backend::portable}));
    const auto* inputs = static_cast<const std::byte*>(source.data());
    const auto* outputs = static_cast<const std::byte*>(result.data());
    ASSERT_TRUE(!device().is_host() ||
                std::memcmp(outputs, portable.data(), result.get_byte_size()) == 0)
        << from << " to " << to;
    for (std::size_t index = 0; index < source.get_size(); ++index) {
      std::array<std::byte, 8> expected{};
      oracle::convert(from, inputs + index * from.size(), to, expected.data());
      ASSERT_TRUE(oracle::agree(to, outputs + index * to.size(), expected.data()))
          << source[static_cast<std::int64_t>(index)] << " gave "
          << result[static_cast<std::int64_t>(index)];
    }
  }

  static Tensor all_patterns(element::Type type) {
    std::vector<std::uint16_t> bits(std::size_t{1} << type.bitwidth());
    std::iota(bits.begin(), bits.end(), 0);
    return from_values({bits.size()}, bits)
        .astype(type.size() == 2 ? element::u16 : element::u8)
        .reinterpret(type);
  }

  /// Each value midway between two neighbours of `narrow`, and the nearest Wide on either side.
  template <class Wide>
  static Tensor ties(element::Type narrow) {
    const std::vector<double> exact = all_patterns(narrow).to_vector<double>();
    std::vector<Wide> values;
    for (std::size_t bits = 1; bits < exact.size(); ++bits) {
      if (std::isfinite(exact[bits - 1])) {
        const double gap = !std::isfinite(exact[bits]) ? exact[bits - 1] - exact[bits - 2]
                                                       : exact[bits] - exact[bits - 1];
        const auto tie = static_cast<Wide>(exact[bits - 1] + gap / 2);
        values.insert(values.end(),
                      {std::nextafter(tie, Wide{0}), tie, std::nextafter(tie, tie * 2)});
      }
    }
    return from_values({values.size()}, values);
  }

  /// Long enough to reach both the vector loops and their tails.
  template <class Result>
  std::vector<Result> converted(const Scalar& value, element::Type to) const {
    return full(value.get_element_type(), {71}, value, device())
        .astype(to, {}, stream())
        .reinterpret(element::from<Result>())
        .template to_vector<Result>();
  }
};

TEST_P(Rounding, EveryHalfPatternConverts) {
  for (const element::Type from : {element::f16, element::bf16}) {
    for (const element::Type to :
         {element::f16, element::bf16, element::f32, element::f64, element::i8, element::u64}) {
      expect_right(all_patterns(from), to);
    }
  }
}

TEST_P(Rounding, EveryF8PatternConvertsAndEveryHalfBecomesOne) {
  for (const element::Type narrow : {element::f8e4m3, element::f8e5m2, element::f8e8m0}) {
    for (const element::Type other : oracle::kRealTypes) {
      expect_right(all_patterns(narrow), other);
    }
    expect_right(all_patterns(element::f16), narrow);
    expect_right(all_patterns(element::bf16), narrow);
  }
}

TEST_P(Rounding, F8RoundsAndOverflowsAsPyTorchDoes) {
  EXPECT_THAT(converted<std::uint8_t>(1.8131605F, element::f8e4m3), Each(0x3F));
  EXPECT_THAT(converted<std::uint8_t>(HUGE_VALF, element::f8e4m3), Each(0x7E));
  EXPECT_THAT(converted<std::uint8_t>(61439.0F, element::f8e5m2), Each(0x7B));
  EXPECT_THAT(converted<std::uint8_t>(61440.0F, element::f8e5m2), Each(0x7C));
  EXPECT_THAT(converted<std::uint8_t>(3.0F, element::f8e8m0), Each(129));
}

TEST_P(Rounding, EveryTieOfANarrowFloatRoundsRight) {
  for (const element::Type to :
       {element::f16, element::bf16, element::f8e4m3, element::f8e5m2, element::f8e8m0}) {
    expect_right(ties<float>(to), to);
    expect_right(ties<double>(to), to);
  }
}

TEST_P(Rounding, EveryPairOfTypesAgreesAroundEveryPowerOfTwo) {
  std::vector<long double> values{0.0L, -0.0L,  HUGE_VALL, -HUGE_VALL,
                                  NAN,  1e300L, -1e300L,   1e-300L};
  for (int exponent = -3; exponent <= 64; ++exponent) {
    const long double power = std::ldexp(1.0L, exponent);
    // The ties of bf16, f16, f32 and f64 above this power, and integers that lie just off them.
    for (const long double tie :
         {0.0L, power / 0x1p8L, power / 0x1p11L, power / 0x1p24L, power / 0x1p53L}) {
      for (const long double nudge : {-1.0L, -0.5L, 0.0L, 1.0L}) {
        values.insert(values.end(), {power + tie + nudge, -(power + tie + nudge)});
      }
    }
  }
  Random random(1);
  for (const element::Type from : oracle::kRealTypes) {
    std::vector<std::byte> bytes = random.elements(from, values.size() + 500);
    for (std::size_t index = 0; index < values.size(); ++index) {
      oracle::write(element::f64, values[index], from, &bytes[index * from.size()]);
    }
    for (const element::Type to : oracle::kRealTypes) {
      expect_right(Tensor::wrap(from, {values.size() + 500}, bytes.data(), bytes.size()), to);
    }
  }
}

TEST_P(Rounding, NormalizeGivesTheBitsOfATrueDivision) {
  const Tensor values = all_patterns(element::i16).to(device());
  const std::vector<float> exact = values.to_vector<float>();
  Random random(2);
  const auto any_float = [&] {
    return std::bit_cast<float>(static_cast<std::uint32_t>(random.bits()));
  };
  const auto moderate = [&] {
    return std::ldexp(static_cast<float>(random.below(1 << 24)) + 1,
                      -static_cast<int>(random.below(40)));
  };
  for (int turn = 0; static_cast<std::uint64_t>(turn) < 120 / options().fewer; ++turn) {
    const float mean = turn % 8 == 0 ? any_float() : turn % 8 == 1 ? 0 : moderate();
    const float scale = turn % 5 == 0 ? any_float() : turn % 5 == 1 ? -0x1.FFFFFEp5F : moderate();
    const Tensor result = normalize(values, full(element::f32, {}, mean),
                                    full(element::f32, {}, scale), element::f32, {}, stream())
                              .to(Device());
    const float* got = result.data<float>();
    for (std::size_t index = 0; index < exact.size(); ++index) {
      const float expected = (exact[index] - mean) / scale;
      if (std::bit_cast<std::uint32_t>(got[index]) != std::bit_cast<std::uint32_t>(expected)) {
        ASSERT_TRUE(std::isnan(expected) && std::isnan(got[index]))
            << exact[index] << ' ' << mean << ' ' << scale;
      }
    }
  }
}

TEST_P(Rounding, Bf16RoundsInsteadOfTruncating) {
  EXPECT_THAT(converted<std::uint16_t>(std::bit_cast<float>(0x3E89CCD5U), element::bf16),
              Each(0x3E8A));
}

TEST_P(Rounding, NanWithOnlyLowBitsStaysNan) {
  const auto nan = std::bit_cast<float>(0x7F800001U);
  EXPECT_THAT(converted<std::uint16_t>(nan, element::bf16), Each(0x7FC0));
  EXPECT_THAT(converted<std::uint16_t>(nan, element::f16), Each(0x7E00));
}

TEST_P(Rounding, WideValuesRoundOnlyOnce) {
  EXPECT_THAT(converted<std::uint16_t>(1 + 0x1p-11 + 0x1p-30, element::f16), Each(0x3C01));
  constexpr std::int64_t kJustAboveATie = (std::int64_t{1} << 62) + (std::int64_t{1} << 54) + 1;
  EXPECT_THAT(converted<std::uint16_t>(kJustAboveATie, element::bf16), Each(0x5E81));
}

TEST_P(Rounding, FloatsTruncateAndSaturateIntoIntegers) {
  EXPECT_THAT(converted<std::int32_t>(0x1p31F, element::i32),
              Each(std::numeric_limits<int>::max()));
  EXPECT_THAT(converted<std::int32_t>(NAN, element::i32), Each(0));
  EXPECT_THAT(converted<std::int32_t>(-2.9, element::i32), Each(-2));
  EXPECT_THAT(converted<std::uint8_t>(300.0F, element::u8), Each(255));
  EXPECT_THAT(converted<std::uint8_t>(-1.0F, element::u8), Each(0));
  EXPECT_THAT(converted<std::int8_t>(-100.0F, element::i4), Each(-8));
}

TEST_P(Rounding, IntegersWrap) {
  EXPECT_THAT(converted<std::uint8_t>(300, element::u8), Each(44));
  EXPECT_THAT(converted<std::int8_t>(14, element::i4), Each(-2));
  EXPECT_THAT(converted<std::uint8_t>(256, element::boolean), Each(1));
}

ON_EVERY_DEVICE(Rounding);

}  // namespace
}  // namespace ovl::test
