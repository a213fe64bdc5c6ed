#pragma once

// Allocators that stack on any other, for host, pinned or device memory. Make them with
// std::make_shared. All are thread-safe, and those on host memory work in the child of a fork.

#include <cstddef>
#include <functional>
#include <iosfwd>
#include <limits>
#include <memory>
#include <memory_resource>

#include "openvino_like/allocator.hpp"
#include "openvino_like/export.hpp"

namespace ovl {

inline constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

struct AllocatorStats {
  /// Asked for, and not yet given back.
  std::size_t live_bytes = 0;
  std::size_t peak_live_bytes = 0;
  /// Held from upstream.
  std::size_t reserved_bytes = 0;
  std::size_t peak_reserved_bytes = 0;
  std::size_t allocations = 0;
  std::size_t deallocations = 0;
  /// The allocations that needed nothing from upstream.
  std::size_t hits = 0;
};

/// Keeps freed memory for reuse, at any size. What it reserves follows the peak of what is live.
class OVL_API PoolAllocator final : public AllocatorImpl {
 public:
  /// It never reserves more than `max_bytes`, and gives idle memory back before it fails.
  explicit PoolAllocator(Allocator upstream = {}, std::size_t max_bytes = unlimited);
  ~PoolAllocator() override;

  AllocatorStats stats() const;
  /// Gives back every upstream block that holds nothing live, and forgets the peak that it was
  /// reserving for. It first waits for device work on freed memory.
  void trim();

  void* allocate(std::size_t bytes, std::size_t alignment) override;
  void deallocate(void* block, std::size_t bytes, std::size_t alignment) override;
  bool is_equal(const AllocatorImpl& other) const noexcept override { return this == &other; }
  MemorySpace memory_space() const override;
  bool is_stream_ordered() const override;
  void* allocate_on(const Stream& stream, std::size_t bytes, std::size_t alignment) override;
  void deallocate_on(const Stream& stream, void* block, std::size_t bytes,
                     std::size_t alignment) override;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// Hands out one block from front to back. Freed bytes come back only with `reset`.
class OVL_API ArenaAllocator final : public AllocatorImpl {
 public:
  explicit ArenaAllocator(std::size_t bytes, const Allocator& upstream = {});
  /// Uses the caller's buffer, which must outlive the arena and its tensors.
  ArenaAllocator(void* buffer, std::size_t bytes, const MemorySpace& space = {});
  ~ArenaAllocator() override;

  AllocatorStats stats() const;
  /// Starts again from the front. Throws while any of its blocks is live.
  void reset();

  void* allocate(std::size_t bytes, std::size_t alignment) override;
  void deallocate(void* block, std::size_t bytes, std::size_t alignment) override;
  bool is_equal(const AllocatorImpl& other) const noexcept override { return this == &other; }
  MemorySpace memory_space() const override;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

struct TrackingOptions {
  /// The most bytes that may be live.
  std::size_t limit = unlimited;
  /// How many of the latest allocations and releases to keep for `write_trace`.
  std::size_t trace_events = 65536;
};

/// Counts what passes through it. It logs a misaligned block, a release that matches no allocation,
/// and, when it dies, the blocks that leaked.
class OVL_API TrackingAllocator final : public AllocatorImpl {
 public:
  explicit TrackingAllocator(Allocator upstream = {}, const TrackingOptions& options = {});
  ~TrackingAllocator() override;

  AllocatorStats stats() const;
  /// Live bytes over time, in Chrome's trace format, which Perfetto opens.
  void write_trace(std::ostream& out) const;

  void* allocate(std::size_t bytes, std::size_t alignment) override;
  void deallocate(void* block, std::size_t bytes, std::size_t alignment) override;
  bool is_equal(const AllocatorImpl& other) const noexcept override { return this == &other; }
  MemorySpace memory_space() const override;
  bool is_stream_ordered() const override;
  void* allocate_on(const Stream& stream, std::size_t bytes, std::size_t alignment) override;
  void deallocate_on(const Stream& stream, void* block, std::size_t bytes,
                     std::size_t alignment) override;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// An allocator from two functions, which follow the rules of AllocatorImpl's.
OVL_API Allocator make_allocator(
    std::function<void*(std::size_t bytes, std::size_t alignment)> allocate,
    std::function<void(void* block, std::size_t bytes, std::size_t alignment)> deallocate,
    const MemorySpace& space = {});

/// An allocator that draws on `resource`, which must outlive its tensors, and be thread-safe if
/// they are made or dropped on several threads.
OVL_API Allocator make_allocator(std::pmr::memory_resource& resource);

/// Lets std::pmr containers draw on an allocator of host or pinned memory.
class OVL_API MemoryResource final : public std::pmr::memory_resource {
 public:
  explicit MemoryResource(Allocator allocator);

 private:
  /// Throws std::bad_alloc, as containers expect, with the allocator's message.
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override;
  bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override;

  Allocator allocator_;
};

}  // namespace ovl
