// The CPU plugin's choice between ways, with times that are made up.

#include "plugins/cpu/trials.hpp"

#include <gmock/gmock.h>

namespace ovl::cpu {
namespace {

using testing::ElementsAre;
using testing::Gt;
using testing::Lt;

constexpr float kCannot = 0;

class Choosing : public testing::Test {
 protected:
  /// Returns how often each way ran.
  std::array<int, 4> run(int count, const std::array<float, 4>& times) {
    std::array<int, 4> runs{};
    for (; count > 0; --count) {
      while (times.at(trials_.way()) == kCannot) {
        trials_.rule_out();
      }
      ++runs.at(trials_.way());
      trials_.note(Trials::Duration(times.at(trials_.way())));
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
    trials_.note({});
  }
  EXPECT_EQ(trials_.way(), 0U);
}

TEST_F(Choosing, StartsOverIfItsWayCannotDoTheWork) {
  run(20, {100, 50, 200, 200});
  EXPECT_THAT(run(2, {100, kCannot, kCannot, kCannot}), ElementsAre(2, 0, 0, 0));
}

}  // namespace
}  // namespace ovl::cpu
