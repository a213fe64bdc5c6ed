#include <algorithm>
#include <cmath>

#include "conformance/operation_test.hpp"
#include "support/oracle.hpp"

namespace ovl::test {
namespace {

using testing::ElementsAre;

const std::vector<element::Type> kFloats{element::f32, element::f32, element::f16, element::bf16};
const std::vector<element::Type> kQuantized{
    element::i8,     element::u8,     element::i16,          element::u16,
    element::i4,     element::u4,     element::i4_packed,    element::u4_packed,
    element::f8e4m3, element::f8e5m2, element::f4e2m1_packed};

float rounded_to(element::Type type, float value) {
  std::array<std::byte, 4> bits{};
  oracle::write(element::f32, value, type, bits.data());
  return static_cast<float>(oracle::read(type, bits.data()));
}

class Quantize : public OperationTest {
 protected:
  struct Draw {
    Shape shape;
    Quantization host;
    /// For each element, in row-major order.
    std::vector<float> scales;
    std::vector<float> zeros;
  };

  Tensor numbers(element::Type type, const Shape& shape, float unit, int lowest, int highest) {
    std::vector<float> values(shape_size(shape));
    for (float& value : values) {
      value = unit * static_cast<float>(lowest + static_cast<int>(random_.below(
                                                     static_cast<std::size_t>(highest - lowest))));
    }
    return from_values(shape, values).astype(type);
  }

  Draw draw(element::Type quantized, element::Type scale_type) {
    Draw result{random_.shape(random_.one_in(50) ? 150000 : 3000), {}, {}, {}};
    const Shape& shape = result.shape;
    const std::size_t axis = shape.empty()       ? 0
                             : random_.one_in(2) ? shape.size() - 1
                                                 : random_.below(shape.size());
    const std::size_t mode = shape.empty() ? 0 : random_.below(3);
    const std::size_t block = mode == 2 ? random_.pick<std::size_t>({1, 3, 32, 50, 128}) : 0;
    Shape scale_shape = mode == 0 ? Shape{} : mode == 1 ? Shape{shape[axis]} : shape;
    if (mode == 2) {
      scale_shape[axis] = (shape[axis] + block - 1) / block;
    }
    const float unit = random_.one_in(2) ? 0.25F : 0.037F;
    result.host = {numbers(scale_type, scale_shape, unit, 1, 9), {}, static_cast<int>(axis), block};
    if (random_.one_in(2)) {
      result.host.zero_point =
          quantized.is_real() ? zeros(quantized, scale_shape) : any_bits(quantized, scale_shape);
    }
    const auto scales = result.host.scale.to_vector<float>();
    const auto points = result.host.zero_point ? result.host.zero_point.to_vector<float>()
                                               : std::vector(scales.size(), 0.0F);
    const std::size_t inner =
        shape.empty() ? 1 : shape_size(Shape(shape.begin() + axis + 1, shape.end()));
    for (std::size_t index = 0; index < shape_size(shape); ++index) {
      std::size_t which = mode == 0 ? 0 : index / inner % shape[axis];
      if (mode == 2) {
        which = (index / inner / shape[axis] * scale_shape[axis] + which / block) * inner +
                index % inner;
      }
      result.scales.push_back(scales[which]);
      result.zeros.push_back(points[which]);
    }
    return result;
  }

  Quantization placed_parameters(Quantization given) {
    given.scale = placed(given.scale);
    given.zero_point = given.zero_point ? placed(given.zero_point) : Tensor();
    return given;
  }

