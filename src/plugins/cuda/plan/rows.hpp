#pragma once

// The launches of the descriptors other than copies.

#include "plugins/cuda/plan/plan.hpp"

namespace ovl::cuda {

void plan(const ovl_index_op& op, Launcher& launcher);
void plan(const ovl_reduce_op& op, Launcher& launcher);
void plan(const ovl_compare_op& op, Launcher& launcher);

}  // namespace ovl::cuda
