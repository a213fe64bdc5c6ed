#include "plugins/cuda/kernels/entries.hpp"
#include "plugins/cuda/kernels/kernels.hpp"

namespace ovl::cuda {
namespace {

template <class K, class Arguments>
__global__ void __launch_bounds__(kBlockThreads)
    run_kernel(const __grid_constant__ Arguments launch) {
  static_assert(sizeof launch <= 4096);
  extern __shared__ Chunk shared[];
  K::run(launch, {blockIdx.x, reinterpret_cast<char*>(shared)});
}

}  // namespace

const void* kernel_of(const AnyLaunch& any) {
  const void* kernel = nullptr;
  std::visit(
      [&](const auto* launch) {
        using Arguments = std::decay_t<decltype(*launch)>;
        visit_kernel(*launch, [&](auto tag) {
          kernel =
              reinterpret_cast<const void*>(&run_kernel<typename decltype(tag)::type, Arguments>);
        });
      },
      any);
  return kernel;
}

}  // namespace ovl::cuda
