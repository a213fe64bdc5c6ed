#pragma once

#include <cstddef>
#include <vector>

#include "openvino_like/export.hpp"
#include "openvino_like/tensor.hpp"

namespace ovl {

/// A buffer that is needed from step `first_use` to step `last_use`, both included.
struct BufferRequest {
  std::size_t bytes = 0;
  std::size_t first_use = 0;
  std::size_t last_use = 0;
  std::size_t alignment = kDefaultAlignment;
};

struct MemoryPlan {
  /// For each request, in their order.
  std::vector<std::size_t> offsets;
  std::vector<std::size_t> sizes;
  std::size_t slab_bytes = 0;
  /// What the slab's start must be aligned to.
  std::size_t alignment = kDefaultAlignment;
  /// The most bytes that are live at one step. No plan can be smaller.
  std::size_t lower_bound = 0;
};

/// Places buffers in one slab, so that those that are live together never overlap. The same
/// requests always give the same plan.
OVL_API MemoryPlan plan_memory(const std::vector<BufferRequest>& requests);

/// The memory of a plan, from one allocation.
class OVL_API Slab {
 public:
  explicit Slab(MemoryPlan plan, const Allocator& allocator = {});

  /// A row-major view of request `index`, at any shape that fits it. It keeps the slab alive.
  Tensor tensor(std::size_t index, element::Type type, const Shape& shape) const;

 private:
  MemoryPlan plan_;
  Tensor bytes_;
};

}  // namespace ovl
