#include "runtime/fork_safe_mutex.hpp"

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

void ForkSafeMutex::lock_all() {
  list_lock.lock();
  for (ForkSafeMutex* mutex : mutexes()) {
    mutex->lock();
  }
}

void ForkSafeMutex::unlock_all() {
  for (ForkSafeMutex* mutex : mutexes()) {
    mutex->unlock();
  }
  list_lock.unlock();
}

}  // namespace ovl::detail
