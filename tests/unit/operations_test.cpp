#include <array>
#include <cmath>

#include "support/expect_error.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST(Copy, FromAWrappedPointerAndBetweenTensors) {
  std::array<float, 3> host{1, 2, 3};
  const Tensor first(element::f32, {3});
  const Tensor second(element::f32, {3});
  Tensor(element::f32, {3}, host.data()).copy_to(first);
  first.copy_to(second);
  first.fill(0);
  EXPECT_THAT(second.to_vector<float>(), ElementsAre(1, 2, 3));
}

TEST(Copy, IntoARegionBroadcastsOrRefuses) {
  const Tensor canvas = zeros(element::i32, {3, 3});
  const Tensor region(canvas, {1, 1}, {3, 3});
  from_values<int>({2}, {7, 8}).copy_to(region);
  EXPECT_ERROR(invalid_argument, "i32 [4], does not broadcast", counting({4}).copy_to(region));
  EXPECT_ERROR(invalid_argument, "does not broadcast", counting({2, 2, 2}).copy_to(region));
  EXPECT_EQ(region.get_shape(), Shape({2, 2}));
  EXPECT_THAT(ints(canvas), ElementsAre(0, 0, 0, 0, 7, 8, 0, 7, 8));
  counting({1, 2, 2}).copy_to(region);
  EXPECT_THAT(ints(region), ElementsAre(0, 1, 2, 3));
}

TEST(Copy, CropKeepsItsOwnValuesOnEveryPath) {
  const Tensor crop(counting({4, 4}, element::u8), {1, 2}, {3, 4});
  const Tensor zero = zeros(element::f32, {});
  for (const Tensor& result : {crop.clone(), crop.contiguous(), crop.astype(element::f16),
                               crop.to(Device()), normalize(crop, zero, ones(element::f32, {}))}) {
    EXPECT_THAT(ints(result), ElementsAre(6, 7, 10, 11));
  }
}

TEST(Copy, ShiftingStepsActsAsIfTheyWereReadFirst) {
  for (const std::size_t width : {1U, 5000U}) {
    const Tensor cache = counting({2, 10, width});
    const std::vector<int> before = ints(cache.slice(1, 0, 9));
    cache.slice(1, 0, 9).copy_to(cache.slice(1, 1, 10));
    EXPECT_EQ(ints(cache.slice(1, 1, 10)), before);
  }
}

TEST(Copy, OverlapIsJudgedByAddress) {
  std::vector<int> values = ints(counting({4}));
  const Tensor one(element::i32, {2, 2}, values.data());
  const Tensor other(element::i32, {2, 2}, values.data());
  one.transpose().copy_to(other);
  EXPECT_THAT(values, ElementsAre(0, 2, 1, 3));
}

TEST(Copy, RefusesADestinationThatOverlapsItself) {
  std::array<int, 3> values{};
  const Tensor windows =
      Tensor::wrap(element::i32, {2, 2}, values.data(), sizeof values, {.strides = {1, 1}});
  EXPECT_ERROR(invalid_argument, "overlaps itself", counting({2, 2}).copy_to(windows));
  EXPECT_THAT(values, Each(0));
}

TEST(Copy, OnlyContiguousMayReturnItsInput) {
  const Tensor tensor = counting({2, 3});
  EXPECT_TRUE(tensor.contiguous().shares_storage_with(tensor));
  EXPECT_TRUE(tensor.transpose().contiguous().is_contiguous());
  EXPECT_FALSE(tensor.astype(element::i32).shares_storage_with(tensor));
  EXPECT_EQ(tensor.astype(element::f16).get_byte_size(), 12U);
}

TEST(Copy, ComplexTypesAreNeverConverted) {
  EXPECT_ERROR(type_mismatch, "c64 to c128", ones(element::c64, {2}).astype(element::c128));
  EXPECT_ERROR(type_mismatch, "f32 to c64",
               ones(element::f32, {}).copy_to(Tensor(element::c64, {})));
}

TEST(Normalize, TurnsPixelsIntoPlanes) {
  const Tensor pixels = from_values<std::uint8_t>({1, 2, 3}, {10, 20, 30, 14, 28, 255});
  const Tensor result =
      normalize(pixels.permute({2, 0, 1}), from_values<float>({3, 1, 1}, {10, 20, 31}),
                from_values<double>({3, 1, 1}, {2, 4, -8}), element::f16);
  EXPECT_EQ(result.get_element_type(), element::f16);
  EXPECT_THAT(result.to_vector<float>(), ElementsAre(0, 2, 0, 2, 0.125, -28));
}

TEST(Normalize, KeepsThePrecisionOfWideIntegers) {
  const Tensor times = from_values<std::int64_t>({1}, {1700000000123});
  const Tensor result =
      normalize(times, full(element::i64, {}, 1700000000000), ones(element::f32, {}));
  EXPECT_THAT(ints(result), ElementsAre(123));
}

