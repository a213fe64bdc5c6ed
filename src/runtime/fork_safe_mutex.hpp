#pragma once

#include <list>
#include <mutex>

namespace ovl::detail {

/// A mutex that the child of a fork finds free, with what it guards whole: a fork first takes them
/// all.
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
