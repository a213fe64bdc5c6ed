#pragma once

#include <memory>

#include "plugins/cpu/block_copier.hpp"

namespace ovl::cpu {

/// Of its types and layout, but not its addresses.
std::uint64_t hash_of(const ovl_copy_op& copy, Way way = {});

/// A BlockCopier from the calling thread's few dozen recent ones, planned anew only if none has
/// this layout. An engine repeats its layouts at every step, and a small copy takes less time to
/// run than to plan.
class CachedCopier {
 public:
  CachedCopier(const Kernels& kernels, const ovl_copy_op& copy, Way way);
  CachedCopier(const CachedCopier&) = delete;
  CachedCopier& operator=(const CachedCopier&) = delete;
  ~CachedCopier() { entry_->is_in_use = false; }

  const BlockCopier* operator->() const { return &entry_->copier; }

  struct Entry {
    /// An engine's parallel-for may start another copy on this thread before this one ends.
    bool is_in_use = false;
    /// The types and the way, and then each axis's extent and strides.
    std::vector<std::int64_t> key;
    /// Helpers read it, so it shares no line with what is written.
    alignas(kLineBytes) BlockCopier copier;
  };

 private:
  Entry* entry_;
  /// For when the cache's entry is in use, or there is no cache.
  std::unique_ptr<Entry> own_;
};

}  // namespace ovl::cpu
