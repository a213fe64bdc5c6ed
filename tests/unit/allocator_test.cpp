#include <array>
#include <cstring>
#include <fstream>

#include "support/expect_error.hpp"
#include "support/mock_allocator.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using testing::_;
using testing::ElementsAre;
using testing::Return;
using testing::Throw;

class AllocatorProtocol : public testing::Test {
 protected:
  void expect_nothing_else_so_far() { testing::Mock::VerifyAndClearExpectations(mock_.get()); }

  std::shared_ptr<testing::StrictMock<MockAllocator>> mock_ =
      std::make_shared<testing::StrictMock<MockAllocator>>();
  alignas(64) std::array<std::byte, 256> first_{};
  alignas(64) std::array<std::byte, 256> second_{};
};

TEST_F(AllocatorProtocol, AsksForExactlyTheElementsAndNeverTouchesThem) {
  void* unmapped = reinterpret_cast<void*>(1);
  EXPECT_CALL(*mock_, allocate(24, 64)).WillOnce(Return(unmapped));
  EXPECT_CALL(*mock_, deallocate(unmapped, 24, 64));
  const Tensor tensor(element::f32, {1, 2, 3}, mock_);
  EXPECT_EQ(tensor.data(), unmapped);
}

TEST_F(AllocatorProtocol, ReleasesOnceAfterTheLastView) {
  EXPECT_CALL(*mock_, allocate(24, 64)).WillOnce(Return(first_.data()));
  Tensor view = Tensor(element::f32, {2, 3}, mock_)[1];
  expect_nothing_else_so_far();
  EXPECT_CALL(*mock_, deallocate(first_.data(), 24, 64));
  view = {};
  expect_nothing_else_so_far();
}

TEST_F(AllocatorProtocol, GrowthAllocatesBeforeItFreesAndShrinkingDoesNeither) {
  const testing::InSequence in_order;
  EXPECT_CALL(*mock_, allocate(8, 64)).WillOnce(Return(first_.data()));
  EXPECT_CALL(*mock_, allocate(40, 64)).WillOnce(Return(second_.data()));
  EXPECT_CALL(*mock_, deallocate(first_.data(), 8, 64));
  Tensor tensor(element::f32, {2}, mock_);
  tensor.set_shape({10});
  tensor.set_shape({1});
  expect_nothing_else_so_far();
  EXPECT_CALL(*mock_, deallocate(second_.data(), 40, 64));
}

TEST_F(AllocatorProtocol, OldMemoryGoesWithItsLastViewWhileTheTensorLives) {
  EXPECT_CALL(*mock_, allocate(_, _))
      .WillOnce(Return(first_.data()))
      .WillOnce(Return(second_.data()));
  Tensor tensor(element::f32, {2}, mock_);
  Tensor view = tensor[0];
  tensor.set_shape({10});
  expect_nothing_else_so_far();
  EXPECT_CALL(*mock_, deallocate(first_.data(), 8, 64));
  view = {};
  expect_nothing_else_so_far();
  EXPECT_CALL(*mock_, deallocate(second_.data(), 40, 64));
}

TEST_F(AllocatorProtocol, EmptyTensorsAskForNothingUntilTheyGrow) {
  Tensor tensor(element::f32, {0}, mock_);
  EXPECT_NE(tensor.data(), nullptr);
  EXPECT_CALL(*mock_, allocate(4, 64)).WillOnce(Return(first_.data()));
  EXPECT_CALL(*mock_, deallocate(first_.data(), 4, 64));
  tensor.set_shape({1});
}

TEST_F(AllocatorProtocol, FailureThrowsAndReleasesNothing) {
  EXPECT_CALL(*mock_, allocate(_, _))
      .WillOnce(Return(nullptr))
      .WillOnce(Throw(std::bad_alloc()))
      .WillOnce(Throw(std::domain_error("the engine's own")));
  EXPECT_ERROR(out_of_memory, "returned null for 16 bytes", Tensor(element::f32, {4}, mock_));
  EXPECT_ERROR(out_of_memory, "16 bytes", Tensor(element::f32, {4}, mock_));
  EXPECT_THROW(Tensor(element::f32, {4}, mock_), std::domain_error);
  EXPECT_EQ(mock_.use_count(), 1);
}

