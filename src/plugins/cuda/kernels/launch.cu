#include "plugins/cuda/gpu.hpp"
#include "plugins/cuda/kernels/kernels.hpp"

namespace ovl::cuda {
namespace {

template <class K>
__global__ void __launch_bounds__(kBlockThreads) run_kernel(const __grid_constant__ Launch launch) {
  __shared__ typename K::Shared shared;
#pragma unroll
  for (int phase = 0; phase < K::kPhases; ++phase) {
    if (phase > 0) {
      __syncthreads();
    }
    K::run(launch, phase, blockIdx.x, threadIdx.x, shared);
  }
}

}  // namespace

cudaError_t launch_kernel(const Launch& launch, cudaStream_t stream) {
  const void* kernel = nullptr;
  visit_kernel(launch, [&](auto tag) {
    kernel = reinterpret_cast<const void*>(&run_kernel<typename decltype(tag)::type>);
  });
  void* arguments[] = {const_cast<Launch*>(&launch)};
  return cudaLaunchKernel(kernel, launch.blocks, kBlockThreads, arguments, 0, stream);
}

}  // namespace ovl::cuda
