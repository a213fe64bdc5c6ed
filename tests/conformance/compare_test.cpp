#include <cmath>

#include "conformance/operation_test.hpp"
#include "support/oracle.hpp"

namespace ovl::test {
namespace {

class Compare : public OperationTest {
 protected:
  /// Long enough for a vector loop.
  template <class T>
  bool are_close(T actual, T expected, const Tolerance& tolerance) const {
    return allclose(full(element::from<T>(), {99}, actual, device()),
                    full(element::from<T>(), {99}, expected, device()), tolerance, stream());
  }
};

TEST_P(Compare, FindsOneDifferenceInAnyLayoutsAndTypes) {
  for_seeds(300, [&] {
    const auto any_type = [&] {
      return random_.pick(random_.one_in(6) ? oracle::kPackedTypes : oracle::kRealTypes);
    };
    const element::Type left = any_type();
    const element::Type right = random_.one_in(2) ? left : any_type();
    const Shape shape = random_.shape(random_.one_in(40) ? 700000 : 3000);
    const Tensor values = ones(element::f32, shape);
    const Tensor other = placed(values.astype(right));
    ASSERT_TRUE(equal(placed(values.astype(left)), other, on_));
    ASSERT_TRUE(allclose(placed(ones(left, random_.broadcastable(shape))), other, {}, on_));
    if (values.get_size() != 0) {
      values.data<float>()[random_.one_in(3) ? values.get_size() - 1
                                             : random_.below(values.get_size())] = 0;
      ASSERT_FALSE(equal(placed(values.astype(left)), other, on_));
      ASSERT_FALSE(allclose(placed(values.astype(left)), other, {}, on_));
      ASSERT_TRUE(allclose(placed(values.astype(left)), other, {.absolute = 1}, on_));
    }
  });
}

TEST_P(Compare, TheBoundIsInclusiveAndRelativeToTheExpectedValue) {
  const Tolerance tolerance{.relative = 0.25, .absolute = 1};
  EXPECT_TRUE(are_close(11.0F, 8.0F, tolerance));
  EXPECT_FALSE(are_close(std::nextafter(11.0F, 12.0F), 8.0F, tolerance));
  EXPECT_TRUE(are_close(8.0F, 12.0F, tolerance));
  EXPECT_FALSE(are_close(12, 8, tolerance));
}

TEST_P(Compare, InfinitiesAndNansAreCloseOnlyToThemselves) {
  EXPECT_TRUE(are_close(HUGE_VALF, HUGE_VALF, {}));
  EXPECT_FALSE(are_close(1.0F, HUGE_VALF, {}));
  EXPECT_FALSE(are_close(-HUGE_VAL, HUGE_VAL, {}));
  EXPECT_FALSE(are_close(NAN, NAN, {}));
  EXPECT_TRUE(are_close(NAN, NAN, {.equal_nan = true}));
  EXPECT_FALSE(are_close(NAN, 0.0F, {.equal_nan = true}));
}

TEST_P(Compare, EqualIsExactAndDoesNotBroadcast) {
  const Tensor large = full(element::i64, {20}, kToEnd, device());
  EXPECT_FALSE(equal(large, full(element::i64, {20}, kToEnd - 1, device()), stream()));
  EXPECT_FALSE(equal(large, large.astype(element::f64), stream()));
  EXPECT_TRUE(equal(large, large.astype(element::u64), stream()));
  EXPECT_FALSE(equal(large, large[0], stream()));
  EXPECT_TRUE(equal(zeros(element::f16, {20}, device()), full(element::f16, {20}, -0.0), stream()));
}

ON_EVERY_DEVICE(Compare);

}  // namespace
}  // namespace ovl::test