TEST_F(AllocatorProtocol, FailedGrowthChangesNothing) {
  EXPECT_CALL(*mock_, allocate(_, _)).WillOnce(Return(first_.data())).WillOnce(Return(nullptr));
  Tensor tensor = counting({2, 2}).clone(mock_);
  EXPECT_ERROR(out_of_memory, "400 bytes", tensor.set_shape({100}));
  EXPECT_EQ(tensor.get_shape(), Shape({2, 2}));
  EXPECT_EQ(tensor.get_strides(), Strides({2, 1}));
  EXPECT_EQ(tensor.data(), first_.data());
  EXPECT_THAT(ints(tensor), ElementsAre(0, 1, 2, 3));
  EXPECT_CALL(*mock_, deallocate(first_.data(), 16, 64));
}

TEST_F(AllocatorProtocol, TensorKeepsItsAllocatorAlive) {
  EXPECT_CALL(*mock_, allocate(_, _)).WillOnce(Return(first_.data()));
  EXPECT_CALL(*mock_, deallocate(_, _, _));
  const std::weak_ptr<MockAllocator> watch = mock_;
  Tensor tensor(element::u8, {1}, std::move(mock_));
  EXPECT_FALSE(watch.expired());
  tensor = {};
  EXPECT_TRUE(watch.expired());
}

TEST_F(AllocatorProtocol, ThrowingReleaseIsLoggedNotFatal) {
  std::string logged;
  set_log_sink([&](LogLevel, std::string_view message) { logged = message; });
  EXPECT_CALL(*mock_, allocate(_, _)).WillOnce(Return(first_.data()));
  EXPECT_CALL(*mock_, deallocate(_, _, _)).WillOnce(Throw(std::logic_error("{oops}")));
  static_cast<void>(Tensor(element::u8, {1}, mock_));
  set_log_sink({});
  EXPECT_EQ(logged, "AllocatorImpl::deallocate threw: {oops}");
}

TEST_F(AllocatorProtocol, MisalignedMemoryStillConvertsRightly) {
  std::vector<std::byte> block(40001);
  EXPECT_CALL(*mock_, allocate(40000, 64)).WillRepeatedly(Return(block.data() + 1));
  EXPECT_CALL(*mock_, deallocate(_, _, _)).Times(2);
  const Tensor source = counting({100, 100}, element::i16).transpose();
  EXPECT_EQ(ints(source.astype(element::f32, mock_)), ints(source));
  EXPECT_THAT(ints(full(element::f32, {10000}, 7, mock_)), testing::Each(7));
}

TEST_F(AllocatorProtocol, EqualityAsksTheImplementation) {
  const auto other = std::make_shared<MockAllocator>();
  EXPECT_CALL(*mock_, is_equal(testing::Ref(*other))).WillOnce(Return(true));
  EXPECT_TRUE(Allocator(mock_) == Allocator(other));
  EXPECT_TRUE(Allocator(mock_) == Allocator(mock_));
  EXPECT_FALSE(Allocator(mock_) == Allocator());
}

TEST(DefaultAllocator, HonoursEveryAlignment) {
  for (const std::size_t bytes : {0U, 1U, 1000U, 3000000U}) {
    for (const std::size_t alignment : {1U, 8U, 64U, 4096U}) {
      void* block = Allocator().allocate(bytes, alignment);
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % alignment, 0U);
      std::memset(block, 1, bytes);
      Allocator().deallocate(block, bytes, alignment);
    }
  }
}

TEST(DefaultAllocator, AsksForHugePagesOnLargeBlocks) {
  if (!std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled")) {
    GTEST_SKIP() << "This kernel has no transparent huge pages.";
  }
  const Tensor tensor(element::u8, {8 << 20});
  std::ostringstream start;
  start << std::hex << reinterpret_cast<std::uintptr_t>(tensor.data()) << '-';
  std::ifstream mappings("/proc/self/smaps");
  std::string line;
  while (std::getline(mappings, line) && !line.starts_with(start.str())) {
  }
  while (std::getline(mappings, line) && !line.starts_with("VmFlags")) {
  }
  EXPECT_THAT(line, testing::HasSubstr(" hg"));
}

TEST(DefaultAllocator, RefusesBadRequests) {
  EXPECT_ERROR(invalid_argument, "alignment 48", Allocator().allocate(8, 48));
  EXPECT_ERROR(out_of_memory, "out of memory", Allocator().allocate(static_cast<std::size_t>(-1)));
  EXPECT_ERROR(invalid_argument, "null", Allocator(std::shared_ptr<AllocatorImpl>()));
}

}  // namespace
}  // namespace ovl::test
