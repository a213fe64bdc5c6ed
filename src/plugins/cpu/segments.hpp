#pragma once

#include "plugins/cpu/kernels/kernels.hpp"

namespace ovl::cpu {

/// Runs a reduction whose splits have been checked. No segment has more rows than `longest`.
void reduce_segments(const SegmentKernels& kernels, const ovl_reduce_op& op, std::int64_t longest,
                     const ovl_context& context);

}  // namespace ovl::cpu
