#include <array>

#include "support/expect_error.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using testing::ElementsAre;

class Borrowed : public testing::Test {
 protected:
  Tensor pointer(const Shape& shape, const Strides& strides) {
    return {element::i32, shape, values_.data(), strides};
  }
  Tensor wrap(const Shape& shape, const WrapOptions& options = {}) {
    return Tensor::wrap(element::i32, shape, values_.data(), sizeof values_, options);
  }

  std::array<int, 12> values_{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
};

TEST_F(Borrowed, PointerIsUsedWithoutACopy) {
  const Tensor tensor(element::i32, {1, 3}, values_.data());
  EXPECT_EQ(tensor.data<int>(), values_.data());
  EXPECT_EQ(tensor.get_strides(), Strides({3, 1}));
}

TEST_F(Borrowed, PointerTakesPaddedRowMajorStrides) {
  EXPECT_THAT(ints(pointer({2, 3}, {4, 1})), ElementsAre(0, 1, 2, 4, 5, 6));
  EXPECT_THAT(ints(pointer({2, 3}, {6, 2})), ElementsAre(0, 2, 4, 6, 8, 10));
}

TEST_F(Borrowed, PointerRefusesOtherStrides) {
  EXPECT_ERROR(invalid_argument, "needs 2 strides", pointer({2, 3}, {6, 3, 1}));
  for (const Strides& strides :
       {Strides{2, 1}, Strides{3, 0}, Strides{3, 2}, Strides{1, 2}, Strides{-3, 1}}) {
    EXPECT_ERROR(invalid_argument, "not row-major", pointer({2, 3}, strides));
  }
}

TEST_F(Borrowed, StridesOfUnitAxesAndEmptyTensorsNeverMatter) {
  constexpr std::int64_t kWild = std::numeric_limits<std::int64_t>::min();
  const Tensor row = pointer({1, 5}, {kWild, 1});
  EXPECT_TRUE(row.is_contiguous());
  EXPECT_THAT(ints(row.slice(0, 0, 1, -1 - kWild / 2).transpose().unsqueeze(1)),
              ElementsAre(0, 1, 2, 3, 4));
  const Tensor empty = wrap({3, 0}, {.strides = {kWild, kWild}});
  EXPECT_TRUE(empty.is_contiguous());
  EXPECT_EQ(empty[2].data(), empty.slice(0, 1, 3, 2).data());
}

TEST_F(Borrowed, NullIsRefusedUnlessThereAreNoElements) {
  EXPECT_ERROR(invalid_argument, "null", Tensor(element::f32, {2, 3}, nullptr));
  std::vector<float> none;
  EXPECT_EQ(Tensor::wrap(element::f32, {0}, none.data(), 0).get_size(), 0U);
  EXPECT_ERROR(invalid_argument, "null", Tensor::wrap(element::f32, {0}, none.data(), 16));
}

TEST_F(Borrowed, MisalignedPointerIsRefused) {
  char* odd = reinterpret_cast<char*>(values_.data()) + 1;
  EXPECT_ERROR(invalid_argument, "not aligned", Tensor(element::f32, {2}, odd));
  EXPECT_ERROR(invalid_argument, "not aligned", Tensor::wrap(element::f16, {2}, odd, 8));
}

TEST_F(Borrowed, OverflowIsRefused) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 62;
  EXPECT_ERROR(overflow, "overflows", pointer({kHuge, 4}, {}));
  EXPECT_ERROR(overflow, "overflows", wrap({kHuge, 4}));
  EXPECT_ERROR(overflow, "overflows", wrap({5}, {.strides = {kHuge}}));
  EXPECT_ERROR(overflow, "overflows", wrap({1}, {.offset = static_cast<std::size_t>(-1)}));
}

TEST_F(Borrowed, WrapTakesAnyStridesInsideTheBuffer) {
  EXPECT_THAT(ints(wrap({2, 2}, {.strides = {-1, 10}, .offset = 1})), ElementsAre(1, 11, 0, 10));
  EXPECT_THAT(ints(wrap({3}, {.strides = {0}, .offset = 7})), ElementsAre(7, 7, 7));
}

TEST_F(Borrowed, WrapRefusesToLeaveTheBuffer) {
  EXPECT_ERROR(out_of_range, "i32 [13] needs 52 bytes, but the buffer has 48", wrap({13}));
  EXPECT_ERROR(out_of_range, "at offset 1", wrap({12}, {.offset = 1}));
  EXPECT_ERROR(out_of_range, "not bytes", wrap({3, 4}, {.strides = {16, 4}}));
  EXPECT_ERROR(out_of_range, "offset of at least 2", wrap({3}, {.strides = {-1}, .offset = 1}));
}

TEST_F(Borrowed, FourBitTypesNeedALength) {
  EXPECT_ERROR(type_mismatch, "Tensor::wrap", Tensor(element::i4, {4}, values_.data()));
  EXPECT_ERROR(
      out_of_range,
      "needs 90 bytes, but the buffer has 45. For two values per byte use element::i4_packed",
      Tensor::wrap(element::i4, {1, 6, 5, 3}, values_.data(), 45));
  const std::array<std::uint8_t, 3> nibbles{0x0E, 0xF7, 0xFE};
  EXPECT_THAT(ints(Tensor::wrap(element::i4, {3}, nibbles.data(), 3)), ElementsAre(-2, 7, -2));
}

TEST_F(Borrowed, OwnerIsReleasedOnceAfterTheLastView) {
  int releases = 0;
  Tensor tensor =
      wrap({12}, {.owner = std::shared_ptr<void>(values_.data(), [&](void*) { ++releases; })});
  Tensor view = tensor.slice(0, 1, 3);
  tensor = {};
  EXPECT_EQ(releases, 0);
  view = {};
  EXPECT_EQ(releases, 1);
}

TEST_F(Borrowed, FailedWrapLeavesTheOwnerWithTheCaller) {
  const auto owner = std::make_shared<int>();
  EXPECT_THROW(wrap({13}, {.owner = owner}), Exception);
  EXPECT_EQ(owner.use_count(), 1);
}

TEST_F(Borrowed, ReadOnlyHoldsOnEveryWritePath) {
  const Tensor constant =
      Tensor::wrap(element::f32, {12}, std::as_const(values_).data(), sizeof values_);
  const Tensor one = ones(element::f32, {});
  for (const Tensor& tensor : {constant, constant.reshape({3, 4})[1], Tensor(constant, {1}, {2}),
                               one.broadcast_to({2}), one.as_read_only()}) {
    EXPECT_NE(tensor.data<const float>(), nullptr);
    EXPECT_ERROR(read_only, "read-only", tensor.data());
    EXPECT_ERROR(read_only, "read-only", tensor.data<float>());
    EXPECT_ERROR(read_only, "read-only", tensor.data(element::f32));
    EXPECT_ERROR(read_only, "Tensor::fill", tensor.fill(0));
    EXPECT_ERROR(read_only, "Tensor::copy_to", one.copy_to(tensor));
    EXPECT_ERROR(read_only, "normalize", normalize(one, one, one, tensor));
    EXPECT_FALSE(tensor.clone().is_read_only());
  }
  EXPECT_EQ(values_[5], 5);
}

}  // namespace
}  // namespace ovl::test
