#include "runtime/memory/staging.hpp"

#include <algorithm>

#include "runtime/devices/device_impl.hpp"

namespace ovl::detail {
namespace {

// With this many transfers in flight, the host waits instead of pinning more.
constexpr std::size_t kMostBuffers = 8;

bool is_idle(const char* call, const std::shared_ptr<EventImpl>& event) {
  return !event || event->is_complete(call);
}

}  // namespace

StagingPool::Lease::Lease(const char* call, const DeviceImpl& device) : pool_(device.staging) {
  device.require_usable(call);
  {
    const std::scoped_lock lock(pool_.mutex_);
    std::list<Buffer>& buffers = pool_.buffers_;
    auto chosen = std::find_if(buffers.begin(), buffers.end(),
                               [&](const Buffer& buffer) { return is_idle(call, buffer.event); });
    if (chosen == buffers.end() && buffers.size() >= kMostBuffers) {
      chosen = buffers.begin();
    }
    if (chosen != buffers.end()) {
      held_.splice(held_.end(), buffers, chosen);
    }
  }
  if (held_.empty()) {
    held_.emplace_back();
    held_.front().base = device.pinned_memory.allocate(kBufferBytes);
    return;
  }
  try {
    wait(call);
  } catch (...) {
    const std::scoped_lock lock(pool_.mutex_);
    pool_.buffers_.splice(pool_.buffers_.begin(), held_);
    throw;
  }
}

StagingPool::Lease::~Lease() {
  const std::scoped_lock lock(pool_.mutex_);
  pool_.buffers_.splice(pool_.buffers_.end(), held_);
}

void StagingPool::Lease::mark_in_flight(const char* call, Queue& queue) {
  // If nothing can say when the transfer ends, the buffer must never be used again.
  std::list<Buffer> at_risk = std::move(held_);
  held_.clear();
  try {
    at_risk.front().event = queue.record(call);
  } catch (const std::exception&) {
    queue.finish(call);
  }
  held_ = std::move(at_risk);
}

void StagingPool::Lease::wait(const char* call) const {
  if (const auto& event = held_.front().event) {
    event->synchronize(call);
  }
}

void StagingPool::trim(const DeviceImpl& device) {
  const std::scoped_lock lock(mutex_);
  for (auto buffer = buffers_.begin(); buffer != buffers_.end();) {
    if (is_idle("Device::trim", buffer->event)) {
      device.pinned_memory.deallocate(buffer->base, kBufferBytes);
      buffer = buffers_.erase(buffer);
    } else {
      ++buffer;
    }
  }
}

}  // namespace ovl::detail
