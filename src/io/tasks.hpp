#pragma once

#include <cstddef>
#include <functional>

#include "openvino_like/stream.hpp"

namespace ovl::io {

/// Runs `task` for each index below `count`, on the engine's threads if the stream has them. After
/// an error no more are started, and that of the lowest index is thrown.
void run_tasks(const Stream& stream, std::size_t count,
               const std::function<void(std::size_t)>& task);

}  // namespace ovl::io
