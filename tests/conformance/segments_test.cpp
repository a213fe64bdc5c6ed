#include <algorithm>
#include <cmath>

#include "conformance/operation_test.hpp"
#include "support/oracle.hpp"

namespace ovl::test {
namespace {

using testing::ElementsAre;
using Splits = std::vector<std::int64_t>;

Tensor tensor_of(const Splits& splits, const Allocator& allocator = {}) {
  return from_values({splits.size()}, splits, allocator);
}

class Segments : public OperationTest {
 protected:
  Splits draw_splits(std::size_t rows) {
    const auto longest = random_.pick<std::size_t>({3, 9, 70, 3000, rows + 1});
    Splits splits{static_cast<std::int64_t>(random_.one_in(4) ? random_.below(rows + 1) : 0)};
    while (splits.back() < static_cast<std::int64_t>(rows) && !random_.one_in(5000)) {
      const std::size_t length = random_.below((random_.one_in(100) ? rows : longest) + 1);
      splits.push_back(static_cast<std::int64_t>(
          std::min(rows, static_cast<std::size_t>(splits.back()) + length)));
    }
    splits.insert(splits.end(), random_.below(3), splits.back());
    return splits;
  }

  Shape draw_shape(std::size_t most_elements) {
    Shape shape = random_.pick<Shape>(
        {{0}, {0}, {0}, {0, 1 + random_.below(5)}, {0, random_.below(70)}, {0, 3, 400}});
    shape[0] = 1;
    shape[0] = random_.below(most_elements / std::max<std::size_t>(shape_size(shape), 1) + 2);
    return shape;
  }

  /// Small whole numbers, whose sums are exact in any order.
  Tensor small_numbers(element::Type type, const Shape& shape) {
    std::vector<int> values(shape_size(shape));
    std::generate(values.begin(), values.end(),
                  [&] { return static_cast<int>(random_.below(15)) - (type.is_signed() ? 7 : 0); });
    return from_values(shape, values).astype(type);
  }

