// The CPU plugin's choice between ways, with times that are made up.

#include "plugins/cpu/trials.hpp"

#include <gmock/gmock.h>

#include <vector>

namespace ovl::cpu {
namespace {

using testing::ElementsAre;
using testing::Gt;
using testing::Lt;

constexpr float kCannot = 0;

class Choosing : public testing::Test {
 protected:
  /// Returns how often each way ran. Those past `times` cannot.
  std::vector<int> run(int count, const std::vector<float>& times) {
    std::vector<int> runs(times.size());
    for (; count > 0; --count) {
      trials_.run([&](Way way, bool /*is_timed*/) -> std::optional<Trials::Duration> {
        if (way.bits >= times.size() || times[way.bits] == kCannot) {
          return std::nullopt;
        }
        ++runs[way.bits];
        return Trials::Duration(times[way.bits]);
      });
    }
    return runs;
  }

  Trials trials_;
};

TEST_F(Choosing, WhatRunsOnlyAFewTimesTriesNothing) {
  EXPECT_THAT(run(4, {100, 10, 10, 10}), ElementsAre(4, 0, 0, 0));
}

TEST_F(Choosing, SettlesOnTheFastestWay) {
  run(20, {100, 120, kCannot, 70});
  EXPECT_THAT(run(10000, {100, 120, kCannot, 70}), ElementsAre(Lt(20), Lt(20), 0, Gt(9960)));
}

TEST_F(Choosing, AddsUpChangesThatEachGain) {
  std::vector<float> times(32);
  for (std::uint8_t bits = 0; bits < 32; ++bits) {
    const Way way{bits};
    times[bits] = 100.0F - (way.has(Way::kStreaming) ? 10.0F : 0) -
                  (way.has(Way::kLongReads) ? 10.0F : 0) - (way.has(Way::kOtherOrder) ? 10.0F : 0);
  }
  run(24, times);
  EXPECT_EQ(run(20, times)[Way::kStreaming | Way::kLongReads | Way::kOtherOrder], 20);
}

TEST_F(Choosing, WaitsForAWayThatIsStillGettingFaster) {
  run(4, {100});
  for (const float settling : {190.0F, 150.0F, 120.0F, 90.0F, 70.0F, 70.0F}) {
    EXPECT_THAT(run(1, {100, settling}), ElementsAre(0, 1));
  }
  EXPECT_THAT(run(20, {100, 70}), ElementsAre(0, 20));
}

TEST_F(Choosing, KeepsItsWayAgainstASlightLead) {
  EXPECT_THAT(run(1000, {100, 99, 98, 101})[0], Gt(960));
}

TEST_F(Choosing, NeverRepeatsAFarSlowerWay) {
  EXPECT_THAT(run(10000, {100, 900, 350, kCannot}), ElementsAre(9997, 1, 2, 0));
}

TEST_F(Choosing, FollowsAChangeInTheMachine) {
  run(100, {100, 200, 200, 200});
  run(200, {300, 200, 250, 250});
  EXPECT_THAT(run(100, {300, 200, 250, 250})[1], Gt(85));
}

TEST_F(Choosing, AClockThatStandsStillChangesNothing) {
  for (int turn = 0; turn < 20; ++turn) {
    trials_.run([](Way, bool) { return std::optional(Trials::Duration{}); });
  }
  EXPECT_THAT(run(1, {100, 100}), ElementsAre(1, 0));
}

TEST_F(Choosing, StartsOverIfItsWayCannotDoTheWork) {
  run(20, {100, 50, 200, 200});
  EXPECT_THAT(run(2, {100, kCannot, kCannot, kCannot}), ElementsAre(2, 0, 0, 0));
}

}  // namespace
}  // namespace ovl::cpu
