#include "runtime/memory/tracked_memory.hpp"

#include <algorithm>
#include <list>
#include <utility>

#include "openvino_like/exception.hpp"
#include "runtime/access.hpp"
#include "runtime/devices/device_impl.hpp"
#include "runtime/log.hpp"
#include "runtime/process.hpp"
#include "runtime/streams/stream_impl.hpp"

namespace ovl::detail {
namespace {

constexpr const char* kRelease = "Releasing a tensor";

struct Retired {
  TrackedMemory::Block block;
  std::vector<std::shared_ptr<EventImpl>> events;
};

struct Retirement {
  std::mutex mutex;
  std::list<Retired> waiting;
  /// The device could not say when it was done with these, so they are never handed to anyone else.
  std::list<TrackedMemory::Block> abandoned;
};

Retirement& retirement() {
  static auto* const list = new Retirement;
  return *list;
}

/// Null if the work is known to be complete.
std::shared_ptr<EventImpl> event_after(const char* call, Queue& queue, Ticket ticket) {
  return queue.has_completed(ticket) ? nullptr : queue.record(call);
}

}  // namespace

TrackedMemory::TrackedMemory(const char* call, const Allocator& allocator, std::size_t bytes,
                             const Stream& stream)
    : space_(allocator.memory_space()), block_{allocator, nullptr, bytes, nullptr} {
  const DeviceImpl& device = *Access::impl(space_.device());
  device.require_usable(call);
  Queue& queue = queue_for(device, stream);
  home_ = queue.shared_from_this();
  if (bytes == 0) {
    return;
  }
  uses_.reserve(2);
  release_retired_memory(call, false);
  const bool ordered = allocator.is_stream_ordered() && !space_.is_host();
  const auto allocate = [&] {
    return ordered ? allocator.allocate_on(stream_for(device, stream), bytes)
                   : allocator.allocate(bytes);
  };
  try {
    block_.base = allocate();
  } catch (const Exception& error) {
    if (error.code() != ErrorCode::out_of_memory || !release_retired_memory(call, true)) {
      throw;
    }
    block_.base = allocate();
  }
  if (ordered) {
    // Other streams must wait for the allocation, as for a write.
    note_use(queue, true);
  }
}

TrackedMemory::TrackedMemory(const MemorySpace& space, std::shared_ptr<const void> owner)
    : space_(space), block_{{}, nullptr, 0, std::move(owner)} {}

TrackedMemory::~TrackedMemory() {
  if (forked_or_exiting.load() || log_failure(kRelease, [&] { release(); }) ||
      log_failure(kRelease, [&] { release_after_waiting(); })) {
    return;
  }
  log_failure(kRelease, [&] {
    const std::scoped_lock lock(retirement().mutex);
    retirement().abandoned.push_back(std::move(block_));
  });
}

Stream TrackedMemory::home_stream() const {
  std::shared_ptr<StreamImpl> home = home_ ? home_->stream.lock() : nullptr;
  return home ? Access::handle(std::move(home)) : space_.device().default_stream();
}

void TrackedMemory::order_before(const char* call, Queue* queue, bool writes) const {
  Access::impl(space_.device())->require_usable(call);
  // A caller that names no stream has no way to order against the engine's own work.
  const bool implicit = queue == nullptr || queue->is_default();
  const std::scoped_lock lock(mutex_);
  for (Use& use : uses_) {
    if (use.queue.get() == queue) {
      continue;
    }
    if (use.unticketed_write || (writes && use.unticketed_read)) {
      use.last_use = use.queue->tail();
      use.last_write = use.unticketed_write ? use.last_use : use.last_write;
      use.unticketed_read = use.unticketed_write = false;
    }
    Ticket ticket = writes ? use.last_use : use.last_write;
    if (ticket == 0) {
      continue;
    }
    ticket = implicit ? use.queue->covering(ticket) : ticket;
    if (queue != nullptr) {
      queue->wait_for(call, *use.queue, ticket);
      continue;
    }
    if (const auto event = event_after(call, *use.queue, ticket)) {
      event->synchronize(call);
    }
    use.queue->report_fault(call, use.last_write);
  }
}

void TrackedMemory::note_use(Queue& queue, bool writes) const {
  const std::scoped_lock lock(mutex_);
  Use& use = use_by(queue);
  use.last_use = queue.take_ticket();
  use.last_write = writes ? use.last_use : use.last_write;
}

void TrackedMemory::note_coming_use(Queue& queue, bool writes) const {
  queue.expose();
  const std::scoped_lock lock(mutex_);
  Use& use = use_by(queue);
  (writes ? use.unticketed_write : use.unticketed_read) = true;
}

TrackedMemory::Use& TrackedMemory::use_by(Queue& queue) const {
  auto use = std::find_if(uses_.begin(), uses_.end(),
                          [&](const Use& entry) { return entry.queue.get() == &queue; });
  if (use == uses_.end()) {
    // Long-lived memory may meet any number of short-lived streams.
    constexpr std::size_t kFewStreams = 16;
    if (uses_.size() >= kFewStreams) {
      std::erase_if(uses_, [](const Use& entry) { return entry.queue->is_finished(); });
    }
    use = uses_.insert(uses_.end(), {queue.shared_from_this()});
  }
  return *use;
}

void TrackedMemory::release_in_stream_order() {
  const auto free_on = [&](const Stream& stream) {
    for (const Use& use : uses_) {
      Access::impl(stream)->queue->wait_for(kRelease, *use.queue,
                                            use.queue->covering(use.last_use));
    }
    block_.allocator.deallocate_on(stream, block_.base, block_.bytes);
  };
  if (!home_->while_open(free_on)) {
    free_on(space_.device().default_stream());
  }
}

void TrackedMemory::release() {
  if (block_.base != nullptr && block_.allocator.is_stream_ordered() && !space_.is_host()) {
    release_in_stream_order();
    return;
  }

  const bool ours_to_release = block_.base != nullptr || block_.owner;
  std::vector<std::shared_ptr<EventImpl>> events;
  for (const Use& use : uses_) {
    // The engine orders its own device memory on the streams that it knows.
    if (!ours_to_release && !space_.is_host() && use.queue->is_exposed() &&
        !use.queue->is_default()) {
      continue;
    }
    if (auto event = event_after(kRelease, *use.queue, use.queue->covering(use.last_use))) {
      events.push_back(std::move(event));
    }
  }
  if (events.empty()) {
    block_.give_back();
  } else if (ours_to_release) {
    retire(block_, std::move(events));
    release_retired_memory(kRelease, false);
  } else {
    // Its owner may reuse it as soon as the tensor is gone.
    for (const auto& event : events) {
      event->synchronize(kRelease);
    }
  }
}

void TrackedMemory::release_after_waiting() const {
  for (const Use& use : uses_) {
    use.queue->finish(kRelease);
  }
  block_.give_back();
}

void retire(TrackedMemory::Block& block, std::vector<std::shared_ptr<EventImpl>> events) {
  const std::scoped_lock lock(retirement().mutex);
  Retired& entry = retirement().waiting.emplace_back();
  entry = {std::exchange(block, {}), std::move(events)};
}

bool release_retired_memory(const char* call, bool wait) {
  // Taken out of the list, since releasing an owner may release other tensors.
  std::list<Retired> taken;
  {
    const std::scoped_lock lock(retirement().mutex);
    taken.swap(retirement().waiting);
  }
  const std::size_t released = taken.remove_if([&](const Retired& retired) {
    bool done = true;
    // The failure belongs to another stream's work, whose own wait will report it.
    const bool known = log_failure(kRelease, [&] {
      for (const auto& event : retired.events) {
        if (wait) {
          event->synchronize(call);
        }
        done = done && event->is_complete(call);
      }
    });
    if (known && done) {
      retired.block.give_back();
    }
    return known && done;
  });
  const std::scoped_lock lock(retirement().mutex);
  retirement().waiting.splice(retirement().waiting.begin(), taken);
  return released != 0;
}

}  // namespace ovl::detail
