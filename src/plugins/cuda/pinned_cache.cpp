#include "plugins/cuda/pinned_cache.hpp"

#include <algorithm>
#include <bit>

#include "plugins/cuda/gpu.hpp"

namespace ovl::cuda {
namespace {

// Pinned pages are lost to the rest of the machine.
constexpr std::size_t kMostIdleBytes = std::size_t{256} << 20;

/// Rounds up by at most an eighth, or to a page, so that near sizes share blocks.
std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 8, 4096);
  return bytes > kMostIdleBytes ? bytes : (bytes + step - 1) / step * step;
}

}  // namespace

void* PinnedCache::allocate(std::size_t bytes) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto entry = idle_.extract(size_class(bytes))) {
      idle_bytes_ -= entry.key();
      return entry.mapped();
    }
  }
  void* block = nullptr;
  check(cudaHostAlloc(&block, size_class(bytes), cudaHostAllocPortable), "cudaHostAlloc");
  return block;
}

void PinnedCache::deallocate(void* block, std::size_t bytes) {
  {
    const std::scoped_lock lock(mutex_);
    idle_bytes_ += idle_.emplace(size_class(bytes), block)->first;
  }
  trim(kMostIdleBytes);
}

void PinnedCache::trim(std::size_t keep_bytes) {
  for (std::unique_lock lock(mutex_); idle_bytes_ > keep_bytes; lock.lock()) {
    const auto largest = idle_.extract(std::prev(idle_.end()));
    idle_bytes_ -= largest.key();
    lock.unlock();
    check(cudaFreeHost(largest.mapped()), "cudaFreeHost");
  }
}

}  // namespace ovl::cuda
