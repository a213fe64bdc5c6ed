#pragma once

// The part of PoolAllocator that knows nothing of streams.
//
// Each thread works in one of several shards, so threads share no lock and no cache line. A shard
// may let its live bytes grow to its allowance without telling the others; the allowances add up to
// no more than the peak, so the peak stays exact.

#include <array>
#include <cstddef>

#include "openvino_like/allocators.hpp"
#include "runtime/allocators/brief_lock.hpp"
#include "runtime/allocators/free_space.hpp"
#include "runtime/fork_safe_mutex.hpp"

namespace ovl::detail {

class BlockPool {
 public:
  BlockPool(Allocator upstream, std::size_t max_bytes);
  ~BlockPool();

  const MemorySpace& space() const { return space_; }
  AllocatorStats stats();
  void trim();

  /// Null unless the calling thread's shard has room as it is.
  void* reuse(std::size_t bytes, std::size_t alignment);
  /// Goes upstream, and to the other shards if that fails.
  void* grow(std::size_t bytes, std::size_t alignment);
  void deallocate(void* block, std::size_t bytes);

 private:
  static constexpr std::size_t kThreads = 8;
  /// Small blocks have shards of their own, so that one that lives on does not pin a large segment.
  static constexpr std::size_t kSmallBytes = 4096;
  static constexpr std::size_t kLeastHeadroom = 4;
  static constexpr std::size_t kShards = 2 * kThreads;

  struct alignas(64) Shard {
    ForkSafe<BriefLock> mutex;
    std::size_t live = 0;
    std::size_t allowance = 0;
    std::size_t reserved = 0;
    /// Since the last trim, and when it last merged its segments.
    std::size_t peak = 0;
    std::size_t merged_at_peak = 0;
    std::size_t headroom = kLeastHeadroom;
    std::size_t allocations = 0;
    std::size_t deallocations = 0;
    FreeSpace free_space;

    bool decide_to_merge();
    void count_allocation(std::size_t bytes);
  };

  class AllShards;

  static std::size_t take_place();
  static std::size_t own_shard(std::size_t bytes);
  void* hand_out(std::uintptr_t address, std::size_t bytes) const;
  void* take_past_allowance(Shard& shard, std::size_t bytes, std::size_t alignment);
  // These need AllShards.
  std::size_t live_bytes() const;
  std::size_t budget_with(const Shard& shard, std::size_t bytes) const;
  void* take_from(Shard& shard, std::size_t bytes, std::size_t alignment, bool thorough);
  void count_allocation(Shard& shard, std::size_t bytes);
  /// Needs growth_ too.
  Segment remove_idle_segment(Shard& shard, std::size_t bytes = 0, std::size_t alignment = 1);
  // These need growth_.
  void give_upstream(const Segment& segment) const;
  void release_idle_segments(Shard& shard);
  void release_idle_segments();
  std::size_t make_way_for_segment(Shard& shard, std::size_t bytes, std::size_t released);
  Segment find_idle_segment(Shard& shard, std::size_t bytes, std::size_t alignment);
  Segment take_from_upstream(std::size_t bytes, std::size_t alignment);
  void* add_segment(Shard& shard, const Segment& segment, std::size_t bytes, bool is_new);

  const Allocator upstream_;
  const MemorySpace space_;
  const std::size_t max_bytes_;
  std::array<Shard, kShards> shards_;
  /// Held across calls upstream, and taken before any shard's mutex.
  ForkSafeMutex growth_;

  // Written under AllShards.
  std::size_t peak_since_trim_ = 0;
  std::size_t peak_live_ = 0;
  // Written under both.
  std::size_t reserved_ = 0;
  std::size_t peak_reserved_ = 0;
  std::size_t misses_ = 0;
};

}  // namespace ovl::detail
