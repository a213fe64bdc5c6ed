#pragma once

#include "plugins/cuda/plan/plan.hpp"
#include "plugins/cuda/plan/region.hpp"

namespace ovl::cuda {

void plan(const ovl_copy_op& copy, Launcher& launcher);

/// Collects independent copies into few launches.
class MoveBatch {
 public:
  explicit MoveBatch(Launcher& launcher) : launcher_(launcher) {}

  /// False if the copy is better off alone.
  bool try_add(const ovl_copy_op& copy);
  void flush();

 private:
  Launcher& launcher_;
  LongBatchLaunch batch_{};
};

}  // namespace ovl::cuda
