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

std::vector<Launch> launches_of(const Shape& shape, const Side& to, const Side& from) {
  const std::array<detail::CopyOperand, 2> operands{
      {{to.base, 0, to.type, &shape, &to.strides, OVL_MEMORY_DEVICE},
       {from.base, 0, from.type, &shape, &from.strides, OVL_MEMORY_DEVICE}}};
  const detail::CopyPlan plan(operands, OVL_TRANSFORM_NONE);
  std::vector<Launch> launches;
  for_each_launch(plan.descriptor(), [&](const Launch& launch) { launches.push_back(launch); });
  return launches;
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
  const Side dense{memory.data(), element::f16, {64, 1}};
  const auto only = [&](const Side& from) { return launches_of({64, 64}, dense, from).at(0); };
  EXPECT_EQ(only({memory.data(), element::f16, {72, 1}}).width, 16);
  EXPECT_EQ(only({memory.data(), element::f16, {66, 1}}).width, 4);
  EXPECT_EQ(only({memory.data() + 1, element::f16, {72, 1}}).width, 1);
  EXPECT_EQ(only({memory.data(), element::f16, {1, 64}}).kernel, Kernel::transposing_move);
  EXPECT_EQ(only({memory.data(), element::f32, {1, 64}}).kernel, Kernel::transposing_convert);
  EXPECT_THAT(only({memory.data(), element::f32, {65, 1}}).vectors,
              testing::ElementsAre(true, false));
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
                                        {source, element::u8, strides});
      EXPECT_GE(launches.size(), 3U);
      test::emulate(launches.back(), launches.back().blocks - 1);
      EXPECT_EQ(destination[kSide * kSide - 1], 42) << type << strides;
    }
  }
  munmap(pages, 2 * kBytes);
}

}  // namespace
}  // namespace ovl::cuda
