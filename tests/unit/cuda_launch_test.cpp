// The CUDA plugin's launches, on the CPU. The conformance suite covers their results on FAKE:0.

#include <gmock/gmock.h>
#include <sys/mman.h>

#include <random>

#include "core/copy_plan.hpp"
#include "support/emulated_gpu.hpp"

namespace ovl::cuda {
namespace {

struct Side {
  void* base;
  element::Type type;
  Strides strides;
};

/// Runs only the first and the last block of each launch, if `runs`.
struct Recorder final : Launcher {
  void launch(const AnyLaunch& any) override {
    const auto* move = std::get_if<const MoveLaunch*>(&any);
    kernels.push_back(move != nullptr ? "move " + std::to_string((*move)->move.width)
                      : std::holds_alternative<const RunLaunch*>(any)  ? "runs"
                      : std::holds_alternative<const TileLaunch*>(any) ? "tiles"
                                                                       : "convert");
    if (runs) {
      test::emulate(any, 0);
      test::emulate(any, grid_of(any).blocks - 1);
    }
  }
  void* scratch(std::size_t bytes) override {
    scratch_bytes += bytes;
    return nullptr;
  }

  bool runs = false;
  std::size_t scratch_bytes = 0;
  std::vector<std::string> kernels;
};

std::vector<std::string> launches_of(const Shape& shape, const Side& to, const Side& from,
                                     bool runs = false) {
  const std::array<detail::CopyOperand, 2> operands{
      {{to.base, 0, to.type, &shape, &to.strides, OVL_MEMORY_DEVICE},
       {from.base, 0, from.type, &shape, &from.strides, OVL_MEMORY_DEVICE}}};
  const detail::CopyPlan plan(operands, OVL_TRANSFORM_NONE);
  const ovl_op* const op = &plan.descriptor().op;
  Recorder recorder;
  recorder.runs = runs;
  launch_all({&op, 1}, false, recorder);
  return recorder.kernels;
}

TEST(CudaLaunch, DivisorIsExactBelowTwoToThe31) {
  std::mt19937 random(1);
  const auto draw = [&] { return static_cast<std::uint32_t>(random() >> (1 + random() % 31)); };
  for (int turn = 0; turn < 20000; ++turn) {
    const std::uint32_t divisor = turn < 31 ? 1U << turn : std::max(1U, draw());
    const std::uint32_t last_multiple = 0x7FFFFFFF / divisor * divisor;
    for (const std::uint32_t number : {0U, draw(), last_multiple - 1, last_multiple, 0x7FFFFFFFU}) {
      std::uint32_t quotient = number;
      ASSERT_EQ(Divisor::by(divisor).split(quotient), number % divisor);
      ASSERT_EQ(quotient, number / divisor);
    }
  }
}

TEST(CudaLaunch, PicksTheKernelAndTheWidestWord) {
  alignas(16) std::array<char, 32> memory{};
  const Side dense{memory.data() + 16, element::f16, {512, 1}};
  const auto only = [&](const Side& from) { return launches_of({512, 512}, dense, from).at(0); };
  EXPECT_EQ(only({memory.data(), element::f16, {520, 1}}), "move 16");
  EXPECT_EQ(only({memory.data(), element::f16, {516, 1}}), "move 8");
  EXPECT_EQ(only({memory.data() + 1, element::f16, {520, 1}}), "runs");
  EXPECT_EQ(only({memory.data(), element::f16, {1, 512}}), "tiles");
  EXPECT_EQ(only({memory.data(), element::f32, {1, 512}}), "tiles");
  EXPECT_EQ(only({memory.data(), element::f32, {520, 1}}), "convert");
}

TEST(CudaLaunch, ScatterNeedsMemoryForItsIndicesAndNotForItsTable) {
  std::array<std::int32_t, 40> indices{};
  const std::int64_t one = 1;
  const ovl_operand operand{indices.data(), 0, &one, OVL_I32, OVL_MEMORY_DEVICE, 0};
  const ovl_copy_op row{
      {sizeof row, OVL_OP_COPY}, OVL_TRANSFORM_NONE, 1, 0, &one, operand, operand, {}, {}};
  const ovl_index_op op{{sizeof op, OVL_OP_SCATTER}, row,     1,       1, indices.size(),
                        std::int64_t{1} << 34,       operand, nullptr, 0};
  const ovl_op* const address = &op.op;
  Recorder recorder;
  launch_all({&address, 1}, false, recorder);
  EXPECT_EQ(recorder.scratch_bytes, 1024U);
}

TEST(CudaLaunch, EveryKernelReachesTheEndOfMoreThanTwoToThe32Elements) {
  constexpr std::int64_t kSide = 70001;
  constexpr auto kBytes = static_cast<std::size_t>(kSide * kSide * 2);
  // Only the pages that the last blocks touch become real.
  void* pages = mmap(nullptr, 2 * kBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) {
    GTEST_SKIP() << "This machine does not overcommit memory.";
  }
  auto* source = static_cast<std::uint8_t*>(pages);
  std::uint8_t* destination = source + kBytes;
  for (const element::Type type : {element::u8, element::i8}) {
    for (const Strides& strides : {Strides{kSide + 1, 1}, Strides{1, kSide}}) {
      destination[kSide * kSide - 1] = 0;
      source[(kSide - 1) * (strides[0] + strides[1])] = 42;
      const auto launches = launches_of({kSide, kSide}, {destination, type, {kSide, 1}},
                                        {source, element::u8, strides}, true);
      EXPECT_GE(launches.size(), 3U);
      EXPECT_EQ(destination[kSide * kSide - 1], 42) << type << strides;
    }
  }
  munmap(pages, 2 * kBytes);
}

}  // namespace
}  // namespace ovl::cuda
