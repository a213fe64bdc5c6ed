#include "support/emulated_gpu.hpp"

#include <cstring>

#include "plugins/cuda/kernels/row_kernels.hpp"

namespace ovl::test {

void emulate(const cuda::AnyLaunch& any, std::uint32_t block) {
  const auto run_block = [block](const auto& launch) {
    cuda::visit_kernel(launch, [&]<class K>(numeric::Tag<K>) {
      typename K::Shared shared;
      std::memset(static_cast<void*>(&shared), 0xA5, sizeof shared);
      for (int phase = 0; phase < K::kPhases; ++phase) {
        for (std::uint32_t thread = cuda::kBlockThreads; thread-- > 0;) {
          K::run(launch, phase, block, thread, shared);
        }
      }
    });
  };
  std::visit(run_block, any);
}

void emulate(const cuda::AnyLaunch& any) {
  // Backward, since a GPU promises no order.
  for (std::uint32_t block = std::visit([](const auto& launch) { return launch.blocks; }, any);
       block-- > 0;) {
    emulate(any, block);
  }
}

}  // namespace ovl::test
