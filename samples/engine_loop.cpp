// An engine whose shapes change with each request, served first from a pool and then from a plan.
//
// Usage: engine_loop [TRACE.json]
// Open the trace in Perfetto to see the pool's tensors over time.

#include <fstream>
#include <iostream>
#include <memory>
#include <openvino_like/openvino_like.hpp>
#include <random>

namespace {

constexpr std::size_t kLongest = 512;
constexpr std::size_t kWidth = 768;
constexpr int kRequests = 200;

/// Stands in for a model. `make(step, type, shape)` supplies the result of each step.
template <class Make>
void infer(std::size_t tokens, const Make& make) {
  ovl::Tensor current = make(0, ovl::element::f32, {tokens, kWidth});
  current.fill(1);
  for (std::size_t step = 1; step < 4; ++step) {
    const ovl::Tensor input = current.transpose();
    current = make(step, step % 2 == 0 ? ovl::element::f32 : ovl::element::f16, input.get_shape());
    input.copy_to(current);
  }
}

template <class Make>
void serve(const Make& make) {
  std::mt19937 random(1);
  for (int request = 0; request < kRequests; ++request) {
    infer(1 + random() % kLongest, make);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  // Lifetimes unknown: a pool, with a limit, and a tracker on top to see where memory goes.
  const auto pool = std::make_shared<ovl::PoolAllocator>(ovl::Allocator(), 64 << 20);
  const auto tracker = std::make_shared<ovl::TrackingAllocator>(pool);
  serve([&](std::size_t, ovl::element::Type type, const ovl::Shape& shape) {
    return ovl::Tensor(type, shape, tracker);
  });
  const ovl::AllocatorStats stats = pool->stats();
  std::cout << "Pool: " << stats.hits << " of " << stats.allocations << " tensors reused memory. "
            << stats.peak_live_bytes << " bytes were live at the peak, and " << stats.reserved_bytes
            << " are reserved.\n";
  if (argc > 1) {
    std::ofstream file(argv[1]);
    tracker->write_trace(file);
    if (!file.flush()) {
      throw std::runtime_error(std::string("Cannot write ") + argv[1]);
    }
  }

  // Lifetimes known: plan once for the longest request. Each result lives until the next step.
  std::vector<ovl::BufferRequest> requests;
  for (std::size_t step = 0; step < 4; ++step) {
    requests.push_back({.bytes = kLongest * kWidth * (step % 2 == 0 ? 4 : 2),
                        .first_use = step,
                        .last_use = step + 1});
  }
  const ovl::MemoryPlan plan = ovl::plan_memory(requests);
  const auto heap = std::make_shared<ovl::TrackingAllocator>();
  const ovl::Slab slab(plan, heap);
  serve([&](std::size_t step, ovl::element::Type type, const ovl::Shape& shape) {
    return slab.tensor(step, type, shape);
  });
  std::cout << "Plan: " << heap->stats().allocations << " allocation of " << plan.slab_bytes
            << " bytes served " << kRequests << " requests. The lower bound is " << plan.lower_bound
            << ".\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
