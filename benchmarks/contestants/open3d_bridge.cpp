// Open3D's ragged sum and TensorList, for operation_peers.py.

// clang-format off
#include <cstdint>
#include <open3d/core/TensorList.h>
#include <open3d/ml/impl/misc/ReduceSubarraysSum.h>
// clang-format on

#pragma GCC visibility push(default)
extern "C" {

void open3d_sum(const float* values, std::size_t count, const std::int64_t* splits,
                std::size_t segments, float* sums) {
  open3d::ml::impl::ReduceSubarraysSumCPU(values, count, splits, segments, sums);
}

void open3d_append(const float* values, std::int64_t width, std::size_t count) {
  const open3d::core::Tensor element(values, {width}, open3d::core::Float32);
  open3d::core::TensorList list({width}, open3d::core::Float32);
  for (; count > 0; --count) {
    list.PushBack(element);
  }
}
}
#pragma GCC visibility pop
