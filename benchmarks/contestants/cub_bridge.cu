// CUB's segmented sum, for operation_peers.py.

#include <cstdint>
#include <cub/device/device_segmented_reduce.cuh>

/// With null `scratch`, it only sets `scratch_bytes`. Returns a cudaError_t.
extern "C" __attribute__((visibility("default"))) int cub_sum(
    void* scratch, std::size_t* scratch_bytes, const float* values, const std::int64_t* splits,
    int segments, float* sums, cudaStream_t stream) {
  return cub::DeviceSegmentedReduce::Sum(scratch, *scratch_bytes, values, sums, segments, splits,
                                         splits + 1, stream);
}
