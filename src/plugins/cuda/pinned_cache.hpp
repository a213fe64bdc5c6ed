#pragma once

#include <cstddef>
#include <map>
#include <mutex>

namespace ovl::cuda {

/// Pinned host memory. It keeps idle blocks, because pinning is slow and unpinning waits for the
/// GPU.
class PinnedCache {
 public:
  void* allocate(std::size_t bytes);
  void deallocate(void* block, std::size_t bytes);
  /// Frees idle blocks, the largest first.
  void trim(std::size_t keep_bytes);

 private:
  std::mutex mutex_;
  std::multimap<std::size_t, void*> idle_;
  std::size_t idle_bytes_ = 0;
};

}  // namespace ovl::cuda
