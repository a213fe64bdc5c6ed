#pragma once

// What the runtime must know about the process that it is a guest in: forks and exit.

#include <atomic>
#include <mutex>

namespace ovl::detail {

/// A fork takes both of these, in this order, so that its child finds them free.
std::mutex& registry_mutex();
std::mutex& log_mutex();

/// Set in the child of a fork and once exit begins, when worker threads may no longer exist.
extern std::atomic<bool> threads_are_gone;

/// Call after loading a plugin. Exit handlers run in reverse, so this one then runs before the
/// plugin's libraries tear themselves down.
void watch_for_exit();

}  // namespace ovl::detail
