#include "runtime/memory/heap.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace ovl::detail {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

}  // namespace

// Pads a plain malloc and keeps its address in front of the block. glibc's memalign is slower, and
// gives large blocks back to the kernel where malloc would reuse them.
void* heap_allocate(std::size_t bytes, std::size_t alignment) noexcept {
  const bool huge = bytes >= kHugePageBytes;
  alignment = std::max(alignment, huge ? kHugePageBytes : alignof(void*));
  std::size_t padded = 0;
  if (__builtin_add_overflow(bytes, alignment, &padded) || padded > PTRDIFF_MAX) {
    return nullptr;
  }
  void* raw = std::malloc(padded);
  if (raw == nullptr) {
    return nullptr;
  }
  void* block = static_cast<void**>(raw) + 1;
  std::size_t room = padded - sizeof raw;
  std::align(alignment, bytes, block, room);
  static_cast<void**>(block)[-1] = raw;
  if (huge) {
    // Only advice: without huge pages the block works all the same.
    madvise(block, bytes & ~(kHugePageBytes - 1), MADV_HUGEPAGE);
  }
  return block;  // NOLINT(clang-analyzer-unix.Malloc): `raw` is stored in front of it.
}

void heap_free(void* block) noexcept { std::free(static_cast<void**>(block)[-1]); }

}  // namespace ovl::detail