TEST(Normalize, RefusesBadOperandsBeforeWriting) {
  const Tensor image = counting({3, 2, 2});
  const Tensor one = ones(element::f32, {});
  const Tensor result = zeros(element::f32, {3, 2, 2});
  EXPECT_ERROR(invalid_argument, "the mean, f32 [3]",
               normalize(image, ones(element::f32, {3}), one, result));
  EXPECT_ERROR(null_tensor, "scale", normalize(image, one, Tensor(), result));
  EXPECT_ERROR(type_mismatch, "floating point", normalize(image, one, one, element::u8));
  EXPECT_ERROR(type_mismatch, "complex", normalize(ones(element::c64, {}), one, one, result));
  EXPECT_THAT(ints(result), Each(0));
}

Tensor scalar(const Scalar& value) { return full(value.get_element_type(), {}, value); }

TEST(Allclose, ScalesTheToleranceByTheExpectedValue) {
  EXPECT_TRUE(allclose(scalar(100.0005), scalar(100.0F)));
  EXPECT_FALSE(allclose(scalar(100.002), scalar(100.0F)));
  EXPECT_TRUE(allclose(scalar(1), scalar(2), {.relative = 0.5, .absolute = 0}));
  EXPECT_FALSE(allclose(scalar(2), scalar(1), {.relative = 0.5, .absolute = 0}));
}

TEST(Allclose, TreatsInfinityAndNanAsNumPyDoes) {
  EXPECT_TRUE(allclose(scalar(INFINITY), scalar(HUGE_VAL)));
  EXPECT_FALSE(allclose(scalar(1e30F), scalar(INFINITY)));
  EXPECT_FALSE(allclose(scalar(-INFINITY), scalar(INFINITY)));
  EXPECT_FALSE(allclose(scalar(NAN), scalar(NAN)));
  EXPECT_TRUE(allclose(scalar(NAN), scalar(NAN), {.equal_nan = true}));
}

TEST(Allclose, ComparesWideIntegersAndComplexNumbersInFull) {
  constexpr std::int64_t kLarge = std::int64_t{1} << 62;
  EXPECT_FALSE(allclose(scalar(kLarge + 1), scalar(kLarge), {0, 0}));
  EXPECT_FALSE(allclose(scalar(std::int64_t{-1}), scalar(~std::uint64_t{0})));
  EXPECT_TRUE(allclose(scalar(std::complex(3.0F, 4.0F)), scalar(0), {0, 5}));
  EXPECT_FALSE(allclose(scalar(std::complex(3.0, 4.0)), scalar(0), {0, 4.9}));
}

TEST(Allclose, FindsOneDifferenceInALargeStridedTensor) {
  const Tensor expected = counting({1, 301, 203}, element::f32).transpose(1, 2);
  const Tensor actual = expected.clone();
  EXPECT_TRUE(allclose(actual, expected));
  actual[0][-1][-1].fill(0);
  EXPECT_FALSE(allclose(actual, expected));
}

TEST(Allclose, BroadcastsOrRefuses) {
  EXPECT_TRUE(allclose(ones(element::u8, {3, 1}), ones(element::f16, {4})));
  EXPECT_TRUE(allclose(Tensor(element::f32, {0, 1, 0}), Tensor(element::f32, {0, 1, 0})));
  EXPECT_ERROR(invalid_argument, "i32 [3] and i32 [4]", allclose(counting({3}), counting({4})));
  EXPECT_ERROR(invalid_argument, "tolerances", allclose(scalar(1), scalar(1), {.relative = -1}));
}

TEST(Printing, ShowsTypeShapeAndValues) {
  EXPECT_EQ(to_string(counting({2, 3}).transpose()), "i32 [3,2]\n[[0, 3],\n [1, 4],\n [2, 5]]");
  EXPECT_EQ(to_string(from_values<float>({3}, {0.1F, 100, NAN}).astype(element::f16)),
            "f16 [3] [0.1, 100, nan]");
  EXPECT_EQ(to_string(scalar(std::uint8_t{65})), "u8 [] 65");
  EXPECT_EQ(to_string(scalar(true)), "boolean [] true");
  EXPECT_EQ(to_string(scalar(std::complex(1.5F, -2.0F))), "c64 [] 1.5-2i");
  EXPECT_EQ(to_string(Tensor(element::f32, {1000000, 0})), "f32 [1000000,0] []");
  EXPECT_EQ(to_string(Tensor()), "null tensor");
}

TEST(Printing, AbridgesLargeTensors) {
  EXPECT_EQ(to_string(counting({2000})), "i32 [2000] [0, 1, 2, ..., 1997, 1998, 1999]");
  EXPECT_LT(to_string(scalar(1).broadcast_to(Shape(40, 2))).size(), 100000U);
}

}  // namespace
}  // namespace ovl::test
