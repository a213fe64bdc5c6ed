#include "support/emulated_gpu.hpp"

#include "plugins/cuda/kernels/kernels.hpp"

namespace ovl::test {
namespace {

constexpr std::uint64_t kGarbage = 0x7DDDDDDDDDDDDDDD;

}  // namespace

void emulate(const cuda::AnyLaunch& any, std::uint32_t block) {
  const auto run_block = [block](const auto* launch) {
    std::vector<cuda::Chunk> shared((launch->shared_bytes + 15) / 16, {kGarbage, kGarbage});
    cuda::visit_kernel(*launch, [&]<class K>(numeric::Tag<K>) {
      K::run(*launch, {block, reinterpret_cast<char*>(shared.data())});
    });
  };
  std::visit(run_block, any);
}

void EmulatedGpu::launch(const cuda::AnyLaunch& any) {
  // Backward, since a GPU promises no order.
  for (std::uint32_t block = cuda::grid_of(any).blocks; block-- > 0;) {
    emulate(any, block);
  }
}

void* EmulatedGpu::scratch(std::size_t bytes) {
  scratch_ = std::vector(bytes / 8, kGarbage);
  return scratch_.data();
}

}  // namespace ovl::test
