#include "support/emulated_gpu.hpp"

#include <cstring>

#include "plugins/cuda/kernels/kernels.hpp"

namespace ovl::test {

void emulate(const cuda::Launch& launch, std::uint32_t block) {
  cuda::visit_kernel(launch, [&]<class K>(numeric::Tag<K>) {
    typename K::Shared shared;
    std::memset(static_cast<void*>(&shared), 0xA5, sizeof shared);
    for (int phase = 0; phase < K::kPhases; ++phase) {
      for (std::uint32_t thread = cuda::kBlockThreads; thread-- > 0;) {
        K::run(launch, phase, block, thread, shared);
      }
    }
  });
}

void emulate(const cuda::Launch& launch) {
  // Backward, since a GPU promises no order.
  for (std::uint32_t block = launch.blocks; block-- > 0;) {
    emulate(launch, block);
  }
}

}  // namespace ovl::test
