#include "core/error.hpp"
#include "runtime/access.hpp"
#include "runtime/devices/device_impl.hpp"
#include "runtime/memory/tracked_memory.hpp"
#include "runtime/streams/stream_impl.hpp"

namespace ovl {

using namespace detail;

namespace {

Queue* queue_of(const Stream& stream) {
  const StreamImpl* impl = Access::impl(stream);
  return impl != nullptr ? impl->queue.get() : nullptr;
}

void wait_on_host(const char* call, const std::shared_ptr<EventImpl>& event) {
  if (event) {
    event->synchronize(call);
    release_retired_memory(call, false);
    if (const std::shared_ptr<Queue> queue = event->queue()) {
      queue->report_fault(call, event->ticket());
    }
  }
}

}  // namespace

Stream detail::make_stream(const std::shared_ptr<Queue>& queue, StreamOptions options) {
  auto impl = std::make_shared<StreamImpl>(std::move(options));
  if (queue) {
    impl->queue = queue;
    queue->stream = impl;
  }
  return Access::handle(std::move(impl));
}

const Stream& detail::stream_for(const DeviceImpl& device, const Stream& stream) {
  const Queue* queue = queue_of(stream);
  return queue != nullptr && &queue->device() == &device ? stream : device.default_stream;
}

Queue& detail::queue_for(const DeviceImpl& device, const Stream& stream) {
  return *Access::impl(stream_for(device, stream))->queue;
}

bool Event::is_complete() const { return !impl_ || impl_->is_complete("Event::is_complete"); }

void Event::synchronize() const { wait_on_host("Event::synchronize", impl_); }

Stream::Stream(StreamOptions options) : Stream(Device(), std::move(options)) {}

Stream::Stream(const Device& device, StreamOptions options)
    : Stream(make_stream(device.is_host() ? nullptr
                                          : std::make_shared<Queue>("Stream", *Access::impl(device),
                                                                    Queue::Role::owned),
                         std::move(options))) {}

Stream Stream::borrow(const Device& device, void* native_handle, StreamOptions options) {
  constexpr const char* kCall = "Stream::borrow";
  if (device.is_host() || !Access::impl(device)->has_streams()) {
    fail(ErrorCode::unsupported, kCall, device, " has no native streams. Use Stream(device).");
  }
  return make_stream(
      std::make_shared<Queue>(kCall, *Access::impl(device), Queue::Role::borrowed, native_handle),
      std::move(options));
}

Device Stream::device() const {
  const Queue* queue = queue_of(*this);
  return queue != nullptr ? Access::handle(&queue->device()) : Device();
}

const StreamOptions& Stream::options() const {
  // Never destroyed, so that it can be used while the process exits.
  static const StreamOptions* const defaults = new StreamOptions;
  return impl_ ? impl_->options : *defaults;
}

void* Stream::native_handle() const {
  Queue* queue = queue_of(*this);
  if (queue == nullptr) {
    return nullptr;
  }
  queue->expose();
  return queue->handle();
}

Event Stream::record() const {
  Queue* queue = queue_of(*this);
  return queue != nullptr ? Access::handle(queue->record("Stream::record")) : Event();
}

void Stream::wait(const Event& event) const {
  Queue* queue = queue_of(*this);
  const std::shared_ptr<EventImpl>& impl = Access::impl(event);
  if (queue != nullptr && impl) {
    queue->wait("Stream::wait", *impl);
  } else {
    wait_on_host("Stream::wait", impl);
  }
}

void Stream::synchronize() const {
  if (Queue* queue = queue_of(*this)) {
    wait_on_host("Stream::synchronize", queue->record("Stream::synchronize"));
  }
}

Backend Stream::last_backend() const noexcept {
  return impl_ ? impl_->last_backend.load(std::memory_order_relaxed) : Backend::automatic;
}

}  // namespace ovl
