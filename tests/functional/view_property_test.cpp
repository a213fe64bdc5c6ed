// Chains of random views, against a model that holds each element's value in a plain list.

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "support/oracle.hpp"
#include "support/random_layout.hpp"
#include "support/tensors.hpp"
#include "support/view_model.hpp"

namespace ovl::test {
namespace {

TEST(ViewProperty, ChainsOfViewsShowTheRightElements) {
  for (std::uint64_t seed = 0; seed < 3000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Random random(seed);
    Index shape(1 + random.below(4));
    std::generate(shape.begin(), shape.end(), [&] { return 1 + random.below(6); });
    Tensor tensor = counting(shape);
    Model model{shape, ints(tensor)};
    for (int turn = 0; turn < 5; ++turn) {
      view_randomly(random, tensor, model);
      ASSERT_EQ(tensor.get_shape(), Shape(model.shape));
      ASSERT_EQ(ints(tensor), model.values);
      const bool consecutive =
          std::adjacent_find(model.values.begin(), model.values.end(),
                             [](int a, int b) { return b != a + 1; }) == model.values.end();
      ASSERT_EQ(tensor.is_contiguous(), consecutive);
    }
  }
}

TEST(ViewProperty, DestinationIsRefusedExactlyWhenItOverlapsItself) {
  std::vector<int> buffer(400);
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    Random random(seed);
    Shape shape;
    Strides strides;
    for (std::size_t rank = 1 + random.below(4); rank > 0; --rank) {
      shape.push_back(1 + random.below(4));
      strides.push_back(static_cast<std::int64_t>(random.below(25)) - 12);
    }
    const Tensor tensor =
        Tensor::wrap(element::i32, shape, buffer.data(), buffer.size() * sizeof(int),
                     {.strides = strides, .offset = 200});
    const auto positions = oracle::offsets(tensor, shape);
    if (std::set(positions.begin(), positions.end()).size() == positions.size()) {
      counting(shape).copy_to(tensor);
      ASSERT_EQ(ints(tensor), ints(counting(shape))) << shape << strides;
    } else {
      ASSERT_THROW(tensor.fill(1), Exception) << shape << strides;
    }
  }
}

}  // namespace
}  // namespace ovl::test
