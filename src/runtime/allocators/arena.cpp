#include <algorithm>
#include <memory>

#include "runtime/allocators/requests.hpp"
#include "runtime/fork_safe_mutex.hpp"
#include "runtime/memory/tracked_memory.hpp"

namespace ovl {

using namespace detail;

struct ArenaAllocator::Impl {
  Impl(const MemorySpace& where, std::size_t bytes) : space(where) {
    stats.reserved_bytes = stats.peak_reserved_bytes = bytes;
  }
  ~Impl() { upstream.deallocate(owned, stats.reserved_bytes); }

  MemorySpace space;
  Allocator upstream;
  /// Null for the caller's buffer.
  void* owned = nullptr;
  std::byte* base = nullptr;
  std::size_t used = 0;
  AllocatorStats stats;
  ForkSafeMutex mutex;
};

ArenaAllocator::ArenaAllocator(std::size_t bytes, const Allocator& upstream)
    : impl_(std::make_unique<Impl>(upstream.memory_space(), bytes)) {
  impl_->upstream = upstream;
  impl_->owned = bytes == 0 ? nullptr : upstream.allocate(bytes);
  impl_->base = static_cast<std::byte*>(impl_->owned);
}

ArenaAllocator::ArenaAllocator(void* buffer, std::size_t bytes, const MemorySpace& space)
    : impl_(std::make_unique<Impl>(space, bytes)) {
  if (buffer == nullptr) {
    fail(ErrorCode::invalid_argument, "ArenaAllocator", "the buffer is null.");
  }
  impl_->base = static_cast<std::byte*>(buffer);
}

ArenaAllocator::~ArenaAllocator() = default;

AllocatorStats ArenaAllocator::stats() const {
  const std::scoped_lock lock(impl_->mutex);
  return impl_->stats;
}

void ArenaAllocator::reset() {
  constexpr const char* kCall = "ArenaAllocator::reset";
  if (!impl_->space.device().is_host()) {
    // Dead tensors come back only when their device is done with them.
    release_retired_memory(kCall, true);
  }
  const std::scoped_lock lock(impl_->mutex);
  const AllocatorStats& stats = impl_->stats;
  if (stats.allocations != stats.deallocations) {
    fail(ErrorCode::invalid_argument, kCall, stats.allocations - stats.deallocations, " blocks of ",
         stats.live_bytes, " bytes are still live. Drop their tensors, and views of them, first.");
  }
  impl_->used = 0;
}

void* ArenaAllocator::allocate(std::size_t bytes, std::size_t alignment) {
  constexpr const char* kCall = "ArenaAllocator::allocate";
  check_alignment(kCall, alignment);
  const std::scoped_lock lock(impl_->mutex);
  AllocatorStats& stats = impl_->stats;
  const std::size_t left = stats.reserved_bytes - impl_->used;
  const std::size_t padding =
      -reinterpret_cast<std::uintptr_t>(impl_->base + impl_->used) % alignment;
  const std::size_t room = std::max<std::size_t>(bytes, 1);
  if (padding > left || room > left - padding) {
    fail_out_of_memory(kCall, bytes, stats, left, " are left until the next reset.");
  }
  std::byte* block = impl_->base + impl_->used + padding;
  impl_->used += padding + room;
  stats.live_bytes += bytes;
  stats.peak_live_bytes = std::max(stats.peak_live_bytes, stats.live_bytes);
  stats.hits = ++stats.allocations;
  return block;
}

void ArenaAllocator::deallocate(void* block, std::size_t bytes, std::size_t /*alignment*/) {
  const std::scoped_lock lock(impl_->mutex);
  AllocatorStats& stats = impl_->stats;
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(impl_->base);
  if (offset >= impl_->used || bytes > stats.live_bytes ||
      stats.deallocations == stats.allocations) {
    fail(ErrorCode::invalid_argument, "ArenaAllocator::deallocate", block,
         " is not a live block of this arena.");
  }
  stats.live_bytes -= bytes;
  ++stats.deallocations;
}

MemorySpace ArenaAllocator::memory_space() const { return impl_->space; }

}  // namespace ovl
