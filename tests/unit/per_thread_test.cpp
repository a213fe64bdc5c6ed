#include "core/per_thread.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <set>
#include <thread>
#include <vector>

namespace ovl::detail {
namespace {

std::atomic<int> alive = 0;

struct Counted {
  Counted() { ++alive; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() { --alive; }
};

TEST(PerThread, EachThreadKeepsItsOwnUntilItEnds) {
  // So many that some share a place in the table. The second round has the first's addresses.
  constexpr std::size_t kThreads = 200;
  for (int round = 0; round < 2; ++round) {
    std::vector<const Counted*> owned(kThreads);
    std::latch all_made(kThreads);
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (const Counted*& own : owned) {
      threads.emplace_back([&] {
        EXPECT_EQ(PerThread<Counted>::find(), nullptr);
        own = PerThread<Counted>::get();
        all_made.arrive_and_wait();
        EXPECT_EQ(PerThread<Counted>::find(), own);
      });
    }
    threads.clear();
    EXPECT_EQ(std::set(owned.begin(), owned.end()).size(), kThreads);
    EXPECT_EQ(alive, 0);
  }
}

TEST(PerThread, AnyFourRecentHashesKeepTheirPlaces) {
  for (std::uint64_t first = 1; first < 2000; first += 4) {
    for (std::uint64_t hash = first; hash < first + 4; ++hash) {
      *recent_slot<std::uint64_t, 3>(hash) = hash;
    }
    for (std::uint64_t hash = first; hash < first + 4; ++hash) {
      ASSERT_EQ((*recent_slot<std::uint64_t, 3>(hash)), hash);
    }
  }
}

}  // namespace
}  // namespace ovl::detail
