#pragma once

// A few spare blocks for each thread, of the one size that views and wraps need. malloc and free
// would otherwise be half the cost of making one.

#include <cstddef>
#include <cstdlib>
#include <new>
#include <utility>

#include "core/per_thread.hpp"

namespace ovl::detail {

class HeaderCache {
 public:
  static constexpr std::size_t kBlockBytes = 208;

  HeaderCache() = default;
  HeaderCache(const HeaderCache&) = delete;
  HeaderCache& operator=(const HeaderCache&) = delete;
  ~HeaderCache() {
    while (first_ != nullptr) {
      std::free(std::exchange(first_, first_->next));
    }
  }

  /// A block from malloc, or null.
  static void* take() {
    HeaderCache* const own = PerThread<HeaderCache>::get();
    if (own == nullptr || own->first_ == nullptr) [[unlikely]] {
      return std::malloc(kBlockBytes);
    }
    ++own->room_;
    return std::exchange(own->first_, own->first_->next);
  }

  /// Takes any thread's block.
  static void give(void* block) {
    HeaderCache* const own = PerThread<HeaderCache>::find();
    if (own == nullptr || own->room_ == 0) [[unlikely]] {
      std::free(block);
      return;
    }
    --own->room_;
    own->first_ = new (block) Link{own->first_};
  }

 private:
#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
  // Recycled blocks would hide a use after free.
  static constexpr unsigned kMostSpares = 0;
#else
  static constexpr unsigned kMostSpares = 32;
#endif

  struct Link {
    Link* next;
  };

  Link* first_ = nullptr;
  unsigned room_ = kMostSpares;
};

}  // namespace ovl::detail
