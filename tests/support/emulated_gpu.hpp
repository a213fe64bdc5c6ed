#pragma once

#include <vector>

#include "plugins/cuda/plan/plan.hpp"

namespace ovl::test {

/// Runs one block of a launch of the CUDA plugin's kernels on the CPU, one thread at a time.
void emulate(const cuda::AnyLaunch& any, std::uint32_t block);

class EmulatedGpu final : public cuda::Launcher {
 public:
  void launch(const cuda::AnyLaunch& any) override;
  void* scratch(std::size_t bytes) override;

 private:
  std::vector<std::uint64_t> scratch_;
};

}  // namespace ovl::test
