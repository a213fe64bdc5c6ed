#pragma once

// One GPU, through the CUDA runtime.

#include <cuda_runtime_api.h>

#include <map>
#include <mutex>
#include <set>
#include <span>
#include <stdexcept>
#include <string>

#include "openvino_like/plugin.h"
#include "plugins/cuda/pinned_cache.hpp"

namespace ovl::cuda {

struct Failure : std::runtime_error {
  Failure(ovl_status code, const std::string& text) : std::runtime_error(text), status(code) {}
  ovl_status status;
};

/// Throws unless a CUDA call succeeded.
void check(cudaError_t result, const char* function);

/// Whether work on a stream would go into a graph, or break one that is being captured.
bool is_held_by_a_capture(cudaStream_t stream);

/// Makes a GPU current, then restores the thread's own context. Restoring its device instead would
/// create a context on GPU 0 for a thread that had none. Meanwhile the thread's capture mode is
/// relaxed, so that a wait or an allocation here does not break a graph that another thread is
/// capturing.
class DeviceScope {
 public:
  explicit DeviceScope(int ordinal);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  void* previous_ = nullptr;
  cudaStreamCaptureMode capture_mode_ = cudaStreamCaptureModeRelaxed;
};

/// Call its members inside a DeviceScope.
class Gpu {
 public:
  /// The result lives as long as the process.
  static Gpu& open(int ordinal, ovl_device_info& info);

  int ordinal() const { return ordinal_; }

  void* allocate(std::uint32_t memory, std::size_t bytes, std::size_t alignment,
                 cudaStream_t stream) const;
  /// During a capture, it puts the release off until `free_postponed`.
  void deallocate(std::uint32_t memory, void* base, std::size_t bytes, cudaStream_t stream) const;
  void free_postponed(cudaStream_t stream) const;
  ovl_memory_report trim(std::size_t keep_bytes) const;
  void run(std::span<const ovl_op* const> ops, bool unordered, cudaStream_t stream) const;

 private:
  Gpu(int ordinal, cudaMemPool_t pool) : ordinal_(ordinal), pool_(pool) {}

  void transfer(const ovl_copy_op& copy, cudaStream_t stream) const;

  /// Lets another GPU read this one's pool directly, where the hardware allows. Otherwise the
  /// driver takes peer copies through the host.
  void share_pool_with(int reader);

  int ordinal_;
  cudaMemPool_t pool_;
  mutable PinnedCache pinned_;
  mutable std::mutex mutex_;
  mutable std::multimap<cudaStream_t, void*> postponed_;
  std::set<int> readers_;
};

}  // namespace ovl::cuda
