#include <gtest/gtest.h>
#include <malloc.h>

#include "support/random_layout.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

std::size_t heap_bytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

TEST(Soak, AMillionMixedOperationsKeepMemoryFlat) {
  Random random(1);
  const auto pool = std::make_shared<PoolAllocator>();
  const std::vector<element::Type> types{element::u8, element::f16, element::f32, element::i64};
  const auto fresh = [&] {
    Shape shape = random.shape(random.one_in(200) ? 300000 : 2000);
    shape.push_back(2);
    return ones(random.pick(types), shape, random.one_in(2) ? Allocator(pool) : Allocator());
  };
  const std::vector<std::function<Tensor(const Tensor&)>> operations{
      [&](const Tensor&) { return fresh(); },
      [](const Tensor& x) { return x.transpose(); },
      [](const Tensor& x) { return x.slice(0, -1, kToEnd, -1); },
      [&](const Tensor& x) { return x.astype(random.pick(types), pool); },
      [](const Tensor& x) { return from_dlpack(to_dlpack(x)); },
      [](const Tensor& x) {
        return concat({x, x}).slice(0, 0, kToEnd, 2);
      },
      [](const Tensor& x) { return gather(x.unsqueeze(0), from_values<int>({}, {0})); },
      [](const Tensor& x) {
        return TensorList{x, x}[1];
      },
      [](const Tensor& x) { return normalize(x, zeros(element::f32, {}), ones(element::f32, {})); },
      [](const Tensor& x) {
        EXPECT_THROW(x.reshape({x.get_size() + 1}), Exception);
        return x;
      }};
  const auto heap_after = [&](int count) {
    std::vector<Tensor> tensors(64);
    std::generate(tensors.begin(), tensors.end(), fresh);
    for (int turn = 0; turn < count; ++turn) {
      Tensor& tensor = tensors[random.below(tensors.size())];
      tensor = operations[random.below(operations.size())](tensor);
    }
    for (const Tensor& tensor : tensors) {
      EXPECT_TRUE(allclose(tensor, ones(element::u8, {})));
    }
    tensors.clear();
    return heap_bytes() - pool->stats().reserved_bytes;
  };
  const std::size_t settled = heap_after(100000);
  // Under a byte for each operation, which leaves room for the kept plans to differ.
  EXPECT_LT(heap_after(1000000), settled + 900000);
  EXPECT_EQ(pool->stats().live_bytes, 0U);
  EXPECT_LT(pool->stats().peak_reserved_bytes, 3 * pool->stats().peak_live_bytes);
}

}  // namespace
}  // namespace ovl::test
