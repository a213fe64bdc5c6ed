#pragma once

#include <list>
#include <mutex>

namespace ovl::detail {

/// Enters a lock in the list of those that a fork takes first.
class ForkEntry {
 public:
  template <class Lock>
  explicit ForkEntry(Lock* lock)
      : ForkEntry({lock, [](void* any) { return static_cast<Lock*>(any)->try_lock(); },
                   [](void* any) { static_cast<Lock*>(any)->unlock(); }}) {}
  ForkEntry(const ForkEntry&) = delete;
  ForkEntry& operator=(const ForkEntry&) = delete;
  ~ForkEntry();

  static void lock_all();
  static void unlock_all();

 private:
  struct AnyLock {
    void* lock;
    bool (*try_lock)(void*);
    void (*unlock)(void*);
  };

  explicit ForkEntry(AnyLock lock);
  /// The newest first. Immortal.
  static std::list<AnyLock>& locks();

  std::list<AnyLock>::iterator entry_;
};

/// A lock that the child of a fork finds free, with what it guards whole.
template <class Lock>
class ForkSafe : public Lock {
  ForkEntry entry_{static_cast<Lock*>(this)};
};

using ForkSafeMutex = ForkSafe<std::mutex>;

}  // namespace ovl::detail
