#include "runtime/fork_safe_mutex.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

namespace ovl::detail {
namespace {

constinit std::mutex list_lock;

}  // namespace

std::list<ForkEntry::AnyLock>& ForkEntry::locks() {
  // Guarded by list_lock.
  static constinit std::list<AnyLock>* all = nullptr;
  return *(all = all != nullptr ? all : new std::list<AnyLock>);
}

ForkEntry::ForkEntry(AnyLock lock) {
  const std::scoped_lock guard(list_lock);
  entry_ = locks().insert(locks().begin(), lock);
}

ForkEntry::~ForkEntry() {
  const std::scoped_lock guard(list_lock);
  locks().erase(entry_);
}

// Users stack allocators in any order, so a holder may be waiting for one that is already taken
// here. If one does not come free soon, all are let go and it starts again.
void ForkEntry::lock_all() {
  const auto take = [](const AnyLock& any) {
    for (int tries = 0; tries < 100; ++tries) {
      if (any.try_lock(any.lock)) {
        return true;
      }
      std::this_thread::yield();
    }
    return false;
  };
  for (;; std::this_thread::sleep_for(std::chrono::microseconds(50))) {
    list_lock.lock();
    const auto busy = std::find_if_not(locks().begin(), locks().end(), take);
    if (busy == locks().end()) {
      return;
    }
    std::for_each(locks().begin(), busy, [](const AnyLock& any) { any.unlock(any.lock); });
    list_lock.unlock();
  }
}

void ForkEntry::unlock_all() {
  for (const AnyLock& any : locks()) {
    any.unlock(any.lock);
  }
  list_lock.unlock();
}

}  // namespace ovl::detail
