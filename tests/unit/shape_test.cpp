#include <openvino_like/openvino_like.hpp>
#include <sstream>

#include "support/expect_error.hpp"

namespace ovl {
namespace {

TEST(Shape, CountsElements) {
  EXPECT_EQ(shape_size({4, 3, 2}), 24U);
  EXPECT_EQ(shape_size({}), 1U);
  EXPECT_EQ(shape_size(Shape({5})), 5U);
  EXPECT_EQ(shape_size({3, 0, 2}), 0U);
  EXPECT_EQ(row_major_strides({4, 3, 2}), Strides({6, 2, 1}));
}

TEST(Shape, RefusesSizesThatOverflow) {
  constexpr std::size_t kHuge = std::size_t{1} << 62;
  EXPECT_ERROR(overflow, "overflows", shape_size({kHuge, 4}));
  EXPECT_ERROR(overflow, "overflows", shape_size({0, kHuge, 4}));
  EXPECT_ERROR(overflow, "negative", row_major_strides({static_cast<std::size_t>(-1), 3}));
}

TEST(Shape, GrowsCopiesAndMovesUpToTheRankLimit) {
  Shape shape;
  std::vector<std::size_t> expected;
  for (std::size_t length = 0; length < kMaxRank; ++length) {
    shape.push_back(length);
    expected.push_back(length);
    Shape copy = shape;
    const Shape moved = std::move(copy);
    ASSERT_THAT(moved, testing::ElementsAreArray(expected));
  }
  EXPECT_ERROR(overflow, "rank 65", shape.push_back(1));
  EXPECT_EQ(shape, Shape(expected));
}

TEST(Shape, ComparesWithStridesByValue) {
  EXPECT_EQ(Shape({2, 1}), Strides({2, 1}));
  EXPECT_NE(Shape({static_cast<std::size_t>(-1)}), Strides({-1}));
  EXPECT_NE(Shape({2}), Shape({2, 1}));
}

TEST(Shape, ChecksAccessByName) {
  EXPECT_EQ(Shape({5, 7}).back(), 7U);
  EXPECT_ERROR(out_of_range, "no axis 2", Shape({5, 7}).at(2));
  EXPECT_ERROR(out_of_range, "rank 0", Shape().back());
}

TEST(Shape, PrintsInBrackets) {
  std::ostringstream out;
  out << Shape{1, 3} << Strides{-2} << Coordinate{};
  EXPECT_EQ(out.str(), "[1,3][-2][]");
}

TEST(ElementType, MatchesCppTypes) {
  EXPECT_EQ(element::from<const long long>(), element::i64);
  EXPECT_EQ(element::from<std::uint16_t>(), element::u16);
  EXPECT_EQ(element::from<std::int8_t>(), element::i8);
  EXPECT_EQ(element::from<unsigned>(), element::u32);
  EXPECT_EQ(element::from<bool>(), element::boolean);
  EXPECT_EQ(element::from<bfloat16>(), element::bf16);
  EXPECT_EQ(element::from<std::complex<float>>(), element::c64);
}

TEST(ElementType, PluginsSeeTheSameSizes) {
  for (std::uint8_t id = 0; id < 255; ++id) {
    EXPECT_EQ(ovl_storage_bits(id), element::Type(element::Id{id}).storage_bits());
  }
}

TEST(ElementType, I4HasFourBitsInAByte) {
  EXPECT_EQ(element::i4.bitwidth(), 4U);
  EXPECT_EQ(element::i4.size(), 1U);
  EXPECT_EQ(element::i4.name(), "i4");
}

TEST(ElementType, HalfScalarsRoundOnce) {
  EXPECT_EQ(float16(1 + 0x1p-11 + 0x1p-30).to_bits(), 0x3C01);
  EXPECT_EQ(float16::from_bits(0xC000), -2.0F);
  EXPECT_EQ(bfloat16(1.00390625).to_bits(), 0x3F80);
  EXPECT_EQ(bfloat16::from_bits(0x3FC0), 1.5F);
}

static_assert(!std::is_nothrow_copy_assignable_v<Shape>, "Above rank 6 it allocates.");
static_assert(std::is_nothrow_move_assignable_v<Shape>);

}  // namespace
}  // namespace ovl
