#pragma once

// An asynchronous device that is as unforgiving as a real one may be. Its addresses fault if they
// are dereferenced, its queues run only when the host waits for them, and its memory is poisoned
// before allocation and after release. It computes with the CUDA plugin's kernels.

#include <cstddef>
#include <cstdint>
#include <openvino_like/openvino_like.hpp>
#include <string>
#include <vector>

namespace ovl::test::fake {

/// Two devices with peer copies, or two that run nothing but the required flat copies.
ovl_plugin table(const char* name, bool flat_only = false);

inline void register_plugins() {
  static const ovl_plugin kFake = table("FAKE");
  static const ovl_plugin kFlat = table("FLAT", true);
  Core().register_plugin(kFake);
  Core().register_plugin(kFlat);
}

/// Of both plugins.
struct Counters {
  std::size_t allocations = 0;
  std::size_t events = 0;
  std::size_t host_waits = 0;
  std::size_t copies_run = 0;
  std::size_t bytes_over_links = 0;
  std::size_t live_device_blocks = 0;
  std::size_t live_pinned_blocks = 0;
  std::size_t live_events = 0;
};
Counters counters();

/// Each use of memory or a stream that was not alive, or outside its block, since the last call.
std::vector<std::string> take_violations();

/// Makes the n-th later call that can fail do so. 0 turns it off. Returns whether the previous one
/// did.
bool fail_call(std::size_t n);
/// Makes the next copy fail as it runs, for a later wait to report.
void fail_next_copy();
void limit_device_memory(std::size_t bytes);

// The engine's own use of the device, behind the SDK's back.
void* create_native_stream();
void destroy_native_stream(void* stream);
void queue_native_memset(void* stream, void* address, int byte, std::size_t bytes);
/// Runs every queue to its end.
void drain();

}  // namespace ovl::test::fake
