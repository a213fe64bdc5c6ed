// Adds streams to BlockPool. A block that is freed on a stream stays live until its event
// completes, though that stream may have it again at once.

#include <algorithm>
#include <list>

#include "runtime/access.hpp"
#include "runtime/allocators/block_pool.hpp"
#include "runtime/allocators/requests.hpp"
#include "runtime/log.hpp"
#include "runtime/memory/tracked_memory.hpp"
#include "runtime/process.hpp"
#include "runtime/streams/stream_impl.hpp"

namespace ovl {

using namespace detail;

class PoolAllocator::Impl {
 public:
  Impl(Allocator upstream, std::size_t max_bytes) : blocks(std::move(upstream), max_bytes) {}
  ~Impl() {
    if (!forked_or_exiting.load()) {
      log_failure("Destroying a PoolAllocator", [&] { collect(true); });
    }
  }

  void* allocate(std::size_t bytes, std::size_t alignment) {
    void* block = blocks.reuse(bytes, alignment);
    if (block == nullptr && !blocks.space().device().is_host()) {
      // Waiting here bounds the memory of a host that runs far ahead of its device.
      const bool released = release_retired_memory("PoolAllocator::allocate", false);
      block = collect(true) || released ? blocks.reuse(bytes, alignment) : nullptr;
    }
    return block != nullptr ? block : blocks.grow(bytes, alignment);
  }

  void* allocate_on(const Stream& stream, std::size_t bytes, std::size_t alignment) {
    check_alignment("PoolAllocator::allocate", alignment);
    const Queue* queue = queue_of(stream).get();
    {
      const std::scoped_lock lock(mutex_);
      const auto own = std::find_if(freed_.rbegin(), freed_.rend(), [&](const Freed& freed) {
        return freed.bytes == bytes && freed.queue.lock().get() == queue &&
               reinterpret_cast<std::uintptr_t>(freed.block) % alignment == 0;
      });
      if (own != freed_.rend()) {
        void* block = own->block;
        freed_.erase(std::next(own).base());
        ++reused_in_stream_;
        return block;
      }
    }
    collect(false);
    return allocate(bytes, alignment);
  }

  void deallocate_on(const Stream& stream, void* block, std::size_t bytes) {
    const std::shared_ptr<Queue> queue = queue_of(stream);
    constexpr const char* kCall = "PoolAllocator::deallocate";
    if (!log_failure(kCall, [&] {
          Freed freed{block, bytes, queue, Access::handle(queue->record(kCall))};
          const std::scoped_lock lock(mutex_);
          freed_.push_back(std::move(freed));
        })) {
      queue->finish(kCall);
      blocks.deallocate(block, bytes);
    }
  }

  /// Returns to the pool the freed blocks that the device is done with: with `wait`, all of them.
  /// False if there were none.
  bool collect(bool wait) {
    for (bool any = false;; any = true) {
      std::unique_lock<std::mutex> lock(mutex_);
      if (freed_.empty()) {
        return any;
      }
      const Event oldest = freed_.front().event;
      if (oldest.is_complete()) {
        blocks.deallocate(freed_.front().block, freed_.front().bytes);
        freed_.pop_front();
      } else if (wait) {
        lock.unlock();
        oldest.synchronize();
      } else {
        return any;
      }
    }
  }

  AllocatorStats stats() {
    const std::scoped_lock lock(mutex_);
    AllocatorStats stats = blocks.stats();
    for (const Freed& freed : freed_) {
      stats.live_bytes -= freed.bytes;
    }
    stats.allocations += reused_in_stream_;
    stats.hits += reused_in_stream_;
    stats.deallocations += reused_in_stream_ + freed_.size();
    return stats;
  }

  BlockPool blocks;

 private:
  struct Freed {
    void* block;
    std::size_t bytes;
    std::weak_ptr<Queue> queue;
    Event event;
  };

  std::shared_ptr<Queue> queue_of(const Stream& stream) const {
    return queue_for(*Access::impl(blocks.space().device()), stream).shared_from_this();
  }

  ForkSafeMutex mutex_;
  /// The oldest first.
  std::list<Freed> freed_;
  std::size_t reused_in_stream_ = 0;
};

PoolAllocator::PoolAllocator(Allocator upstream, std::size_t max_bytes)
    : impl_(std::make_unique<Impl>(std::move(upstream), max_bytes)) {}

PoolAllocator::~PoolAllocator() = default;

AllocatorStats PoolAllocator::stats() const { return impl_->stats(); }

void PoolAllocator::trim() {
  if (!memory_space().device().is_host()) {
    release_retired_memory("PoolAllocator::trim", true);
    impl_->collect(true);
  }
  impl_->blocks.trim();
}

void* PoolAllocator::allocate(std::size_t bytes, std::size_t alignment) {
  return impl_->allocate(bytes, alignment);
}

void PoolAllocator::deallocate(void* block, std::size_t bytes, std::size_t /*alignment*/) {
  impl_->blocks.deallocate(block, bytes);
}

MemorySpace PoolAllocator::memory_space() const { return impl_->blocks.space(); }

bool PoolAllocator::is_stream_ordered() const { return !memory_space().is_host(); }

void* PoolAllocator::allocate_on(const Stream& stream, std::size_t bytes, std::size_t alignment) {
  return is_stream_ordered() ? impl_->allocate_on(stream, bytes, alignment)
                             : allocate(bytes, alignment);
}

void PoolAllocator::deallocate_on(const Stream& stream, void* block, std::size_t bytes,
                                  std::size_t alignment) {
  if (is_stream_ordered()) {
    impl_->deallocate_on(stream, block, bytes);
  } else {
    AllocatorImpl::deallocate_on(stream, block, bytes, alignment);
  }
}

}  // namespace ovl
