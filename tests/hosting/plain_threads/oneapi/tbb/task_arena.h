#pragma once

// Stands in for oneTBB, in whose own library ThreadSanitizer cannot see how threads are ordered.

#include <thread>

namespace tbb::this_task_arena {

template <class Task>
void enqueue(const Task& task) {
  std::thread(task).detach();
}

}  // namespace tbb::this_task_arena
