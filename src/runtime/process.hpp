#pragma once

// What the runtime must know about the process that it is a guest in: forks and exit.

#include <atomic>
#include <mutex>
#include <string>

namespace ovl::detail {

/// A fork takes both of these, in this order and after every ForkSafeMutex, so that its child finds
/// them free.
std::mutex& registry_mutex();
std::mutex& log_mutex();

/// Set in the child of a fork and once exit begins, when worker threads and device drivers may no
/// longer exist.
extern std::atomic<bool> forked_or_exiting;

/// Throws that `device` cannot be used, if forked_or_exiting.
void require_live_process(const char* call, const std::string& device);

/// Call after loading a plugin. Exit handlers run in reverse, so this one then runs before the
/// plugin's libraries tear themselves down.
void watch_for_exit();

}  // namespace ovl::detail
