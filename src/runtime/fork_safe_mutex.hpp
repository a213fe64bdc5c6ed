#pragma once

#include <list>
#include <mutex>

namespace ovl::detail {

/// A mutex that the child of a fork finds free, with what it guards whole. A fork takes them all,
/// the newest first, so a thread that holds one may take only older ones. Stacked allocators are
/// made in that order by nature.
class ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex();
  ~ForkSafeMutex();

  static void lock_all();
  static void unlock_all();

 private:
  std::list<ForkSafeMutex*>::iterator entry_;
};

}  // namespace ovl::detail
