#include "runtime/allocators/block_pool.hpp"

#include <algorithm>
#include <atomic>

#include "runtime/allocators/requests.hpp"
#include "runtime/log.hpp"

// Weak, so that they work when the program has AddressSanitizer, whether or not the SDK has.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::weak, gnu::visibility("default")]] void __asan_poison_memory_region(
    const volatile void*, std::size_t);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __asan_unpoison_memory_region(
    const volatile void*, std::size_t);
// NOLINTEND(bugprone-reserved-identifier)

namespace ovl::detail {
namespace {

constexpr const char* kAllocate = "PoolAllocator::allocate";
// Far beyond any machine, and small enough that no sum of sizes overflows.
constexpr std::size_t kMostBytes = std::size_t{1} << 58;

/// What the pool may reserve for a peak. The headroom absorbs gaps, and sizes that grow.
std::size_t budget_for(std::size_t peak) { return peak + peak / 8; }

void* pointer_to(std::uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may be a device's.
  return reinterpret_cast<void*>(address);
}

void set_poison(const MemorySpace& space, const void* block, std::size_t bytes, bool poisoned) {
  if (__asan_poison_memory_region != nullptr && space.is_host()) {
    (poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region)(block, bytes);
  }
}

}  // namespace

/// Holds every shard's mutex.
class BlockPool::AllShards {
 public:
  explicit AllShards(BlockPool& pool) {
    for (std::size_t index = kShards; index-- > 0;) {
      locks_[index] = std::unique_lock<std::mutex>(pool.shards_[index].mutex);
    }
  }

