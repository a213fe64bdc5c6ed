#pragma once

#include "core/descriptors.hpp"

namespace ovl::detail {

// These run work on host memory, on the calling thread, with no special instructions.

void run_portable(const ovl_copy_op& copy);
void run_portable(const ovl_index_op& op);
void run_portable(const ovl_reduce_op& op);
void run_portable(const ovl_compare_op& op);

inline void run_portable(const ovl_op& op) {
  numeric::visit_descriptor(op, [](const auto& whole) { run_portable(whole); });
}

}  // namespace ovl::detail
