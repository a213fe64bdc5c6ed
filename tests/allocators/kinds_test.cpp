// What is particular to the arena, the tracker and the adaptors.

#include <sstream>

#include "support/expect_error.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Arena, BumpsThroughTheCallersBufferAndStartsAgainOnReset) {
  alignas(64) std::array<std::byte, 256> buffer{};
  const auto arena = std::make_shared<ArenaAllocator>(buffer.data() + 1, 255);
  EXPECT_EQ(Tensor(element::u8, {10}, arena).data(), &buffer[64]);
  EXPECT_EQ(Tensor(element::u8, {128}, arena).data(), &buffer[128]);
  EXPECT_ERROR(out_of_memory, "for 1 bytes, with 0 live and 255 reserved",
               Tensor(element::u8, {1}, arena));
  arena->reset();
  EXPECT_EQ(Tensor(element::u8, {192}, arena).data(), &buffer[64]);
}

TEST(Arena, RefusesToResetWhileAViewLives) {
  const auto arena = std::make_shared<ArenaAllocator>(1000);
  Tensor view = counting({4}).clone(arena)[3];
  EXPECT_ERROR(invalid_argument, "1 blocks of 16 bytes are still live", arena->reset());
  zeros(element::i32, {4}, arena);
  EXPECT_THAT(ints(view), ElementsAre(3));
  view = {};
  EXPECT_NO_THROW(arena->reset());
}

class Tracker : public testing::Test {
 protected:
  void SetUp() override {
    set_log_sink([this](LogLevel, std::string_view message) { logged_.emplace_back(message); });
  }
  void TearDown() override { set_log_sink({}); }

  std::vector<std::string> logged_;
};

TEST_F(Tracker, CountsAndEnforcesItsLimit) {
  const auto tracker =
      std::make_shared<TrackingAllocator>(Allocator(), TrackingOptions{.limit = 100});
  const Tensor kept(element::u8, {30}, tracker);
  static_cast<void>(Tensor(element::u8, {70}, tracker));
  EXPECT_ERROR(out_of_memory, "for 71 bytes, with 30 live and 30 reserved: the limit is 100",
               Tensor(element::u8, {71}, tracker));
  const AllocatorStats stats = tracker->stats();
  EXPECT_THAT(
      (std::array{stats.live_bytes, stats.peak_live_bytes, stats.allocations, stats.deallocations}),
      ElementsAre(30, 100, 2, 1));
}

TEST_F(Tracker, ReportsMisalignmentMismatchesAndLeaks) {
  alignas(64) std::array<std::byte, 64> buffer{};
  std::vector<std::size_t> released;
  {
    TrackingAllocator tracker(
        make_allocator([&](std::size_t, std::size_t) { return &buffer[1]; },
                       [&](void*, std::size_t bytes, std::size_t) { released.push_back(bytes); }));
    tracker.deallocate(tracker.allocate(8, 16), 9, 16);
    tracker.deallocate(&buffer[1], 8, 16);
    tracker.allocate(5, 1);
  }
  EXPECT_THAT(released, ElementsAre(8));
  EXPECT_THAT(logged_,
              ElementsAre(HasSubstr("misaligned"), HasSubstr("released as 9"),
                          HasSubstr("released twice"), HasSubstr("1 blocks of 5 bytes leaked")));
}

TEST_F(Tracker, TraceKeepsTheLatestEventsAsCounters) {
  const auto tracker =
      std::make_shared<TrackingAllocator>(Allocator(), TrackingOptions{.trace_events = 2});
  const Tensor first(element::u8, {30}, tracker);
  static_cast<void>(Tensor(element::u8, {70}, tracker));
  std::ostringstream out;
  tracker->write_trace(out);
  const std::string event =
      R"(\{"name":"memory","ph":"C","pid":1,"tid":1,"ts":[0-9]+\.[0-9]{3},"args":\{"live_bytes":)";
  EXPECT_THAT(out.str(), testing::MatchesRegex("\\{\"traceEvents\":\\[\n" + event + "100\\}\\},\n" +
                                               event + "30\\}\\}\n\\]\\}\n"));
}

TEST(Adaptors, ContainersDrawOnAnAllocatorAndSeeBadAlloc) {
  const auto tracker =
      std::make_shared<TrackingAllocator>(Allocator(), TrackingOptions{.limit = 100});
  MemoryResource resource(tracker);
  std::pmr::vector<int> values(10, &resource);
  EXPECT_EQ(tracker->stats().live_bytes, 40U);
  EXPECT_THROW(values.resize(100), std::bad_alloc);
  EXPECT_TRUE(resource == MemoryResource(tracker));
}

TEST(Adaptors, TensorsFromAPmrPoolAreAligned) {
  std::pmr::unsynchronized_pool_resource resource;
  std::vector<Tensor> tensors;
  for (std::size_t bytes = 1; bytes < 300; ++bytes) {
    EXPECT_EQ(
        reinterpret_cast<std::uintptr_t>(
            tensors.emplace_back(element::u8, Shape{bytes}, make_allocator(resource)).data()) %
            64,
        0U);
  }
  EXPECT_TRUE(make_allocator(resource) == make_allocator(resource));
}

TEST(Adaptors, EmptyCallbackIsRefused) {
  EXPECT_ERROR(invalid_argument, "deallocate is empty",
               make_allocator([](std::size_t, std::size_t) { return nullptr; }, {}));
}

}  // namespace
}  // namespace ovl::test
