#pragma once

// What a fake device does with descriptors.

#include <span>

#include "support/fake_world.hpp"

namespace ovl::test::fake {

bool accepts(const Board& board, const ovl_op& op);

/// A task that runs copies of the descriptors, on the memory that is live by then.
std::function<void()> task_for(const Board& board, std::span<const ovl_op* const> ops,
                               bool unordered);

}  // namespace ovl::test::fake
