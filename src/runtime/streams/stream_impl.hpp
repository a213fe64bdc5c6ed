#pragma once

#include <atomic>
#include <memory>

#include "openvino_like/stream.hpp"
#include "runtime/streams/queue.hpp"

namespace ovl::detail {

struct StreamImpl {
  explicit StreamImpl(StreamOptions given) : options(std::move(given)) {}
  ~StreamImpl() {
    if (queue && closes_queue) {
      queue->close();
    }
  }

  const StreamOptions options;
  std::atomic<Backend> last_backend{Backend::automatic};
  /// Null on the CPU.
  std::shared_ptr<Queue> queue;
  bool closes_queue = true;
};

Stream make_stream(const std::shared_ptr<Queue>& queue, StreamOptions options);

/// `stream` if it belongs to `device`, or else the device's default.
const Stream& stream_for(const DeviceImpl& device, const Stream& stream);
Queue& queue_for(const DeviceImpl& device, const Stream& stream);

}  // namespace ovl::detail
