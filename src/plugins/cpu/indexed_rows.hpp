#pragma once

#include "plugins/cpu/kernels/kernels.hpp"

namespace ovl::cpu {

/// Runs a gather or a scatter whose indices have been checked. With more traffic than
/// `streaming_bytes`, it writes past the caches.
void copy_indexed_rows(const Kernels& kernels, const ovl_index_op& op, std::int64_t streaming_bytes,
                       const ovl_context& context);

}  // namespace ovl::cpu
