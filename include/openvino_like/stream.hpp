#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "openvino_like/device.hpp"
#include "openvino_like/export.hpp"

namespace ovl {

namespace detail {
struct Access;
class EventImpl;
struct StreamImpl;
}  // namespace detail

/// Calls `task(i)` once for each i below `count`, in any order and on any threads, and returns when
/// all have ended. Tasks never wait for each other, so running them one by one is fine.
using ParallelFor =
    std::function<void(std::size_t count, const std::function<void(std::size_t)>& task)>;

/// The code that runs an operation. All give the same bits, apart from how a sum of floats rounds.
enum class Backend {
  automatic,  ///< The portable executor for tiny operations, the plugin for the rest.
  portable,   ///< The runtime's own serial loops.
  plugin,     ///< The device's plugin, at any size. Throws if it is missing or declines.
};

/// For the work that runs on the host. In a device's stream, that is the host's side of a transfer.
struct StreamOptions {
  /// The most threads that one operation occupies, the caller's included. 0 means all cores.
  std::size_t max_threads = 0;
  /// The engine's own threads. With it, the SDK starts none.
  ParallelFor parallel_for{};
  Backend backend = Backend::automatic;
};

/// A point in a stream, from Stream::record. A default-constructed one is complete.
class OVL_API Event {
 public:
  bool is_complete() const;
  /// Blocks until it is complete.
  void synchronize() const;

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::EventImpl> impl_;
};

/// Where operations run. On the CPU an operation is complete when its call returns; on another
/// device it is queued. Operations on one tensor's memory take effect in the order of their calls,
/// whichever streams they use. Copies share one stream, and several threads may use it at once.
class OVL_API Stream {
 public:
  /// The CPU with all cores, and each other device's default stream.
  Stream() noexcept = default;
  explicit Stream(StreamOptions options);
  /// A new stream. Work on other devices goes to their default streams.
  explicit Stream(const Device& device, StreamOptions options = {});

  /// Uses the engine's own stream, such as a cudaStream_t, which must outlive every copy of the
  /// result. Tensors may outlive both.
  static Stream borrow(const Device& device, void* native_handle, StreamOptions options = {});

  Device device() const;
  const StreamOptions& options() const;
  /// For the engine's own work. Null on the CPU, and on a device without streams.
  void* native_handle() const;

  /// An event that completes after the work queued so far.
  Event record() const;
  /// Holds back this stream's later work until `event` is complete. The caller waits only if the
  /// two belong to different plugins.
  void wait(const Event& event) const;
  /// Blocks until the work queued so far is done, and throws if any of it failed.
  void synchronize() const;

  /// What ran the latest operation: `portable` or `plugin`. It is `automatic` before the first, and
  /// always for a default-constructed Stream, which keeps no record.
  Backend last_backend() const noexcept;

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::StreamImpl> impl_;
};

}  // namespace ovl
