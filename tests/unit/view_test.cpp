#include "support/expect_error.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(TensorView, RegionKeepsItsParentsStrides) {
  const Tensor parent = counting({2, 4, 5});
  const Tensor region(parent, {1, 1, 2}, {2, 3, 4});
  EXPECT_EQ(region.get_shape(), Shape({1, 2, 2}));
  EXPECT_EQ(region.get_strides(), parent.get_strides());
  EXPECT_EQ(region.data<int>() - parent.data<int>(), 27);
  EXPECT_THAT(ints(region), ElementsAre(27, 28, 32, 33));
}

TEST(TensorView, RegionOfI4IsAddressedInBytes) {
  const Tensor parent(element::i4, {4, 5, 3});
  EXPECT_EQ(Tensor(parent, {1, 2, 0}, parent.get_shape()).data<std::int8_t>() -
                parent.data<std::int8_t>(),
            21);
}

TEST(TensorView, RegionMustFitItsParent) {
  const Tensor parent(element::f32, {3, 4});
  EXPECT_ERROR(out_of_range, "from [1,1] to [3,5] does not fit f32 [3,4]",
               Tensor(parent, {1, 1}, {3, 5}));
  EXPECT_ERROR(out_of_range, "begin <= end", Tensor(parent, {2, 0}, {1, 4}));
  EXPECT_ERROR(invalid_argument, "one entry for each axis", Tensor(parent, {0, 0, 0}, {3, 4}));
  EXPECT_EQ(Tensor(parent, {3, 4}, {3, 4}).get_size(), 0U);
}

TEST(TensorView, OutlivesParentThatGrowsOrDies) {
  for (const std::size_t length : {8U, 100000U}) {
    Tensor parent = counting({length});
    const Tensor view(parent, {2}, {5});
    parent.set_shape({2 * length});
    parent.fill(-1);
    EXPECT_FALSE(view.shares_storage_with(parent));
    EXPECT_THAT(ints(view), ElementsAre(2, 3, 4));
    parent = {};
    EXPECT_THAT(ints(view), ElementsAre(2, 3, 4));
  }
}

TEST(TensorView, SliceFollowsPython) {
  const Tensor row = counting({6});
  EXPECT_THAT(ints(row.slice(0, 1, -1, 2)), ElementsAre(1, 3));
  EXPECT_THAT(ints(row.slice(-1, -2, 100)), ElementsAre(4, 5));
  EXPECT_THAT(ints(row.slice(0, -1, kToEnd, -2)), ElementsAre(5, 3, 1));
  EXPECT_THAT(ints(row.slice(0, 4, 1, -1)), ElementsAre(4, 3, 2));
  EXPECT_THAT(ints(row.slice(0, 3, 0, std::numeric_limits<std::int64_t>::min())), ElementsAre(3));
  EXPECT_THAT(ints(row.slice(0, 4, 2)), IsEmpty());
  EXPECT_ERROR(invalid_argument, "step is 0", row.slice(0, 0, 1, 0));
  EXPECT_ERROR(out_of_range, "axis 1", row.slice(1, 0, 1));
}

TEST(TensorView, IndexDropsTheFirstAxis) {
  const Tensor matrix = counting({3, 2});
  EXPECT_THAT(ints(matrix[-1]), ElementsAre(4, 5));
  EXPECT_EQ(matrix[1][1].get_shape(), Shape());
  EXPECT_THAT(ints(matrix.select(-1, 1)), ElementsAre(1, 3, 5));
  EXPECT_ERROR(out_of_range, "index 2 is out of range for axis 1", matrix.select(1, 2));
  EXPECT_ERROR(out_of_range, "index 3", matrix[3]);
  EXPECT_ERROR(out_of_range, "index -4", matrix[-4]);
  EXPECT_ERROR(out_of_range, "i32 []", matrix[0][0][0]);
}

TEST(TensorView, TransposeSharesStorage) {
  const Tensor matrix = counting({2, 3});
  const Tensor turned = matrix.transpose();
  EXPECT_TRUE(turned.shares_storage_with(matrix));
  EXPECT_FALSE(turned.is_contiguous());
  EXPECT_EQ(turned.get_shape(), Shape({3, 2}));
  EXPECT_THAT(ints(turned), ElementsAre(0, 3, 1, 4, 2, 5));
}

