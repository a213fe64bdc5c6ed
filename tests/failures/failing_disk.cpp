#include "failures/failing_disk.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <utility>

namespace ovl::test::disk {
namespace {

/// 0 while there is no trouble, and 1 from when it strikes.
std::size_t calls_left = 0;
bool has_struck = false;
Trouble kind = Trouble::full;

bool strikes() {
  if (calls_left != 1) {
    calls_left -= calls_left != 0 ? 1 : 0;
    return false;
  }
  if (kind == Trouble::killed) {
    std::raise(SIGKILL);
  }
  errno = ENOSPC;
  return has_struck = true;
}

}  // namespace

void fail_call(std::size_t n, Trouble trouble) {
  calls_left = n;
  kind = trouble;
}

bool stop_failing() {
  calls_left = 0;
  return std::exchange(has_struck, false);
}

}  // namespace ovl::test::disk

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" {

ssize_t pwrite(int file, const void* data, std::size_t bytes, off_t offset) {
  using namespace ovl::test::disk;
  const std::size_t taken = calls_left == 2 ? (bytes + 1) / 2 : bytes;
  return strikes() ? -1 : syscall(SYS_pwrite64, file, data, taken, offset);
}
// No test cuts the power, and thousands of real flushes would take minutes.
int fdatasync(int /*file*/) { return ovl::test::disk::strikes() ? -1 : 0; }
int rename(const char* from, const char* to) noexcept {
  return ovl::test::disk::strikes() ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}
int unlink(const char* path) noexcept {
  using namespace ovl::test::disk;
  return kind == Trouble::killed && strikes() ? -1 : unlinkat(AT_FDCWD, path, 0);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
