#include "failures/failing_heap.hpp"

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>

namespace ovl::test::heap {
namespace {

std::atomic<bool> armed{false};
std::atomic<bool> stays_failing{false};
std::atomic<std::int64_t> to_failure{0};
std::atomic<std::int64_t> live{0};
thread_local int sparings = 0;

bool must_fail() {
  if (!armed || sparings > 0) {
    return false;
  }
  const std::int64_t left = --to_failure;
  return left == 0 || (left < 0 && stays_failing);
}

}  // namespace

void fail_allocation(std::size_t n, bool and_later) {
  to_failure = static_cast<std::int64_t>(n);
  stays_failing = and_later;
  armed = true;
}

bool stop_failing() {
  armed = false;
  return to_failure <= 0;
}

std::int64_t live_blocks() { return live; }

Spared::Spared() { ++sparings; }
Spared::~Spared() { --sparings; }

}  // namespace ovl::test::heap

#pragma GCC visibility push(default)
#ifdef OVL_SANITIZED

void* operator new(std::size_t bytes, const std::nothrow_t& /*unused*/) noexcept {
  return ovl::test::heap::must_fail() ? nullptr : std::malloc(bytes);
}
void* operator new(std::size_t bytes) {
  if (void* block = operator new(bytes, std::nothrow)) {
    return block;
  }
  throw std::bad_alloc();
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }

#else

namespace {

template <class Allocate>
void* counted(const Allocate& allocate, bool is_new = true) {
  if (ovl::test::heap::must_fail()) {
    errno = ENOMEM;
    return nullptr;
  }
  void* const block = allocate();
  ovl::test::heap::live += block != nullptr && is_new && ovl::test::heap::sparings == 0 ? 1 : 0;
  return block;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" {

void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_realloc(void* block, std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);
void __libc_free(void* block);

void* malloc(std::size_t bytes) noexcept {
  return counted([=] { return __libc_malloc(bytes); });
}
void* calloc(std::size_t count, std::size_t bytes) noexcept {
  return counted([=] { return __libc_calloc(count, bytes); });
}
void* realloc(void* block, std::size_t bytes) noexcept {
  return counted([=] { return __libc_realloc(block, bytes); }, block == nullptr);
}
void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  return counted([=] { return __libc_memalign(alignment, bytes); });
}
int posix_memalign(void** block, std::size_t alignment, std::size_t bytes) noexcept {
  return (*block = aligned_alloc(alignment, bytes)) != nullptr ? 0 : ENOMEM;
}
void free(void* block) noexcept {
  ovl::test::heap::live -= block != nullptr && ovl::test::heap::sparings == 0 ? 1 : 0;
  __libc_free(block);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
#pragma GCC visibility pop
