#include "runtime/memory/header_cache.hpp"

#include <pthread.h>

#include <utility>

namespace ovl::detail {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
// Recycled blocks would hide a use after free.
constexpr unsigned kMostSpares = 0;
#else
constexpr unsigned kMostSpares = 32;
#endif

// A key's destructor runs after those of C++ thread-locals, which may hold tensors.
pthread_key_t thread_end;
bool has_thread_end = false;

}  // namespace

void* HeaderCache::take_from_malloc() {
  if (!std::exchange(spares_.opened, true)) {
    // Unlike a static's guard, pthread_once recovers if another thread forks in the middle of it.
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
      const auto close = [](void* /*unused*/) {
        spares_.room = 0;
        while (spares_.first != nullptr) {
          std::free(std::exchange(spares_.first, spares_.first->next));
        }
      };
      has_thread_end = pthread_key_create(&thread_end, close) == 0;
    });
    if (has_thread_end && pthread_setspecific(thread_end, &spares_) == 0) {
      spares_.room = kMostSpares;
    }
  }
  return std::malloc(kBlockBytes);
}

}  // namespace ovl::detail
