#pragma once

// A few spare blocks for each thread, of the one size that views and wraps need. malloc and free
// would otherwise be half the cost of making one.

#include <cstddef>
#include <cstdlib>
#include <new>

namespace ovl::detail {

class HeaderCache {
 public:
  static constexpr std::size_t kBlockBytes = 208;

  /// A block from malloc, or null.
  static void* take() {
    Spares& spares = spares_;
    Link* block = spares.first;
    if (block == nullptr) [[unlikely]] {
      return take_from_malloc();
    }
    spares.first = block->next;
    ++spares.room;
    return block;
  }

  /// Takes any thread's block.
  static void give(void* block) {
    Spares& spares = spares_;
    if (spares.room == 0) [[unlikely]] {
      std::free(block);
      return;
    }
    --spares.room;
    spares.first = new (block) Link{spares.first};
  }

 private:
  struct Link {
    Link* next;
  };

  /// Has no destructor, so it can be used while other thread-locals die. It has room only between
  /// the thread's first `take` and its end.
  struct Spares {
    Link* first;
    unsigned room;
    bool opened;
  };

  [[gnu::noinline]] static void* take_from_malloc();

  static inline constinit thread_local Spares spares_{};
};

}  // namespace ovl::detail