  static Tensor expected_of(const Tensor& values, const Splits& splits, Reduction reduction) {
    const element::Type type = values.get_element_type();
    Shape shape = values.get_shape();
    shape[0] = 1;
    const std::size_t width = shape_size(shape);
    shape[0] = splits.size() - 1;
    const std::vector<std::byte> input = bits_of(values);
    std::vector<std::byte> output(shape_size(shape) * type.size());
    for (std::size_t index = 0; index < shape_size(shape); ++index) {
      const auto begin = static_cast<std::size_t>(splits[index / width]);
      const auto end = static_cast<std::size_t>(splits[index / width + 1]);
      long double result = reduction == Reduction::min   ? HUGE_VALL
                           : reduction == Reduction::max ? -HUGE_VALL
                                                         : 0;
      for (std::size_t row = begin; row < end; ++row) {
        const long double value =
            oracle::read(type, &input[(row * width + index % width) * type.size()]);
        const bool replaces =
            std::isnan(value) || (reduction == Reduction::min ? value < result : value > result);
        result = reduction < Reduction::min ? result + value : replaces ? value : result;
      }
      if (reduction == Reduction::mean) {
        result = type == element::f64
                     ? static_cast<double>(result) / static_cast<double>(end - begin)
                     : result / static_cast<long double>(end - begin);
      }
      oracle::write(reduction == Reduction::sum ? type : element::f64, result, type,
                    &output[index * type.size()]);
    }
    return from_bits(type, shape, output);
  }
};

TEST_P(Segments, ReduceEveryTypeRankAndLength) {
  const std::vector<element::Type> types{
      element::f32, element::f32, element::f64, element::f16, element::bf16,      element::i32,
      element::i64, element::u64, element::u32, element::i8,  element::u4_packed, element::f8e4m3};
  for_seeds(300, [&] {
    const element::Type type = random_.pick(types);
    auto reduction = static_cast<Reduction>(random_.below(4));
    reduction = reduction == Reduction::mean && type.size() * (type.is_real() ? 1 : 0) < 4
                    ? Reduction::sum
                    : reduction;
    const Shape shape = draw_shape(random_.one_in(12) ? 120000 : 2000);
    const Splits splits = draw_splits(shape[0]);
    const bool any = reduction >= Reduction::min && (!type.is_real() || type.size() >= 4);
    const Tensor values = any ? any_bits(type, shape) : small_numbers(type, shape);
    const Tensor source = placed(values);
    const Tensor bounds =
        placed(tensor_of(splits).astype(random_.one_in(3) ? element::i32 : element::i64));
    expect_gives(
        expected_of(values, splits, reduction),
        [&] { return segment_reduce(source, bounds, reduction, {}, on_); },
        [&](const Tensor& destination) {
          segment_reduce(source, bounds, destination, reduction, on_);
        },
        false);
  });
}

TEST_P(Segments, SumsAreAccurateAndTheSameAtAnyThreadCount) {
  for_seeds(10, [&] {
    const Shape shape = draw_shape(500000);
    const Tensor splits = tensor_of(draw_splits(shape[0]), device());
    const Tensor values = normalize(any_bits(element::u16, shape), zeros(element::f32, {}),
                                    full(element::f32, {}, 777))
                              .to(device());
    const Tensor serial = reduce_subarrays_sum(values, splits, {}, stream({.max_threads = 1}));
    const ParallelFor backward = [](std::size_t count, const auto& task) {
      while (count-- > 0) {
        task(count);
      }
    };
    EXPECT_EQ(bits_of(serial), bits_of(reduce_subarrays_sum(values, splits, {}, stream())));
    EXPECT_EQ(bits_of(serial),
              bits_of(reduce_subarrays_sum(values, splits, {},
                                           stream({.max_threads = 7, .parallel_for = backward}))));
    EXPECT_TRUE(allclose(serial, reduce_subarrays_sum(values.astype(element::f64), splits),
                         {.relative = 2e-6}));
  });
}

TEST_P(Segments, SumsOfNansHaveTheSameBitsAtAnyThreadCount) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  for (const std::int64_t length : {6, 20, 40, 80}) {
    // The long segments give a share another mean length than the whole has.
    std::vector<std::int64_t> bounds{0};
    for (int segment = 0; segment < 8000; ++segment) {
      bounds.push_back(bounds.back() + (segment < 6000 ? length : 5 * length));
    }
    std::vector<float> numbers(static_cast<std::size_t>(bounds.back()));
    for (std::size_t k = 0; k < numbers.size(); ++k) {
      numbers[k] = k % 7 == 0 ? kNan : k % 11 == 0 ? -kNan : 1;
    }
    const Tensor values = from_values({numbers.size()}, numbers).to(device());
    const Tensor splits = tensor_of(bounds, device());
    const auto sums = [&](std::size_t threads) {
      const ParallelFor in_turn = [](std::size_t count, const auto& task) {
        for (std::size_t index = 0; index < count; ++index) {
          task(index);
        }
      };
      return bits_of(reduce_subarrays_sum(
          values, splits, {}, stream({.max_threads = threads, .parallel_for = in_turn})));
    };
    EXPECT_TRUE(sums(1) == sums(4)) << length;
  }
}

TEST_P(Segments, LongSumsDoNotStall) {
  const std::int64_t count = std::int64_t{1} << (device().is_host() || options().large ? 25 : 18);
  const Tensor values = ones(element::f32, {static_cast<std::size_t>(count)}, device());
  values[0].fill(0x1p24);
  values[1].fill(0);
  EXPECT_NEAR(
      reduce_subarrays_sum(values, tensor_of({0, count}), {}, stream()).to_vector<double>()[0],
      0x1p24 + static_cast<double>(count), 300);
  values.slice(0, 0, 2).fill(1);
  EXPECT_THAT(ints(reduce_subarrays_sum(values, tensor_of({0, count}), {}, stream())),
              ElementsAre(count));
  const Tensor halves = ones(element::bf16, {512}, device());
  EXPECT_THAT(ints(reduce_subarrays_sum(halves, tensor_of({0, 512}), {}, stream())),
              ElementsAre(512));
  EXPECT_THAT(ints(segment_reduce(halves, tensor_of({0, 511}), Reduction::mean, {}, stream())),
              ElementsAre(1));
}

TEST_P(Segments, NoValuesGiveZerosUnlessTheSplitsDescribeSome) {
  const Tensor none(element::f32, {0}, device());
  EXPECT_THAT(ints(reduce_subarrays_sum(none, tensor_of({0, 0}))), ElementsAre(0));
  const Tensor result = reduce_subarrays_sum(none, tensor_of({0, 40, 150}, device()));
  EXPECT_EQ(result.get_shape(), Shape{0});
  EXPECT_EQ(result.get_element_type(), element::f32);
  EXPECT_ERROR(out_of_range, "splits[1] is 40, but there are 0 rows",
               segment_reduce(none, tensor_of({0, 40, 150}), Reduction::sum));
}

TEST_P(Segments, MayWriteOverTheirValues) {
  const Tensor values = counting({4}).to(device());
  segment_reduce(values, tensor_of({0, 0, 0, 2, 4}), values, Reduction::sum, stream());
  EXPECT_THAT(ints(values), ElementsAre(0, 0, 1, 5));
}

TEST_P(Segments, BadSplitsOnTheHostThrowBeforeAnyWrite) {
  const Tensor values = ones(element::f32, {10}, device());
  const Tensor result = zeros(element::f32, {3}, device());
  const auto sum = [&](const Tensor& splits) {
    segment_reduce(values, splits, result, Reduction::sum, stream());
  };
  EXPECT_ERROR(out_of_range, "splits[2] is 3, which falls from 5.", sum(tensor_of({0, 5, 3, 10})));
  EXPECT_ERROR(out_of_range, "splits[0] is -1, which is negative.", sum(tensor_of({-1, 5, 6, 10})));
  EXPECT_ERROR(out_of_range, "splits[3] is 11, but there are 10 rows of values.",
               sum(tensor_of({0, 5, 6, 11})));
  EXPECT_ERROR(out_of_range, "splits[1] is", sum(tensor_of({0, kToEnd, -kToEnd, 10})));
  EXPECT_ERROR(invalid_argument, "one more entry", sum(tensor_of({})));
  EXPECT_ERROR(type_mismatch, "must hold integers", sum(values));
  EXPECT_ERROR(type_mismatch, "a mean needs floats",
               segment_reduce(counting({2}), tensor_of({0, 2}), Reduction::mean));
  EXPECT_ERROR(invalid_argument, "no axis",
               segment_reduce(values[0], tensor_of({0}), Reduction::sum));
  EXPECT_THAT(ints(result), testing::Each(0));
}

TEST_P(Segments, AnyBadSplitsOnTheDeviceStayInBoundsAndAreReported) {
  const Tensor values = ones(element::f32, {40000}, device());
  for_seeds(30, [&] {
    Splits splits = draw_splits(40000);
    splits.push_back(40000);
    for (std::size_t count = 1 + random_.below(3); count > 0; --count) {
      splits[random_.below(splits.size())] =
          random_.pick<std::int64_t>({-1, 40001, kToEnd, -kToEnd - 1});
    }
    EXPECT_ERROR(out_of_range, "splits[",
                 reduce_subarrays_sum(values, tensor_of(splits, device()), {}, on_),
                 on_.synchronize());
  });
}

ON_EVERY_DEVICE(Segments);

}  // namespace
}  // namespace ovl::test
