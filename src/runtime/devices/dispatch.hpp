#pragma once

// Chooses the back end for a descriptor on host memory, and runs it.

#include <atomic>
#include <cstddef>
#include <span>

#include "openvino_like/plugin.h"
#include "openvino_like/stream.hpp"
#include "runtime/devices/portable.hpp"
#include "runtime/streams/stream_impl.hpp"

namespace ovl::detail {

// A null StreamImpl is the default stream.

inline Backend wanted_backend(const StreamImpl* stream) {
  return stream == nullptr ? Backend::automatic : stream->options.backend;
}

/// `plain` is for a copy that neither converts nor transforms.
inline bool is_for_plugin(std::size_t elements, bool plain, const StreamImpl* stream) {
  // Up to here, the portable executor finishes before a plugin has chosen its kernels.
  constexpr std::size_t kTinyElements = 8;
  constexpr std::size_t kTinyPlainElements = 16;
  const Backend wanted = wanted_backend(stream);
  return wanted == Backend::automatic ? elements > (plain ? kTinyPlainElements : kTinyElements)
                                      : wanted == Backend::plugin;
}

inline void record_backend(StreamImpl* stream, Backend backend) {
  // Reading first keeps threads that share a stream from fighting over its cache line.
  if (stream != nullptr && stream->last_backend.load(std::memory_order_relaxed) != backend) {
    stream->last_backend.store(backend, std::memory_order_relaxed);
  }
}

/// `elements` is the size of the destination.
void dispatch(const char* call, const ovl_copy_op& copy, std::size_t elements, StreamImpl* stream);
/// For any descriptors that can run in any order. `elements` is how many they read.
void dispatch(const char* call, std::span<const ovl_op* const> ops, std::size_t elements,
              StreamImpl* stream);

}  // namespace ovl::detail
