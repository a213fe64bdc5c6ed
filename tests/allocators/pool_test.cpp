#include <algorithm>
#include <thread>

#include "support/expect_error.hpp"
#include "support/fake_device.hpp"
#include "support/new_process.hpp"
#include "support/random_layout.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

class Pool : public testing::Test {
 protected:
  Tensor take(std::size_t bytes) const { return {element::u8, {bytes}, pool_}; }

  std::shared_ptr<TrackingAllocator> upstream_ = std::make_shared<TrackingAllocator>();
  std::shared_ptr<PoolAllocator> pool_ = std::make_shared<PoolAllocator>(upstream_);
};

TEST_F(Pool, ReusesMemoryAtOtherSizesAndCounts) {
  take(100000);
  const Tensor first = take(60000);
  const Tensor second = take(30001);
  const AllocatorStats stats = pool_->stats();
  EXPECT_EQ(stats.live_bytes, 90001U);
  EXPECT_EQ(stats.peak_live_bytes, 100000U);
  EXPECT_EQ(stats.reserved_bytes, upstream_->stats().live_bytes);
  EXPECT_THAT((std::array{stats.allocations, stats.hits, stats.deallocations}),
              testing::ElementsAre(3, 2, 1));
}

TEST_F(Pool, NeverHandsOutMoreThanAnOddBlockHolds) {
  take(65);
  const Tensor larger = take(128);
  EXPECT_GE(upstream_->stats().live_bytes, 128U);
}

TEST_F(Pool, FollowsTheLivePeakAsOneBufferGrowsAndTrimReturnsTheRest) {
  for (std::size_t bytes = 1000; bytes <= 4000000; bytes += 1000) {
    take(bytes);
  }
  EXPECT_LE(upstream_->stats().peak_live_bytes, 4500000U);
  EXPECT_LT(upstream_->stats().allocations, 100U);
  pool_->trim();
  EXPECT_EQ(upstream_->stats().live_bytes, 0U);
  take(1000);
  EXPECT_LT(pool_->stats().reserved_bytes, 2000U);
}

TEST_F(Pool, StaysBoundedUnderRandomSizes) {
  Random random(1);
  std::vector<Tensor> live(100);
  for (int turn = 0; turn < 20000; ++turn) {
    live[random.below(live.size())] = take(1 + random.below(20000));
  }
  const AllocatorStats stats = pool_->stats();
  EXPECT_LE(stats.peak_reserved_bytes, stats.peak_live_bytes * 5 / 4);
  EXPECT_GT(stats.hits, 19500U);
}

TEST_F(Pool, SettlesOnOneSegmentThatHoldsTheGapsOfARepeatedPattern) {
  constexpr std::size_t kUnit = 100000;
  const auto request = [&] {
    Tensor gap = take(2 * kUnit);
    const Tensor survivor = take(kUnit);
    gap = {};
    const std::array large{take(4 * kUnit), take(4 * kUnit)};
  };
  for (int turn = 0; turn < 10; ++turn) {
    request();
  }
  const std::size_t settled = upstream_->stats().allocations;
  request();
  EXPECT_EQ(upstream_->stats().allocations, settled);
  EXPECT_LE(pool_->stats().reserved_bytes, 9 * kUnit * 5 / 4);
}

TEST_F(Pool, JoinsShortBlocksThatCameBackBeforeItGrows) {
  take(40000);
  { const std::array blocks{take(10000), take(10000), take(10000), take(10000)}; }
  take(40000);
  EXPECT_EQ(upstream_->stats().allocations, 1U);
}

TEST_F(Pool, PeakCountsWhatThreadsHoldTogether) {
  std::thread([&] { take(2000); }).join();
  take(2000);
  Tensor held;
  std::thread([&] { held = take(1500); }).join();
  take(1500);
  EXPECT_EQ(pool_->stats().peak_live_bytes, 3000U);
}

TEST_F(Pool, IdlePoolServesItsWholeCap) {
  pool_ = std::make_shared<PoolAllocator>(upstream_, 100001);
  std::thread([&] { const std::array blocks{take(30000), take(30000)}; }).join();
  take(5000);
  Tensor whole = take(100001);
  EXPECT_ERROR(out_of_memory,
               "for 64 bytes, with 100001 live and 100001 reserved: the limit is 100001", take(64));
  whole = {};
  EXPECT_EQ(take(64).get_size(), 64U);
  EXPECT_LE(upstream_->stats().peak_live_bytes, 100001U);
}

TEST_F(Pool, HoldsManySmallBlocksInFewSegments) {
  std::vector<Tensor> live;
  live.reserve(20000);
  for (int value = 0; value < 20000; ++value) {
    live.push_back(full(element::i32, {4}, value, pool_));
  }
  for (std::size_t index = 0; index < live.size(); ++index) {
    ASSERT_EQ(live[index].data<int>()[3], static_cast<int>(index));
  }
  EXPECT_LT(upstream_->stats().allocations, 150U);
  live.clear();
  EXPECT_EQ(pool_->stats().live_bytes, 0U);
}

