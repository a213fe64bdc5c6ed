#include "runtime/process.hpp"

#include <pthread.h>

#include <cstdlib>

namespace ovl::detail {
namespace {

constinit std::mutex registry_lock;
constinit std::mutex log_lock;

void before_fork() {
  registry_lock.lock();
  log_lock.lock();
}

void after_fork() {
  log_lock.unlock();
  registry_lock.unlock();
}

void stop_using_threads() { threads_are_gone.store(true, std::memory_order_relaxed); }

[[gnu::constructor]] void watch_for_fork() {
  pthread_atfork(before_fork, after_fork, [] {
    stop_using_threads();
    after_fork();
  });
}

}  // namespace

constinit std::atomic<bool> threads_are_gone{false};

std::mutex& registry_mutex() { return registry_lock; }

std::mutex& log_mutex() { return log_lock; }

void watch_for_exit() { std::atexit(stop_using_threads); }

}  // namespace ovl::detail
