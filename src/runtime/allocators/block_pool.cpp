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

/// What may be reserved for a peak. The headroom, in 32nds, absorbs gaps and sizes that grow.
std::size_t budget_for(std::size_t peak, std::size_t headroom) {
  return peak + peak / 32 * headroom;
}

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
      locks_[index] = std::unique_lock<BriefLock>(pool.shards_[index].mutex);
    }
  }

 private:
  std::array<std::unique_lock<BriefLock>, kShards> locks_;
};

/// Growing leaves scattered segments, which can become one when all are idle. If one was not enough
/// for this same peak, the gaps need more headroom.
bool BlockPool::Shard::decide_to_merge() {
  if (live != 0 || reserved <= budget_for(peak, std::max<std::size_t>(8, headroom + 2)) ||
      headroom == 32) {
    return false;
  }
  headroom += std::exchange(merged_at_peak, peak) == peak ? 1U : 0U;
  return true;
}

void BlockPool::Shard::count_allocation(std::size_t bytes) {
  ++allocations;
  live += bytes;
  peak = std::max(peak, live);
}

BlockPool::BlockPool(Allocator upstream, std::size_t max_bytes)
    : upstream_(std::move(upstream)),
      space_(upstream_.memory_space()),
      max_bytes_(std::min(max_bytes, kMostBytes)) {}

BlockPool::~BlockPool() {
  release_idle_segments();
  if (reserved_ != 0) {
    log_failure("PoolAllocator", [&] {
      log(LogLevel::warning,
          compose("A PoolAllocator died with ", live_bytes(), " bytes live. They are leaked."));
    });
  }
}

/// The place that the fewest living threads have, so a new thread inherits an ended one's memory.
[[gnu::noinline]] std::size_t BlockPool::take_place() {
  static constinit std::array<std::atomic<std::size_t>, kThreads> holders{};
  struct Place {
    Place() {
      // Threads that race may pick the same place, which costs them only speed.
      index = static_cast<std::size_t>(std::min_element(holders.begin(), holders.end()) -
                                       holders.begin());
      ++holders[index];
    }
    ~Place() { --holders[index]; }
    std::size_t index = 0;
  };
  static thread_local const Place place;
  return place.index;
}

std::size_t BlockPool::own_shard(std::size_t bytes) {
  // Unlike the Place, this may be read while the thread's other thread-locals die.
  static constinit thread_local std::size_t place = kThreads;
  if (place == kThreads) {
    place = take_place();
  }
  return 2 * place + (bytes <= kSmallBytes ? 1 : 0);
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
  shard.count_allocation(bytes);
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
    if (shard.decide_to_merge()) {
      return nullptr;
    }
    if (shard.live + bytes <= shard.allowance) {
      const std::uintptr_t address =
          shard.free_space.take(std::max<std::size_t>(bytes, 1), alignment);
      if (address == 0) {
        return nullptr;
      }
      shard.count_allocation(bytes);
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
  const std::size_t held = own.reserved;
  release_idle_segments(own);
  const std::size_t released = held - own.reserved;
  // A shard that merges its segments needs one of the right size, not another's spare.
  if (const Segment idle = released != 0 ? Segment() : find_idle_segment(own, room, alignment);
      idle.address != 0) {
    return add_segment(own, idle, bytes, false);
  }
  std::string cause = compose("the limit is ", max_bytes_, ".");
  for (const bool generous : {true, false}) {
    const std::size_t size = generous ? make_way_for_segment(own, room, released) : room;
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

std::size_t BlockPool::budget_with(const Shard& shard, std::size_t bytes) const {
  return budget_for(std::max(peak_since_trim_, live_bytes() + bytes), shard.headroom);
}

/// Threads that take turns pass one segment between them, with what was learnt of its use.
Segment BlockPool::find_idle_segment(Shard& shard, std::size_t bytes, std::size_t alignment) {
  const AllShards lock(*this);
  if (reserved_ + bytes <= budget_with(shard, bytes)) {
    return {};
  }
  for (std::size_t index = own_shard(bytes) % 2; index < kShards; index += 2) {
    Shard& other = shards_[index];
    if (other.live == 0) {
      if (const Segment found = remove_idle_segment(other, bytes, alignment); found.address != 0) {
        shard.peak = std::max(shard.peak, std::min(other.peak, found.bytes));
        shard.headroom = std::max(shard.headroom, other.headroom);
        return found;
      }
    }
  }
  return {};
}

/// Evicts idle segments that would take the pool over its budget, and returns the size for a new
/// one. The shard may always take again what it has just `released`.
std::size_t BlockPool::make_way_for_segment(Shard& shard, std::size_t bytes, std::size_t released) {
  std::size_t wanted = 0;
  std::size_t budget = 0;
  {
    const AllShards lock(*this);
    const std::size_t own_budget =
        budget_for(std::max(shard.peak, shard.live + bytes), shard.headroom);
    wanted = std::max(bytes, own_budget - std::min(own_budget, shard.reserved));
    budget = budget_with(shard, bytes);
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
  const std::size_t size =
      std::max(least, std::min(wanted, std::max(released, budget - std::min(budget, reserved_))));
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
    // Parked blocks split the free space, so they must be a slight part of it.
    const bool may_park = bytes <= reserved_ / 512;
    if (shard.free_space.give(reinterpret_cast<std::uintptr_t>(block), may_park)) {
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
    shard.headroom = kLeastHeadroom;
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
