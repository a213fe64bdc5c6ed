#include "runtime/process.hpp"

#include <pthread.h>

#include <cstdlib>

#include "core/error.hpp"
#include "runtime/fork_safe_mutex.hpp"

namespace ovl::detail {
namespace {

constinit std::mutex registry_lock;
constinit std::mutex log_lock;

void before_fork() {
  ForkEntry::lock_all();
  registry_lock.lock();
  log_lock.lock();
}

void after_fork() {
  log_lock.unlock();
  registry_lock.unlock();
  ForkEntry::unlock_all();
}

void mark_forked_or_exiting() { forked_or_exiting.store(true, std::memory_order_relaxed); }

[[gnu::constructor]] void watch_for_fork() {
  pthread_atfork(before_fork, after_fork, [] {
    mark_forked_or_exiting();
    after_fork();
  });
}

}  // namespace

constinit std::atomic<bool> forked_or_exiting{false};

std::mutex& registry_mutex() { return registry_lock; }

std::mutex& log_mutex() { return log_lock; }

void require_live_process(const char* call, const std::string& device) {
  if (forked_or_exiting.load(std::memory_order_relaxed)) {
    fail(ErrorCode::plugin, call, device,
         " cannot be used in the child of a fork, or after exit has begun. Start a new program "
         "instead.");
  }
}

void watch_for_exit() { std::atexit(mark_forked_or_exiting); }

}  // namespace ovl::detail
