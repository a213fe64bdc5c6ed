#include <thread>

#include "support/expect_error.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using testing::ElementsAre;

TEST(Tensor, IsRowMajorAndAligned) {
  for (const std::size_t rows : {1U, 4U, 5000U, 200000U}) {
    const Tensor tensor(element::f32, {rows, 3, 2});
    EXPECT_EQ(tensor.get_element_type(), element::f32);
    EXPECT_EQ(tensor.get_shape(), Shape({rows, 3, 2}));
    EXPECT_EQ(tensor.get_strides(), Strides({6, 2, 1}));
    EXPECT_EQ(tensor.get_size(), rows * 6);
    EXPECT_EQ(tensor.get_byte_size(), rows * 24);
    EXPECT_EQ(tensor.get_device().name(), "CPU");
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(tensor.data()) % 64, 0U);
  }
}

TEST(Tensor, HasAnAddressEvenWhenEmpty) {
  const Tensor tensor(element::f16, {3, 0});
  EXPECT_NE(tensor.data(), nullptr);
  EXPECT_EQ(tensor.get_byte_size(), 0U);
}

TEST(Tensor, WorksAtTheHighestRank) {
  Shape shape(kMaxRank, 1);
  shape[0] = 2;
  shape[63] = 3;
  const Tensor tensor = counting(shape);
  EXPECT_THAT(ints(tensor.transpose()), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_ERROR(overflow, "rank 65", tensor.unsqueeze(0));
}

TEST(Tensor, ChecksTypedAccess) {
  const Tensor tensor(element::f32, {2});
  EXPECT_EQ(tensor.data<const float>(), tensor.data(element::f32));
  EXPECT_ERROR(type_mismatch, "f32 [2] cannot be accessed as i32", tensor.data<std::int32_t>());
  EXPECT_ERROR(type_mismatch, "i64", tensor.data(element::i64));
  EXPECT_EQ(*full(element::i4, {}, -3).data<std::int8_t>(), -3);
  EXPECT_ERROR(type_mismatch, "u8", Tensor(element::i4, {}).data<std::uint8_t>());
}

TEST(Tensor, IsNullByDefaultAndAfterAMove) {
  Tensor tensor(element::f32, {2, 3});
  const Tensor taken = std::move(tensor);
  EXPECT_EQ(taken.get_shape(), Shape({2, 3}));
  // NOLINTNEXTLINE(bugprone-use-after-move): that is the behaviour under test.
  for (Tensor null : {tensor, Tensor()}) {
    EXPECT_FALSE(null);
    EXPECT_ERROR(null_tensor, "Tensor::get_size", null.get_size());
    EXPECT_ERROR(null_tensor, "Tensor::get_shape", null.get_shape());
    EXPECT_ERROR(null_tensor, "Tensor::get_strides", null.get_strides());
    EXPECT_ERROR(null_tensor, "Tensor::get_byte_size", null.get_byte_size());
    EXPECT_ERROR(null_tensor, "Tensor::get_element_type", null.get_element_type());
    EXPECT_ERROR(null_tensor, "Tensor::set_shape", null.set_shape({}));
    EXPECT_ERROR(null_tensor, "Tensor::data", null.data<float>());
    EXPECT_ERROR(null_tensor, "destination", taken.copy_to(null));
  }
}

TEST(Tensor, CopiesShareShapeAndMemory) {
  Tensor tensor(element::f16, {2, 3});
  const Tensor copy = tensor;
  tensor.set_shape({3, 3, 4});
  EXPECT_EQ(copy.get_shape(), Shape({3, 3, 4}));
  EXPECT_EQ(copy.get_strides(), Strides({12, 4, 1}));
  EXPECT_EQ(copy.data(), tensor.data());
  EXPECT_TRUE(copy.shares_storage_with(tensor));
  EXPECT_FALSE(copy.shares_storage_with(tensor.clone()));
}

TEST(Tensor, IndexedElementsCannotBeAssigned) {
  EXPECT_FALSE((std::is_assignable_v<decltype(Tensor()[0]), Tensor>));
  EXPECT_TRUE((std::is_assignable_v<Tensor&, Tensor>));
  EXPECT_EQ(sizeof(Tensor), sizeof(void*));
}

TEST(Tensor, ShapeOfATemporaryDoesNotDangle) {
  const Tensor tensor(element::f32, {2, 3, 4});
  const auto& shape = tensor.transpose().get_shape();
  const auto& strides = tensor.transpose().get_strides();
  const Tensor other = tensor[0];
  EXPECT_EQ(shape, Shape({4, 3, 2}));
  EXPECT_EQ(strides, Strides({1, 4, 12}));
}

TEST(Tensor, PointerToAnAllocatorIsNotTakenForData) {
  EXPECT_FALSE((std::is_constructible_v<Tensor, element::Type, Shape, AllocatorImpl*>));
  EXPECT_FALSE((std::is_constructible_v<Tensor, element::Type, Shape, Allocator*>));
  EXPECT_TRUE((std::is_constructible_v<Tensor, element::Type, Shape, float*>));
}

TEST(Tensor, TakesLengthsOfAnyIntegerType) {
  const int rows = ints(counting({3}))[2];
  EXPECT_EQ(Tensor(element::u8, {rows, sizeof rows}).get_size(), 8U);
  EXPECT_ERROR(overflow, "negative", Tensor(element::u8, std::vector<std::int64_t>{-1, 3}));
}

TEST(Tensor, RefusesAnUndefinedType) {
  const Tensor tensor = counting({4});
  for (const element::Type type : {element::Type(), element::Type(element::Id{200})}) {
    EXPECT_ERROR(type_mismatch, "undefined", Tensor(type, {4}));
    EXPECT_ERROR(type_mismatch, "undefined", Tensor::wrap(type, {4}, tensor.data(), 16));
    EXPECT_ERROR(type_mismatch, "undefined", tensor.astype(type));
    EXPECT_ERROR(type_mismatch, "undefined", tensor.reinterpret(type));
  }
}

TEST(Tensor, HandlesAndViewsCrossThreads) {
  const Tensor shared = counting({4, 8});
  std::vector<Tensor> outliving(4);
  {
    std::vector<std::jthread> threads;
    for (std::size_t index = 0; index < outliving.size(); ++index) {
      threads.emplace_back([&, index] {
        for (int turn = 0; turn < 5000; ++turn) {
          outliving[index] = Tensor(shared)[static_cast<std::int64_t>(index)].slice(0, 0, 1);
        }
      });
    }
  }
  EXPECT_THAT(ints(outliving[3]), ElementsAre(24));
}

TEST(SetShape, KeepsMemoryUpToItsCapacity) {
  Tensor tensor = counting({2, 3});
  const void* first = tensor.data();
  tensor.set_shape({2});
  tensor.set_shape({3, 2});
  EXPECT_EQ(tensor.data(), first);
  EXPECT_THAT(ints(tensor), ElementsAre(0, 1, 2, 3, 4, 5));
  tensor.set_shape({7});
  EXPECT_NE(tensor.data(), first);
}

TEST(SetShape, ShrinksBorrowedMemoryButCannotGrowIt) {
  std::array<int, 6> values{1, 2, 3, 4, 5, 6};
  Tensor tensor(element::i32, {2, 3}, values.data());
  EXPECT_ERROR(out_of_range, "needs 28 bytes, but the borrowed memory has 24",
               tensor.set_shape({7}));
  EXPECT_EQ(tensor.get_shape(), Shape({2, 3}));
  EXPECT_EQ(tensor.get_strides(), Strides({3, 1}));
  EXPECT_EQ(tensor.data(), values.data());
  tensor.set_shape({2});
  EXPECT_THAT(ints(tensor), ElementsAre(1, 2));
}

TEST(SetShape, CountsTheRoomAfterAWrapsOffset) {
  std::array<int, 6> values{1, 2, 3, 4, 5, 6};
  Tensor tensor = Tensor::wrap(element::i32, {1}, values.data(), sizeof values, {.offset = 4});
  EXPECT_ERROR(out_of_range, "has 8", tensor.set_shape({3}));
  tensor.set_shape({2});
  EXPECT_THAT(ints(tensor), ElementsAre(5, 6));
}

TEST(SetShape, RefusesViewsAndStridedWraps) {
  Tensor view(counting({4, 4}), {0, 0}, {2, 4});
  EXPECT_ERROR(invalid_argument, "is a view", view.set_shape({1}));
  std::array<int, 8> values{};
  Tensor padded(element::i32, {2, 3}, values.data(), {4, 1});
  EXPECT_ERROR(invalid_argument, "strided wrap", padded.set_shape({6}));
}

TEST(Factories, FillEveryType) {
  for (std::uint8_t id = OVL_BOOLEAN; id <= OVL_U4; ++id) {
    const element::Type type{element::Id{id}};
    EXPECT_THAT(ints(zeros(type, {2})), ElementsAre(0, 0)) << type;
    EXPECT_THAT(ints(ones(type, {3000})), testing::Each(1)) << type;
  }
  using Complex = std::complex<float>;
  EXPECT_THAT(ones(element::c64, {1}).to_vector<Complex>(), ElementsAre(Complex(1, 0)));
  EXPECT_THAT(full(element::c64, {}, std::complex(2.0, -3.0)).to_vector<Complex>(),
              ElementsAre(Complex(2, -3)));
  EXPECT_ERROR(type_mismatch, "complex", full(element::f32, {}, Complex(1, 2)));
}

TEST(Factories, KeepEveryBitOfAWideInteger) {
  constexpr auto kLargest = std::numeric_limits<std::uint64_t>::max();
  EXPECT_EQ(*full(element::u64, {}, kLargest).data<std::uint64_t>(), kLargest);
}

TEST(Factories, FromValuesCopiesAndCounts) {
  std::vector<float> values{1, 2, 3};
  const Tensor tensor = from_values<float>({3}, values);
  values[0] = 9;
  EXPECT_THAT(tensor.to_vector<float>(), ElementsAre(1, 2, 3));
  EXPECT_FALSE(tensor.is_read_only());
  EXPECT_THAT(from_values<bool>({2}, {true, false}).to_vector<bool>(), ElementsAre(true, false));
  EXPECT_ERROR(invalid_argument, "needs 4 values, but got 3", from_values({2, 2}, values));
}

}  // namespace
}  // namespace ovl::test
