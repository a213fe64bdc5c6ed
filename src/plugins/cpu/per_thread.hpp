#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <memory>

namespace ovl::cpu {

/// A T for each thread, made on first use. Unlike a `thread_local`, it outlasts the destructors of
/// the engine's own, which may still copy. Define it at namespace scope.
template <class T>
class PerThread {
 public:
  PerThread() noexcept {
    const auto close = [](void* own) { delete static_cast<T*>(own); };
    pthread_key_t key{};
    key_ = pthread_key_create(&key, close) == 0 ? std::int64_t{key} : -1;
  }

  /// Null if the process has no key to spare.
  T* get() const {
    const std::int64_t key = key_.load(std::memory_order_acquire);
    if (key < 0) {
      return nullptr;
    }
    auto* own = static_cast<T*>(pthread_getspecific(static_cast<pthread_key_t>(key)));
    return own != nullptr ? own : make(static_cast<pthread_key_t>(key));
  }

 private:
  [[gnu::noinline]] static T* make(pthread_key_t key) {
    auto own = std::make_unique<T>();
    return pthread_setspecific(key, own.get()) == 0 ? own.release() : nullptr;
  }

  /// Atomic, since ThreadSanitizer cannot see that the loader orders the threads that race to load
  /// this plugin.
  std::atomic<std::int64_t> key_;
};

}  // namespace ovl::cpu
