#pragma once

#include "support/tensors.hpp"

namespace ovl::test {

/// An input for MODEL, a ResNet with 1,000 classes.
inline Tensor model_input(const Allocator& allocator = {}) {
  const Tensor middle = full(element::f32, {}, 128);
  return normalize(counting({1, 3, 224, 224}, element::u8), middle, middle, element::f32,
                   allocator);
}

inline std::size_t live_bytes(const std::shared_ptr<TrackingAllocator>& tracker) {
  return tracker->stats().live_bytes;
}

}  // namespace ovl::test
