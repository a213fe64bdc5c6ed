#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "openvino_like/allocator.hpp"
#include "runtime/streams/queue.hpp"

namespace ovl::detail {

/// Device or pinned memory, and the record of which queues used it. That record orders its reads
/// and writes across streams, and holds back its release.
class TrackedMemory {
 public:
  /// Allocates, unless `bytes` is 0.
  TrackedMemory(const char* call, const Allocator& allocator, std::size_t bytes,
                const Stream& stream);
  /// For a wrapped buffer. `owner` may be null.
  TrackedMemory(const MemorySpace& space, std::shared_ptr<const void> owner);
  ~TrackedMemory();

  void* base() const { return block_.base; }
  const MemorySpace& space() const { return space_; }
  /// The stream that it was allocated on while that lives, and then the device's default.
  Stream home_stream() const;

  /// Makes `queue`, or the host if that is null, wait for the earlier work that conflicts.
  void order_before(const char* call, Queue* queue, bool writes) const;
  /// Call after submitting the work.
  void note_use(Queue& queue, bool writes) const;
  /// For work that the engine has yet to submit.
  void note_coming_use(Queue& queue, bool writes) const;

  /// What there is to give back.
  struct Block {
    void give_back() const { allocator.deallocate(base, bytes); }

    Allocator allocator;
    void* base = nullptr;
    std::size_t bytes = 0;
    std::shared_ptr<const void> owner;
  };

 private:
  struct Use {
    std::shared_ptr<Queue> queue;
    Ticket last_use = 0;
    /// 0 if it only read.
    Ticket last_write = 0;
    /// The engine's work takes its ticket only when something conflicts with it, as it has
    /// certainly been submitted by then.
    bool unticketed_read = false;
    bool unticketed_write = false;
  };

  /// Call with mutex_ held.
  Use& use_by(Queue& queue) const;
  void release();
  void release_in_stream_order();
  void release_after_waiting() const;

  MemorySpace space_;
  Block block_;
  /// Null for a wrapped buffer.
  std::shared_ptr<Queue> home_;
  mutable std::mutex mutex_;
  mutable std::vector<Use> uses_;
};

/// Takes a block, and gives it back after the events. If it throws, the caller still has it.
void retire(TrackedMemory::Block& block, std::vector<std::shared_ptr<EventImpl>> events);

/// Gives back the memory that died while devices still used it: what they are done with, or with
/// `wait` all of it. Returns whether there was any.
bool release_retired_memory(const char* call, bool wait);

}  // namespace ovl::detail
