#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>

#include "runtime/streams/queue.hpp"

namespace ovl::detail {

/// A device's pinned buffers, through which ordinary host memory is transferred.
class StagingPool {
  struct Buffer {
    void* base = nullptr;
    /// Follows the last transfer that used it.
    std::shared_ptr<EventImpl> event;
  };

 public:
  // Long enough to run a link at full speed, short enough that the first starts soon.
  static constexpr std::size_t kBufferBytes = std::size_t{4} << 20;

  /// One idle buffer, until it is destroyed.
  class Lease {
   public:
    Lease(const char* call, const DeviceImpl& device);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    void* base() const { return held_.front().base; }
    /// Call after submitting a transfer that uses the buffer.
    void mark_in_flight(const char* call, Queue& queue);
    void wait(const char* call) const;

   private:
    StagingPool& pool_;
    std::list<Buffer> held_;
  };

  /// Frees the buffers that are idle.
  void trim(const DeviceImpl& device);

 private:
  std::mutex mutex_;
  /// The oldest transfer first.
  std::list<Buffer> buffers_;
};

}  // namespace ovl::detail
