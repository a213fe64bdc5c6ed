#include "runtime/fork_safe_mutex.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

namespace ovl::detail {
namespace {

constinit std::mutex list_lock;
/// The newest first. Immortal, and guarded by list_lock.
constinit std::list<ForkSafeMutex*>* all = nullptr;

std::list<ForkSafeMutex*>& mutexes() {
  return *(all = all != nullptr ? all : new std::list<ForkSafeMutex*>);
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::scoped_lock guard(list_lock);
  entry_ = mutexes().insert(mutexes().begin(), this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::scoped_lock guard(list_lock);
  mutexes().erase(entry_);
}

// Users stack allocators in any order, so a holder may be waiting for one that is already taken
// here. If one does not come free soon, all are let go and it starts again.
void ForkSafeMutex::lock_all() {
  const auto take = [](ForkSafeMutex* mutex) {
    for (int tries = 0; tries < 100; ++tries) {
      if (mutex->try_lock()) {
        return true;
      }
      std::this_thread::yield();
    }
    return false;
  };
  for (;; std::this_thread::sleep_for(std::chrono::microseconds(50))) {
    list_lock.lock();
    const auto busy = std::find_if_not(mutexes().begin(), mutexes().end(), take);
    if (busy == mutexes().end()) {
      return;
    }
    std::for_each(mutexes().begin(), busy, [](ForkSafeMutex* mutex) { mutex->unlock(); });
    list_lock.unlock();
  }
}

void ForkSafeMutex::unlock_all() {
  for (ForkSafeMutex* mutex : mutexes()) {
    mutex->unlock();
  }
  list_lock.unlock();
}

}  // namespace ovl::detail
