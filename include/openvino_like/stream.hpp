#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "openvino_like/export.hpp"

namespace ovl {

namespace detail {
struct Access;
struct StreamImpl;
}  // namespace detail

/// Calls `task(i)` once for each i below `count`, in any order and on any threads, and returns when
/// all have ended. Tasks never wait for each other, so running them one by one is fine.
using ParallelFor =
    std::function<void(std::size_t count, const std::function<void(std::size_t)>& task)>;

/// The code that runs an operation. All give the same bits.
enum class Backend {
  automatic,  ///< The portable executor for tiny operations, the plugin for the rest.
  portable,   ///< The runtime's own serial loops.
  plugin,     ///< The device's plugin, at any size. Throws if it is missing or declines.
};

struct StreamOptions {
  /// The most threads that one operation occupies, the caller's included. 0 means all cores.
  std::size_t max_threads = 0;
  /// The engine's own threads. With it, the SDK starts none.
  ParallelFor parallel_for{};
  Backend backend = Backend::automatic;
};

/// Where operations run. On the CPU, an operation is complete when its call returns. Copies share
/// one stream, and several threads may use it at once.
class OVL_API Stream {
 public:
  /// The CPU, with all cores.
  Stream() noexcept = default;
  explicit Stream(StreamOptions options);

  /// What ran the latest operation: `portable` or `plugin`. It is `automatic` before the first, and
  /// always for a default-constructed Stream, which keeps no record.
  Backend last_backend() const noexcept;

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::StreamImpl> impl_;
};

}  // namespace ovl
