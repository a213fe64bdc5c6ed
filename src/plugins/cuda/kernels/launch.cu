#include "plugins/cuda/gpu.hpp"
#include "plugins/cuda/kernels/row_kernels.hpp"

namespace ovl::cuda {
namespace {

template <class K, class Arguments>
__global__ void __launch_bounds__(kBlockThreads)
    run_kernel(const __grid_constant__ Arguments launch) {
  __shared__ typename K::Shared shared;
#pragma unroll
  for (int phase = 0; phase < K::kPhases; ++phase) {
    if (phase > 0) {
      __syncthreads();
    }
    K::run(launch, phase, blockIdx.x, threadIdx.x, shared);
  }
}

template <class Arguments>
cudaError_t start(const Arguments& launch, cudaStream_t stream) {
  const void* kernel = nullptr;
  visit_kernel(launch, [&](auto tag) {
    kernel = reinterpret_cast<const void*>(&run_kernel<typename decltype(tag)::type, Arguments>);
  });
  void* arguments[] = {const_cast<Arguments*>(&launch)};
  return cudaLaunchKernel(kernel, launch.blocks, kBlockThreads, arguments, 0, stream);
}

}  // namespace

cudaError_t launch_kernel(const AnyLaunch& any, cudaStream_t stream) {
  return std::visit([&](const auto& launch) { return start(launch, stream); }, any);
}

}  // namespace ovl::cuda