TEST(TensorView, PermuteNamesEachAxisOnce) {
  const Tensor image = counting({4, 5, 3});
  EXPECT_EQ(image.permute({-1, 0, 1}).get_strides(), Strides({1, 15, 3}));
  EXPECT_ERROR(invalid_argument, "once", image.permute({0, 2, -1}));
  EXPECT_ERROR(invalid_argument, "once", image.permute({0, 1}));
  EXPECT_ERROR(out_of_range, "axis 3", image.permute({0, 1, 3}));
}

TEST(TensorView, ReshapeNeverCopies) {
  const Tensor matrix = counting({4, 6});
  EXPECT_EQ(matrix.slice(1, 0, 4).reshape({2, 2, 2, 2}).get_strides(), Strides({12, 6, 2, 1}));
  EXPECT_ERROR(invalid_argument, "without a copy", matrix.transpose().reshape({24}));
  EXPECT_ERROR(invalid_argument, "24 elements", matrix.reshape({5, 5}));
}

TEST(TensorView, SqueezeAndUnsqueezeChangeUnitAxes) {
  const Tensor tensor = counting({1, 3, 1, 2});
  EXPECT_EQ(tensor.squeeze().get_shape(), Shape({3, 2}));
  EXPECT_EQ(tensor.squeeze(-2).get_shape(), Shape({1, 3, 2}));
  EXPECT_EQ(tensor.unsqueeze(-1).get_shape(), Shape({1, 3, 1, 2, 1}));
  EXPECT_EQ(tensor.unsqueeze(1).get_strides(), row_major_strides({1, 1, 3, 1, 2}));
  EXPECT_ERROR(invalid_argument, "has length 3", tensor.squeeze(1));
  EXPECT_ERROR(out_of_range, "axis 5", tensor.unsqueeze(5));
}

TEST(TensorView, BroadcastRepeatsElements) {
  const Tensor column = counting({2, 1});
  EXPECT_THAT(ints(column.broadcast_to({1, 2, 3})), ElementsAre(0, 0, 0, 1, 1, 1));
  EXPECT_ERROR(invalid_argument, "does not broadcast", column.broadcast_to({3, 3}));
  EXPECT_ERROR(invalid_argument, "does not broadcast", counting({1, 2}).broadcast_to({2}));
}

TEST(TensorView, ReinterpretResizesTheLastAxis) {
  const Tensor words = from_values<std::uint16_t>({2, 4}, {1, 0, 2, 0, 3, 0, 4, 1});
  EXPECT_THAT(ints(words.slice(1, 2, 4).reinterpret(element::i32)), ElementsAre(2, 0x10004));
  EXPECT_THAT(ints(words[1].slice(0, 2, 4).reinterpret(element::u8)), ElementsAre(4, 0, 1, 0));
  EXPECT_EQ(words.transpose().reinterpret(element::f16).get_strides(), Strides({1, 4}));
  EXPECT_EQ(Tensor(element::u8, {0, 8}).reinterpret(element::f32).get_shape(), Shape({0, 2}));
}

TEST(TensorView, ReinterpretRefusesWhatDoesNotLineUp) {
  const Tensor bytes = zeros(element::u8, {4, 6});
  EXPECT_ERROR(invalid_argument, "whole number", bytes.reinterpret(element::f32));
  EXPECT_ERROR(invalid_argument, "not dense", bytes.transpose().reinterpret(element::f32));
  EXPECT_ERROR(invalid_argument, "whole elements", bytes.slice(1, 0, 4).reinterpret(element::f32));
  EXPECT_ERROR(invalid_argument, "scalar", bytes[0][0].reinterpret(element::f32));
  const Tensor odd = Tensor::wrap(element::u8, {4}, bytes.data<std::uint8_t>() + 1, 4);
  EXPECT_ERROR(invalid_argument, "not aligned", odd.reinterpret(element::f32));
}

}  // namespace
}  // namespace ovl::test