 private:
  std::array<std::unique_lock<std::mutex>, kShards> locks_;
};

BlockPool::BlockPool(Allocator upstream, std::size_t max_bytes)
    : upstream_(std::move(upstream)),
      space_(upstream_.memory_space()),
      max_bytes_(std::min(max_bytes, kMostBytes)) {}

BlockPool::~BlockPool() {
  release_idle_segments();
  if (reserved_ != 0) {
    log_failure("PoolAllocator", [&] {
      log(LogLevel::warning,
          concat("A PoolAllocator died with ", live_bytes(), " bytes live. They are leaked."));
    });
  }
}

std::size_t BlockPool::own_shard(std::size_t bytes) {
  static constinit std::atomic<std::size_t> threads{0};
  static constinit thread_local std::size_t number = 0;
  if (number == 0) {
    number = ++threads;
  }
  return 2 * (number % kThreads) + (bytes <= kSmallBytes ? 1 : 0);
}

void* BlockPool::hand_out(std::uintptr_t address, std::size_t bytes) const {
  set_poison(space_, pointer_to(address), bytes, false);
  return pointer_to(address);
}

std::size_t BlockPool::live_bytes() const {
  std::size_t live = 0;
  for (const Shard& shard : shards_) {
    live += shard.live;
  }
  return live;
}

void BlockPool::count_allocation(Shard& shard, std::size_t bytes) {
  ++shard.allocations;
  shard.live += bytes;
  shard.peak = std::max(shard.peak, shard.live);
  const std::size_t live = live_bytes();
  peak_since_trim_ = std::max(peak_since_trim_, live);
  peak_live_ = std::max(peak_live_, live);
  // The others keep what they can of their allowances, and this shard gets the rest.
  std::size_t spare = peak_since_trim_ - live;
  const std::size_t own = std::min(spare, bytes);
  spare -= own;
  for (Shard& other : shards_) {
    if (&other != &shard) {
      other.allowance = std::min(other.allowance, other.live + spare);
      spare -= other.allowance - other.live;
    }
  }
  shard.allowance = shard.live + own + spare;
}

void* BlockPool::take_from(Shard& shard, std::size_t bytes, std::size_t alignment, bool thorough) {
  const std::uintptr_t address =
      shard.free_space.take(std::max<std::size_t>(bytes, 1), alignment, thorough);
  if (address == 0) {
    return nullptr;
  }
  count_allocation(shard, bytes);
  return hand_out(address, bytes);
}

[[gnu::flatten]] void* BlockPool::reuse(std::size_t bytes, std::size_t alignment) {
  check_alignment(kAllocate, alignment);
  if (bytes > max_bytes_ || alignment > kMostBytes) {
    return nullptr;
  }
  Shard& shard = shards_[own_shard(bytes)];
  {
    const std::scoped_lock lock(shard.mutex);
    // Growing left it with scattered segments, which can become one now that all are idle. Doing so
    // again for the same peak would only repeat itself.
    if (shard.live == 0 && shard.reserved > shard.peak + shard.peak / 4 &&
        shard.peak > shard.merged_at_peak) {
      shard.merged_at_peak = shard.peak;
      return nullptr;
    }
    if (shard.live + bytes <= shard.allowance) {
      const std::uintptr_t address =
          shard.free_space.take(std::max<std::size_t>(bytes, 1), alignment);
      if (address == 0) {
        return nullptr;
      }
      shard.live += bytes;
      shard.peak = std::max(shard.peak, shard.live);
      ++shard.allocations;
      return hand_out(address, bytes);
    }
  }
  return take_past_allowance(shard, bytes, alignment);
}

[[gnu::noinline]] void* BlockPool::take_past_allowance(Shard& shard, std::size_t bytes,
                                                       std::size_t alignment) {
  const AllShards lock(*this);
  return take_from(shard, bytes, alignment, false);
}

void* BlockPool::grow(std::size_t bytes, std::size_t alignment) {
  if (bytes > max_bytes_ || alignment > kMostBytes) {
    fail_out_of_memory(kAllocate, bytes, stats(), "the limit is ", max_bytes_, ".");
  }
  const std::scoped_lock growing(growth_);
  Shard& own = shards_[own_shard(bytes)];
  const std::size_t room = std::max<std::size_t>(bytes, 1);
  release_idle_segments(own);
  if (const Segment idle = find_idle_segment(room, alignment); idle.address != 0) {
    return add_segment(own, idle, bytes, false);
  }
  std::string cause = concat("the limit is ", max_bytes_, ".");
  for (const bool generous : {true, false}) {
    const std::size_t size = generous ? segment_size(own, room) : room;
    try {
      if (size <= max_bytes_ - reserved_) {
        return add_segment(own, take_from_upstream(size, std::max(alignment, FreeSpace::kGranule)),
                           bytes, true);
      }
    } catch (const Exception& error) {
      if (error.code() != ErrorCode::out_of_memory) {
        throw;
      }
      cause = error.what();
    }
    release_idle_segments();
  }
  {
    const AllShards lock(*this);
    for (Shard& shard : shards_) {
      if (void* block = take_from(shard, bytes, alignment, true)) {
        return block;
      }
    }
  }
  fail_out_of_memory(kAllocate, bytes, stats(), cause);
}

std::size_t BlockPool::budget_with(std::size_t bytes) const {
  return budget_for(std::max(peak_since_trim_, live_bytes() + bytes));
}

/// Threads that take turns pass one segment between them.
Segment BlockPool::find_idle_segment(std::size_t bytes, std::size_t alignment) {
  const AllShards lock(*this);
  Segment found;
  if (reserved_ + bytes > budget_with(bytes)) {
    for (std::size_t index = own_shard(bytes) % 2; index < kShards && found.address == 0;
         index += 2) {
      found = remove_idle_segment(shards_[index], bytes, alignment);
    }
  }
  return found;
}

std::size_t BlockPool::segment_size(Shard& shard, std::size_t bytes) {
  std::size_t wanted = 0;
  std::size_t budget = 0;
  {
    const AllShards lock(*this);
    const std::size_t own_budget = budget_for(std::max(shard.peak, shard.live + bytes));
    wanted = std::max(bytes, own_budget - std::min(own_budget, shard.reserved));
    budget = budget_with(bytes);
  }
  const bool small = bytes <= kSmallBytes;
  for (std::size_t index = 0; index < kShards && reserved_ + wanted > budget; ++index) {
    // While small blocks are a slight part of the pool, the two kinds would only take turns
    // evicting.
    Shard& other = shards_[index];
    if ((index % 2 == 1) == small ||
        (small ? shard.reserved + wanted : other.reserved) > budget / 8) {
      release_idle_segments(other);
    }
  }
  // Spare room in a live segment cannot go back upstream, so near the limit there is none.
  if (budget > max_bytes_ / 4) {
    return bytes;
  }
  // Padding is much of a small block and counts in no budget, so their shards keep growing by
  // ratio.
  const std::size_t least = small ? shard.reserved / 8 : 0;
  const std::size_t size = std::max(least, std::min(wanted, budget - std::min(budget, reserved_)));
  return std::max(bytes, size & ~(FreeSpace::kGranule - 1));
}

Segment BlockPool::take_from_upstream(std::size_t bytes, std::size_t alignment) {
  void* block = upstream_.allocate(bytes, alignment);
  if (reinterpret_cast<std::uintptr_t>(block) % alignment != 0) {
    upstream_.deallocate(block, bytes, alignment);
    fail(ErrorCode::invalid_argument, kAllocate, "upstream returned the misaligned ", block,
         " for alignment ", alignment, ".");
  }
  return {reinterpret_cast<std::uintptr_t>(block), bytes, alignment};
}

void* BlockPool::add_segment(Shard& shard, const Segment& segment, std::size_t bytes, bool is_new) {
  try {
    const AllShards lock(*this);
    shard.free_space.add_and_take(segment, std::max<std::size_t>(bytes, 1));
    set_poison(space_, pointer_to(segment.address), segment.bytes, true);
    shard.reserved += segment.bytes;
    reserved_ += segment.bytes;
    peak_reserved_ = std::max(peak_reserved_, reserved_);
    misses_ += is_new ? 1 : 0;
    count_allocation(shard, bytes);
  } catch (...) {
    give_upstream(segment);
    throw;
  }
  return hand_out(segment.address, bytes);
}

Segment BlockPool::remove_idle_segment(Shard& shard, std::size_t bytes, std::size_t alignment) {
  const Segment segment = shard.free_space.remove_idle_segment(bytes, alignment);
  shard.reserved -= segment.bytes;
  reserved_ -= segment.bytes;
  return segment;
}

void BlockPool::give_upstream(const Segment& segment) const {
  set_poison(space_, pointer_to(segment.address), segment.bytes, false);
  upstream_.deallocate(pointer_to(segment.address), segment.bytes, segment.alignment);
}

[[gnu::flatten]] void BlockPool::deallocate(void* block, std::size_t bytes) {
  const std::size_t own = own_shard(bytes);
  for (std::size_t turn = 0; turn < kShards; ++turn) {
    Shard& shard = shards_[(own + turn) % kShards];
    const std::scoped_lock lock(shard.mutex);
    if (shard.free_space.give(reinterpret_cast<std::uintptr_t>(block))) {
      set_poison(space_, block, bytes, true);
      shard.live -= std::min(bytes, shard.live);
      ++shard.deallocations;
      return;
    }
  }
  fail(ErrorCode::invalid_argument, "PoolAllocator::deallocate", block,
       " is not a live block of this pool.");
}

void BlockPool::release_idle_segments(Shard& shard) {
  while (shard.reserved != 0) {
    const Segment segment = [&] {
      const AllShards lock(*this);
      return remove_idle_segment(shard);
    }();
    if (segment.address == 0) {
      return;
    }
    give_upstream(segment);
  }
}

void BlockPool::release_idle_segments() {
  for (Shard& shard : shards_) {
    release_idle_segments(shard);
  }
}

void BlockPool::trim() {
  const std::scoped_lock growing(growth_);
  release_idle_segments();
  const AllShards lock(*this);
  peak_since_trim_ = live_bytes();
  for (Shard& shard : shards_) {
    shard.allowance = shard.peak = shard.merged_at_peak = shard.live;
  }
}

AllocatorStats BlockPool::stats() {
  const AllShards lock(*this);
  AllocatorStats stats{live_bytes(), peak_live_, reserved_, peak_reserved_};
  for (const Shard& shard : shards_) {
    stats.allocations += shard.allocations;
    stats.deallocations += shard.deallocations;
  }
  stats.hits = stats.allocations - misses_;
  return stats;
}

}  // namespace ovl::detail
