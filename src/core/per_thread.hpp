#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>

namespace ovl::detail {

/// From 0 to 2^kBits - 1, and different for most neighbouring values.
template <int kBits>
constexpr std::size_t spread(std::uint64_t value) {
  return value * 0x9E3779B97F4A7C15 >> (64 - kBits);
}

/// A T for each thread, made on first use. Unlike a `thread_local`, it outlasts the destructors of
/// the engine's own, which may still use the SDK. A shared library also needs a call to reach one
/// of those, which would be a quarter of the cost of a view. Here most threads find theirs in a
/// table.
template <class T>
class PerThread {
 public:
  /// Null if there is no memory for it, or the process has no key to spare.
  static T* get() noexcept { return find_or<true>(); }
  /// Null unless this thread has one already.
  static T* find() noexcept { return find_or<false>(); }

 private:
  /// Only the thread that is named touches `own`.
  struct alignas(16) Shortcut {
    std::atomic<const void*> thread;
    T* own;
  };
  static constexpr int kShortcutBits = 9;

  static const void* this_thread() { return __builtin_thread_pointer(); }
  static Shortcut& shortcut() {
    return shortcuts_[spread<kShortcutBits>(reinterpret_cast<std::uintptr_t>(this_thread()))];
  }

  template <bool kMakes>
  static T* find_or() {
    if (const Shortcut& known = shortcut();
        known.thread.load(std::memory_order_relaxed) == this_thread()) [[likely]] {
      return known.own;
    }
    return by_key(kMakes);
  }

  [[gnu::noinline]] static T* by_key(bool makes) noexcept {
    const std::int64_t key_after = key_after_.load(std::memory_order_acquire);
    if (key_after == 0) {
      return nullptr;
    }
    const auto key = static_cast<pthread_key_t>(key_after - 1);
    auto* own = static_cast<T*>(pthread_getspecific(key));
    if (own == nullptr && makes) {
      try {
        own = new T();
      } catch (const std::bad_alloc&) {
        return nullptr;
      }
      if (pthread_setspecific(key, own) != 0) {
        delete own;
        return nullptr;
      }
    }
    Shortcut& known = shortcut();
    const void* nobody = nullptr;
    if (own != nullptr && known.thread.load(std::memory_order_relaxed) == nullptr &&
        known.thread.compare_exchange_strong(nobody, this_thread())) {
      known.own = own;
    }
    return own;
  }

  static std::int64_t open() noexcept {
    const auto close = [](void* own) {
      const void* self = this_thread();
      shortcut().thread.compare_exchange_strong(self, nullptr);
      delete static_cast<T*>(own);
    };
    // The child's new threads take the addresses of those that the fork cut short.
    const auto forget = [] {
      for (Shortcut& known : shortcuts_) {
        known.thread = nullptr;
      }
    };
    pthread_key_t key{};
    return pthread_atfork(nullptr, nullptr, forget) == 0 && pthread_key_create(&key, close) == 0
               ? std::int64_t{key} + 1
               : 0;
  }

  static inline constinit std::array<Shortcut, std::size_t{1} << kShortcutBits> shortcuts_{};
  /// One more than the key, or 0. Atomic, since ThreadSanitizer cannot see that the loader orders
  /// the threads that race to load a plugin.
  static inline std::atomic<std::int64_t> key_after_{open()};
};

/// The calling thread's place, out of 2^kBits, for what has this hash. It may still hold something
/// else, which was there before. Null as above.
template <class Entry, int kBits>
[[gnu::always_inline]] inline Entry* recent_slot(std::uint64_t hash) noexcept {
  // With one place for each hash, a quarter of forty would push each other out of 128.
  constexpr int kChoiceBits = 2;
  constexpr std::size_t kChoices = 1U << kChoiceBits;
  struct Set {
    std::array<std::uint64_t, kChoices> hashes;
    std::array<Entry, kChoices> entries;
    std::size_t misses;
  };
  auto* const sets = PerThread<std::array<Set, std::size_t{1} << (kBits - kChoiceBits)>>::get();
  if (sets == nullptr) {
    return nullptr;
  }
  Set& set = (*sets)[spread<kBits - kChoiceBits>(hash)];
  for (std::size_t choice = 0; choice < kChoices; ++choice) {
    if (set.hashes[choice] == hash) {
      return &set.entries[choice];
    }
  }
  const std::size_t oldest = set.misses++ % kChoices;
  set.hashes[oldest] = hash;
  return &set.entries[oldest];
}

}  // namespace ovl::detail
