#include "conformance/operation_test.hpp"

#include <algorithm>
#include <cstring>

#include "support/oracle.hpp"

namespace ovl::test {
namespace {

void expect_same(const Tensor& actual, const Tensor& expected, bool same_nans) {
  const element::Type type = expected.get_element_type();
  ASSERT_EQ(actual.get_element_type(), type);
  ASSERT_EQ(actual.get_shape(), expected.get_shape());
  const std::vector<std::byte> got = bits_of(actual);
  const std::vector<std::byte> wanted = bits_of(expected);
  for (std::size_t at = 0; at < got.size(); at += type.size()) {
    if (std::memcmp(&got[at], &wanted[at], type.size()) != 0) {
      ASSERT_TRUE(!same_nans && oracle::agree(type, &got[at], &wanted[at]))
          << "at element " << at / type.size() << " of " << actual << "\nrather than " << expected;
    }
  }
}

}  // namespace

std::vector<std::byte> bits_of(const Tensor& tensor) {
  const Tensor dense = tensor.clone(Device());
  const auto* first = static_cast<const std::byte*>(dense.data());
  if (!dense.get_element_type().is_packed()) {
    return {first, first + dense.get_byte_size()};
  }
  std::vector<std::byte> bits(dense.get_size());
  for (std::size_t index = 0; index < bits.size(); ++index) {
    bits[index] = first[index / 2] >> (index % 2 * 4) & std::byte{15};
  }
  return bits;
}

Tensor from_bits(element::Type type, const Shape& shape, const std::vector<std::byte>& bits) {
  Tensor tensor(type, shape);
  auto* first = static_cast<std::byte*>(tensor.data());
  if (!type.is_packed()) {
    std::copy(bits.begin(), bits.end(), first);
    return tensor;
  }
  for (std::size_t index = 0; index < bits.size(); ++index) {
    first[index / 2] =
        index % 2 == 0 ? bits[index] & std::byte{15} : first[index / 2] | bits[index] << 4;
  }
  return tensor;
}

void OperationTest::for_seeds(std::uint64_t count, const std::function<void()>& draw) {
  const std::uint64_t first = options().seed * 1000000;
  for (std::uint64_t seed = first; seed <= first + count / options().fewer && !HasFailure();
       ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    random_ = Random(seed);
    on_ = stream({.max_threads = random_.below(4)});
    draw();
  }
  on_ = {};
}

Tensor OperationTest::any_bits(element::Type type, const Shape& shape) {
  return from_bits(type, shape, random_.elements(type, shape_size(shape)));
}

OperationTest::Placement OperationTest::place(const Tensor& values) {
  const Shape& shape = values.get_shape();
  const bool dense = random_.one_in(2) || shape.size() > 4;
  Axes order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (!dense && !shape.empty() && random_.one_in(2)) {
    const std::size_t one = random_.below(shape.size());
    std::swap(order[one], order[random_.below(shape.size())]);
  }
  // Each axis starts at some index of a longer one, and takes some step.
  Shape stored(shape.size());
  std::vector<std::array<std::int64_t, 2>> cuts;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::size_t start = dense ? 0 : random_.below(3);
    const std::size_t step = !dense && random_.one_in(5) ? 2 : 1;
    stored[static_cast<std::size_t>(order[axis])] = start + shape[axis] * step;
    cuts.push_back({static_cast<std::int64_t>(start), !dense && random_.one_in(6)
                                                          ? -static_cast<std::int64_t>(step)
                                                          : static_cast<std::int64_t>(step)});
  }
  const auto lead = static_cast<std::int64_t>(random_.one_in(2) ? random_.below(4) : 0);
  const auto view_of = [=](const Tensor& buffer) {
    Tensor view = buffer.slice(0, lead, -2).reshape(stored).permute(order);
    for (std::size_t axis = 0; axis < cuts.size(); ++axis) {
      const auto [start, step] = cuts[axis];
      view = view.slice(static_cast<int>(axis), start, kToEnd)
                 .slice(static_cast<int>(axis), step < 0 ? -1 : 0, kToEnd, step);
    }
    return view;
  };
  const Tensor buffer = any_bits(values.get_element_type(),
                                 {static_cast<std::size_t>(lead) + shape_size(stored) + 2});
  values.copy_to(view_of(buffer));
  const bool elsewhere = !device().is_host() && random_.one_in(4);
  return {
      buffer.to(elsewhere ? random_.pick<MemorySpace>({peer(), pinned(device()), {}}) : device(),
                on_),
      view_of};
}

Tensor OperationTest::placed(const Tensor& values) {
  const Placement placement = place(values);
  return placement.view_of(placement.buffer);
}

void OperationTest::expect_writes(const Tensor& before, const Tensor& expected,
                                  const std::function<void(const Tensor&)>& write, bool same_nans) {
  const Placement placement = place(before);
  const Tensor whole = placement.buffer.clone(Device());
  expected.copy_to(placement.view_of(whole));
  write(placement.view_of(placement.buffer));
  expect_same(placement.buffer, whole, same_nans);
}

void OperationTest::expect_gives(const Tensor& expected, const std::function<Tensor()>& make,
                                 const std::function<void(const Tensor&)>& write, bool same_nans) {
  if (random_.one_in(2)) {
    expect_same(make(), expected, same_nans);
  } else {
    expect_writes(any_bits(expected.get_element_type(), expected.get_shape()), expected, write,
                  same_nans);
  }
}

}  // namespace ovl::test
