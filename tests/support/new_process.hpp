#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <functional>
#include <iostream>

namespace ovl::test {

/// Runs `body` in a new process of this program, which has loaded no plugin, and expects its checks
/// to pass and the process to exit cleanly.
inline void in_a_new_process(const std::function<void()>& body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run_and_exit = [&] {
    body();
    // GoogleTest shows only the child's stderr.
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int part = 0; part < result.total_part_count(); ++part) {
      std::cerr << result.GetTestPartResult(part);
    }
    std::exit(result.Failed() ? 1 : 0);
  };
  EXPECT_EXIT(run_and_exit(), testing::ExitedWithCode(0), "");
}

}  // namespace ovl::test
