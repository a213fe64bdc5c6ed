#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include "failures/failing_disk.hpp"
#include "failures/scenarios.hpp"
#include "support/expect_error.hpp"

namespace ovl::test {
namespace {

class FailingDisk : public testing::TestWithParam<FileKind> {
 protected:
  /// Larger than a save's buffer, so that it takes several writes.
  static constexpr std::size_t kLength = 90000;
};

TEST_P(FailingDisk, FullAtAnyCallLeavesTheFolderAsItWas) {
  std::size_t n = 0;
  for (bool failed = true; failed;) {
    const SavedFile file(GetParam(), kLength, Device());
    const std::vector<std::string> names = file.names_in_folder();
    disk::fail_call(++n, disk::Trouble::full);
    const bool threw = throws([&] { file.save(2); }, ErrorCode::io, "No space left");
    failed = disk::stop_failing();
    ASSERT_EQ(threw, failed) << "call " << n;
    ASSERT_EQ(file.version(), failed ? 1 : 2) << "call " << n;
    ASSERT_TRUE(!failed || file.names_in_folder() == names) << "call " << n;
  }
  EXPECT_GE(n, 4U);
  RecordProperty("injected", static_cast<int>(n - 1));
}

TEST_P(FailingDisk, AKillAtAnyCallLeavesTheOldFileOrTheNew) {
  std::size_t n = 0;
  for (bool killed = true; killed;) {
    const SavedFile file(GetParam(), kLength, Device());
    ++n;
    const pid_t child = fork();
    if (child == 0) {
      disk::fail_call(n, disk::Trouble::killed);
      file.save(2);
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    killed = status != 0;
    ASSERT_TRUE(!killed || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)) << "call " << n;
    ASSERT_THAT(file.version(), testing::AnyOf(killed ? 1 : 2, 2)) << "call " << n;
  }
  EXPECT_GE(n, 4U);
  RecordProperty("injected", static_cast<int>(n - 1));
}

INSTANTIATE_TEST_SUITE_P(, FailingDisk, testing::ValuesIn(kFileKinds),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ovl::test
