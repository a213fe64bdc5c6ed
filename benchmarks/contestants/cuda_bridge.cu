// The limit and CUB's segmented sum, each in a C++ loop, for gpu_report.py. They return a
// cudaError_t.

#include <cstdint>
#include <cub/device/device_segmented_reduce.cuh>

#define BRIDGE_API extern "C" __attribute__((visibility("default")))

namespace {

constexpr unsigned kThreads = 256;

__global__ void copy_words(uint4* to, const uint4* from, std::size_t count) {
  if (const std::size_t at = std::size_t{blockIdx.x} * kThreads + threadIdx.x; at < count) {
    to[at] = from[at];
  }
}

}  // namespace

BRIDGE_API int copy_by_driver(void* to, const void* from, std::size_t bytes, cudaStream_t stream,
                              int times) {
  for (int turn = 0; turn < times; ++turn) {
    cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
  }
  return cudaGetLastError();
}

BRIDGE_API int copy_by_kernel(uint4* to, const uint4* from, std::size_t bytes, cudaStream_t stream,
                              int times) {
  const std::size_t words = bytes / sizeof(uint4);
  for (int turn = 0; turn < times; ++turn) {
    copy_words<<<words / kThreads + 1, kThreads, 0, stream>>>(to, from, words);
  }
  return cudaGetLastError();
}

BRIDGE_API int cub_sum(float* sums, const float* values, const std::int64_t* splits, int segments,
                       void* scratch, std::size_t scratch_bytes, cudaStream_t stream, int times) {
  cudaError_t result = cudaSuccess;
  for (int turn = 0; turn < times && result == cudaSuccess; ++turn) {
    result = cub::DeviceSegmentedReduce::Sum(scratch, scratch_bytes, values, sums, segments, splits,
                                             splits + 1, stream);
  }
  return result;
}
