// src/core's layout arithmetic and copy planner, linked on their own.

#include <gmock/gmock.h>

#include "core/copy_plan.hpp"
#include "core/layout.hpp"

namespace ovl::detail {
namespace {

using testing::ElementsAre;

struct Planned {
  Planned(const Shape& shape, const Strides& to, const Shape& source_shape, const Strides& from) {
    const std::array<CopyOperand, 2> operands{{{nullptr, 100, element::f32, &shape, &to},
                                               {nullptr, 100, element::f32, &source_shape, &from}}};
    const CopyPlan plan(operands, OVL_TRANSFORM_NONE);
    copy = plan.descriptor();
    extents.assign(copy.extents, copy.extents + copy.rank);
    dst.assign(copy.dst.strides, copy.dst.strides + copy.rank);
    src.assign(copy.src.strides, copy.src.strides + copy.rank);
  }

  ovl_copy_op copy{};
  std::vector<std::int64_t> extents;
  std::vector<std::int64_t> dst;
  std::vector<std::int64_t> src;
};

TEST(CopyPlan, MergesWhatIsDenseOnBothSidesInAnyOrder) {
  const Planned plan({2, 1, 3, 4}, {1, 77, 8, 2}, {2, 1, 3, 4}, {1, -5, 8, 2});
  EXPECT_THAT(plan.extents, ElementsAre(24));
  EXPECT_THAT(plan.dst, ElementsAre(1));
}

TEST(CopyPlan, NamesTheSourcesFastestAxis) {
  const Planned plan({3, 4, 5}, {20, 5, 1}, {3, 4, 5}, {1, 15, 3});
  EXPECT_THAT(plan.extents, ElementsAre(3, 20));
  EXPECT_THAT(plan.src, ElementsAre(1, 3));
  EXPECT_EQ(plan.copy.source_axis, 0);
}

TEST(CopyPlan, WalksTheDestinationForward) {
  const Planned plan({5}, {-2}, {5}, {1});
  EXPECT_THAT(plan.dst, ElementsAre(2));
  EXPECT_THAT(plan.src, ElementsAre(-1));
  EXPECT_EQ(plan.copy.dst.offset, 92);
  EXPECT_EQ(plan.copy.src.offset, 104);
}

TEST(CopyPlan, BroadcastsWithStrideZero) {
  const Planned plan({2, 3, 4, 5}, {60, 20, 5, 1}, {3, 1, 1}, {1, 1, 1});
  EXPECT_THAT(plan.extents, ElementsAre(2, 3, 20));
  EXPECT_THAT(plan.src, ElementsAre(0, 1, 0));
}

TEST(CopyPlan, GivesAScalarOneAxis) {
  EXPECT_THAT(Planned({}, {}, {}, {}).extents, ElementsAre(1));
}

TEST(Layout, CountsTheBytesOfPackedNibbles) {
  EXPECT_EQ(byte_size(9, 4), 5U);
  EXPECT_THAT(to_bytes({3, 6}, 4), testing::FieldsAre(1, 3));
  EXPECT_THAT(to_bytes({-3, 1}, 4), testing::FieldsAre(-2, 1));
}

TEST(Layout, ReachIgnoresUnitAxesAndReportsOverflow) {
  constexpr std::int64_t kHuge = std::numeric_limits<std::int64_t>::min();
  EXPECT_THAT(reach({2, 1, 3}, {-10, kHuge, 2}), testing::Optional(testing::FieldsAre(-10, 5)));
  EXPECT_FALSE(reach({3}, {kHuge}));
}

}  // namespace
}  // namespace ovl::detail