TEST_F(Pool, HeadroomAndSmallSurvivorsDoNotEatTheCap) {
  pool_ = std::make_shared<PoolAllocator>(upstream_, 1000000);
  { const std::array blocks{take(800000), take(200000)}; }
  const Tensor survivor = take(64);
  EXPECT_EQ(take(990000).get_size(), 990000U);
}

TEST_F(Pool, SmallSurvivorsDoNotPinLargeBlocks) {
  std::vector<Tensor> results;
  for (std::size_t bytes = 100000; bytes <= 4000000; bytes += 100000) {
    const Tensor scratch = take(bytes);
    results.push_back(take(256));
  }
  EXPECT_LE(pool_->stats().peak_reserved_bytes, pool_->stats().peak_live_bytes * 5 / 4);
  pool_->trim();
  EXPECT_LT(pool_->stats().reserved_bytes, 20000U);
}

TEST_F(Pool, ThreadsThatTakeTurnsShareOneBlock) {
  for (int turn = 0; turn < 20; ++turn) {
    take(1000000);
    std::thread([&] { take(1000000); }).join();
  }
  EXPECT_EQ(upstream_->stats().allocations, 1U);
}

TEST_F(Pool, FindsTheOnePieceThatFitsBeforeFailing) {
  pool_ = std::make_shared<PoolAllocator>(upstream_, 41 * 8192 + 8256);
  take(41 * 8192 + 8256);
  std::vector<Tensor> blocks{take(8256)};
  std::generate_n(std::back_inserter(blocks), 41, [&] { return take(8192); });
  for (std::size_t index = 0; index < blocks.size(); index += 2) {
    blocks[index] = {};
  }
  EXPECT_EQ(take(8256).get_size(), 8256U);
}

TEST_F(Pool, GivesIdleMemoryBackBeforeUpstreamsFailureCounts) {
  pool_ = std::make_shared<PoolAllocator>(
      std::make_shared<TrackingAllocator>(upstream_, TrackingOptions{.limit = 10000}));
  std::thread([&] { take(6000); }).join();
  EXPECT_EQ(take(10000).get_size(), 10000U);
}

TEST_F(Pool, RefusesABlockThatIsNotLive) {
  void* block = pool_->allocate(8, 8);
  pool_->deallocate(block, 8, 8);
  EXPECT_ERROR(invalid_argument, "not a live block", pool_->deallocate(block, 8, 8));
}

TEST_F(Pool, PoisonsIdleMemoryUnderAddressSanitizer) {
#ifdef __SANITIZE_ADDRESS__
  const volatile std::uint8_t* stale = take(100).data<std::uint8_t>();
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(std::exit(*stale), "use-after-poison");
#else
  GTEST_SKIP() << "Needs AddressSanitizer.";
#endif
}

TEST_F(Pool, WorksFromGlobalsAndThreadLocalsToTheEnd) {
  in_a_new_process([] {
    static Tensor from_an_ended_thread;
    static const auto kGlobal = std::make_shared<PoolAllocator>();
    std::thread([] {
      thread_local const Tensor kLocal = ones(element::u8, {9}, kGlobal);
      thread_local const auto kOwn = std::make_shared<PoolAllocator>(kGlobal);
      from_an_ended_thread = kLocal.clone(kOwn);
    }).join();
    EXPECT_THAT(ints(from_an_ended_thread), testing::Each(1));
  });
}

TEST_F(Pool, OneStreamReusesDeviceMemoryWithoutWaiting) {
  fake::register_plugins();
  const Device device = Core().get_device("FAKE:0");
  pool_ = std::make_shared<PoolAllocator>(device);
  const Stream stream(device);
  ones(element::u8, {1000}, pool_, stream);
  const fake::Counters before = fake::counters();
  for (int turn = 0; turn < 10; ++turn) {
    ones(element::u8, {1000}, pool_, stream);
  }
  EXPECT_EQ(fake::counters().host_waits, before.host_waits);
  EXPECT_EQ(fake::counters().allocations, before.allocations);
  EXPECT_EQ(pool_->stats().live_bytes, 0U);
  for (std::size_t bytes = 900; bytes < 1000; ++bytes) {
    ones(element::u8, {bytes}, pool_, stream);
  }
  EXPECT_LE(pool_->stats().peak_reserved_bytes, 1250U);
  pool_->trim();
  EXPECT_EQ(pool_->stats().reserved_bytes, 0U);
  fake::drain();
  EXPECT_THAT(fake::take_violations(), testing::IsEmpty());
}

}  // namespace
}  // namespace ovl::test
