#pragma once

#include "openvino_like/plugin.h"

namespace ovl::detail {

/// Runs any copy between host memory, on the calling thread, with no special instructions.
void run_portable(const ovl_copy_op& copy);

}  // namespace ovl::detail
