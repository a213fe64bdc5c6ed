#include <algorithm>
#include <map>

#include "support/expect_error.hpp"
#include "support/random_layout.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using Requests = std::vector<BufferRequest>;

bool live_together(const BufferRequest& one, const BufferRequest& other) {
  return one.bytes != 0 && other.bytes != 0 && one.first_use <= other.last_use &&
         other.first_use <= one.last_use;
}

/// The largest first, each into the lowest gap or the tightest.
std::size_t greedy_by_size(Requests requests, bool tightest) {
  std::stable_sort(requests.begin(), requests.end(),
                   [](const auto& left, const auto& right) { return left.bytes > right.bytes; });
  std::multimap<std::size_t, BufferRequest> placed;
  std::size_t top = 0;
  for (const BufferRequest& request : requests) {
    std::size_t offset = 0;
    std::pair best(unlimited, unlimited);
    for (const auto& [start, other] : placed) {
      if (live_together(request, other)) {
        best = offset + request.bytes <= start
                   ? std::min(best, {tightest ? start - offset : 0, offset})
                   : best;
        offset = std::max(offset, (start + other.bytes + request.alignment - 1) /
                                      request.alignment * request.alignment);
      }
    }
    top = std::max(top,
                   placed.emplace(best.second == unlimited ? offset : best.second, request)->first +
                       request.bytes);
  }
  return top;
}

TEST(MemoryPlan, BuffersThatLiveTogetherNeverOverlap) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Random random(seed);
    Requests requests(random.below(50));
    for (BufferRequest& request : requests) {
      const std::size_t first = random.below(30);
      request = {random.below(std::size_t{1} << random.below(14)), first, first + random.below(10),
                 seed % 2 == 0 ? 64 : std::size_t{1} << random.below(10)};
    }
    const MemoryPlan plan = plan_memory(requests);
    std::array<std::size_t, 40> live{};
    for (std::size_t i = 0; i < requests.size(); ++i) {
      ASSERT_EQ(plan.offsets[i] % requests[i].alignment + plan.alignment % requests[i].alignment,
                0U);
      ASSERT_LE(plan.offsets[i] + requests[i].bytes, plan.slab_bytes);
      for (std::size_t step = requests[i].first_use; step <= requests[i].last_use; ++step) {
        live[step] += requests[i].bytes;
      }
      for (std::size_t j = 0; j < i; ++j) {
        ASSERT_FALSE(live_together(requests[i], requests[j]) &&
                     plan.offsets[i] < plan.offsets[j] + requests[j].bytes &&
                     plan.offsets[j] < plan.offsets[i] + requests[i].bytes);
      }
    }
    ASSERT_EQ(plan.lower_bound, *std::max_element(live.begin(), live.end()));
    ASSERT_LE(plan.slab_bytes,
              std::min(greedy_by_size(requests, true), greedy_by_size(requests, false)));
  }
}

TEST(MemoryPlan, FindsWhatGreedyMisses) {
  const Requests requests{{128, 0, 0}, {128, 2, 2}, {64, 0, 1}, {64, 1, 2}};
  EXPECT_EQ(greedy_by_size(requests, true), 256U);
  EXPECT_EQ(plan_memory(requests).slab_bytes, 192U);
}

TEST(MemoryPlan, TakesNoBuffersAndEndlessLives) {
  EXPECT_EQ(plan_memory({}).slab_bytes, 0U);
  EXPECT_EQ(plan_memory({{64, 0, unlimited}, {64, unlimited, unlimited}}).slab_bytes, 128U);
}

TEST(MemoryPlan, RefusesBadRequestsByName) {
  EXPECT_ERROR(invalid_argument, "request 1 has alignment 48",
               plan_memory({{1, 0, 0}, {1, 0, 0, 48}}));
  EXPECT_ERROR(invalid_argument, "request 0 has a lifetime", plan_memory({{1, 5, 4}}));
  EXPECT_ERROR(overflow, "request 0", plan_memory({{unlimited, 0, 0}}));
}

TEST(Slab, GivesTensorsWithoutAllocating) {
  const auto tracker = std::make_shared<TrackingAllocator>();
  Tensor survivor;
  {
    const Slab slab(plan_memory({{24, 0, 1}, {24, 1, 2, 4096}, {0, 0, 0}}), tracker);
    survivor = slab.tensor(1, element::i32, {2, 2});
    counting({2, 2}).copy_to(survivor);
    slab.tensor(0, element::f64, {3}).fill(-1);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(survivor.data()) % 4096, 0U);
    EXPECT_EQ(slab.tensor(2, element::f32, {3, 0}).get_size(), 0U);
    EXPECT_EQ(slab.tensor(0, element::u4_packed, {3, 3}).get_byte_size(), 5U);
    EXPECT_ERROR(out_of_range, "needs 28 bytes, but request 0 has 24",
                 slab.tensor(0, element::f32, {7}));
    EXPECT_ERROR(out_of_range, "no request 3", slab.tensor(3, element::f32, {}));
  }
  EXPECT_THAT(ints(survivor), testing::ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(tracker->stats().allocations, 1U);
}

}  // namespace
}  // namespace ovl::test