  template <class Formula>
  static Tensor expected_of(const Tensor& source, element::Type type, const Formula& formula) {
    const std::vector<float> values = source.to_vector<float>();
    std::vector<std::byte> bits(values.size() * type.size());
    for (std::size_t index = 0; index < values.size(); ++index) {
      oracle::write(element::f32, formula(values[index], index), type, &bits[index * type.size()]);
    }
    return from_bits(type, source.get_shape(), bits);
  }
};

TEST_P(Quantize, FollowsOnnxPerTensorAxisAndBlock) {
  for_seeds(400, [&] {
    const element::Type from = random_.pick(kFloats);
    const element::Type to = random_.pick(kQuantized);
    const element::Type scale_type =
        random_.pick<element::Type>({from, from, element::f32, element::f8e8m0});
    const Draw d = draw(to, scale_type);
    const Tensor values =
        random_.one_in(4) ? any_bits(from, d.shape) : numbers(from, d.shape, 0.125F, -200, 200);
    const Tensor expected = expected_of(values, to, [&](float value, std::size_t index) {
      const float quotient =
          rounded_to(from == scale_type ? from : element::f32, value / d.scales[index]);
      if (!to.is_real()) {
        return std::nearbyint(quotient) + d.zeros[index];
      }
      return to.is_packed() && d.host.zero_point ? quotient + 0
                                                 : std::clamp(quotient, -57344.0F, 57344.0F);
    });
    const Tensor source = placed(values);
    const Quantization parameters = placed_parameters(d.host);
    expect_gives(
        expected, [&] { return quantize(source, parameters, to, {}, on_); },
        [&](const Tensor& destination) { quantize(source, parameters, destination, on_); }, false);
  });
}

TEST_P(Quantize, DequantizeFollowsOnnxPerTensorAxisAndBlock) {
  for_seeds(400, [&] {
    const element::Type from = random_.one_in(12) ? element::i32 : random_.pick(kQuantized);
    const element::Type to = random_.one_in(12) ? element::f64 : random_.pick(kFloats);
    const Draw d = draw(from, random_.one_in(4) ? element::f8e8m0 : random_.pick(kFloats));
    const Tensor values = any_bits(from, d.shape);
    const Tensor expected = expected_of(values, to, [&](float value, std::size_t index) {
      return (value - d.zeros[index]) * d.scales[index];
    });
    const Tensor source = placed(values);
    const Quantization parameters = placed_parameters(d.host);
    expect_gives(
        expected, [&] { return dequantize(source, parameters, to, {}, on_); },
        [&](const Tensor& destination) { dequantize(source, parameters, destination, on_); },
        false);
  });
}

TEST_P(Quantize, RoundsHalvesToEvenBeforeAddingTheZeroPoint) {
  const Tensor values = from_values<float>({6}, {1, 3, 5, -1, 1000, -HUGE_VALF}, device());
  EXPECT_THAT(ints(quantize(values, {full(element::f32, {}, 2), ones(element::u8, {})}, element::u8,
                            {}, stream())),
              ElementsAre(1, 3, 3, 1, 255, 0));
}

TEST_P(Quantize, ARaggedBlockMayOverlapItsDestination) {
  const Tensor floats = zeros(element::f32, {5}, device());
  const Tensor bytes = floats.reinterpret(element::u8).slice(0, 0, 5);
  counting({5}).copy_to(bytes);
  dequantize(bytes, {.scale = from_values<float>({3}, {1, 10, 100}), .axis = 0, .block_size = 2},
             floats, stream());
  EXPECT_THAT(ints(floats), ElementsAre(0, 1, 20, 30, 400));
}

TEST_P(Quantize, RefusesParametersThatDoNotFitBeforeWriting) {
  const Tensor values = ones(element::f32, {2, 5}, device());
  const Tensor result = zeros(element::i8, {2, 5}, device());
  const Tensor scale = ones(element::f32, {5});
  EXPECT_ERROR(invalid_argument, "axis 0 of f32 [2,5] needs scales of shape [2], but they have [5]",
               quantize(values, {.scale = scale, .axis = 0}, result));
  EXPECT_ERROR(invalid_argument, "in blocks of 2, needs scales of shape [2,3], but they have [2,2]",
               quantize(values, {.scale = ones(element::f32, {2, 2}), .block_size = 2}, result));
  EXPECT_ERROR(out_of_range, "axis 2", quantize(values, {.scale = scale, .axis = 2}, result));
  EXPECT_ERROR(invalid_argument, "zero points have shape [4]",
               quantize(values, {scale, ones(element::i8, {4})}, result));
  EXPECT_ERROR(type_mismatch, "zero point must be i8, but is u8 [5]",
               quantize(values, {scale, ones(element::u8, {5})}, result));
  EXPECT_ERROR(type_mismatch, "scale must be floating point",
               quantize(values, {ones(element::i32, {})}, result));
  EXPECT_ERROR(type_mismatch, "f16 is not a quantised type",
               quantize(values, {scale}, element::f16));
  EXPECT_ERROR(type_mismatch, "result must be floating point",
               dequantize(result, {scale}, element::i32));
  EXPECT_ERROR(null_tensor, "scale", quantize(values, {}, result));
  EXPECT_ERROR(invalid_argument, "destination is i8 [5]", quantize(values, {scale}, result[0]));
  EXPECT_THAT(ints(result), testing::Each(0));
}

ON_EVERY_DEVICE(Quantize);

}  // namespace
}  // namespace ovl::test
