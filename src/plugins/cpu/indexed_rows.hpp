#pragma once

#include "plugins/cpu/kernels/kernels.hpp"

namespace ovl::cpu {

/// About the bytes that it reads and writes.
std::int64_t traffic_of(const ovl_index_op& op);

/// Runs a gather or a scatter whose indices have been checked.
void copy_indexed_rows(const Kernels& kernels, const ovl_index_op& op, std::int64_t traffic,
                       bool streaming, const ovl_context& context);

}  // namespace ovl::cpu
