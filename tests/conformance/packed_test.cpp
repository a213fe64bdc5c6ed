#include <cmath>

#include "conformance/operation_test.hpp"
#include "support/oracle.hpp"

namespace ovl::test {
namespace {

using testing::ElementsAre;
using Bytes = std::vector<std::byte>;

class Packed : public OperationTest {
 protected:
  /// A layout on a buffer of any bits, which is on the device.
  struct Side {
    Layout layout;
    Tensor buffer;
    Tensor view;
  };

  Side make(element::Type type, const Shape& shape, bool dense) {
    const std::size_t offset = random_.below(4);
    const Layout layout =
        dense ? Layout{shape, row_major_strides(shape), offset, offset + shape_size(shape)}
              : random_.layout(shape);
    const Tensor buffer = any_bits(type, {layout.buffer_elements + 2}).to(device(), on_);
    return {layout, buffer,
            Tensor::wrap(type, shape, device().is_host() ? buffer.data() : buffer.device_data(on_),
                         buffer.get_byte_size(),
                         {.strides = layout.strides, .offset = layout.offset, .space = device()})};
  }

  /// Works on a byte for each nibble, so it shares no addressing with the library.
  void check_copy(element::Type from, element::Type to, std::size_t most_elements) {
    const Shape shape = random_.shape(most_elements);
    const Side source =
        make(from, random_.one_in(8) ? random_.broadcastable(shape) : shape, random_.one_in(3));
    const Side destination = make(to, shape, random_.one_in(2));
    const Bytes input = bits_of(source.buffer);
    Bytes expected = bits_of(destination.buffer);
    const auto read = oracle::offsets(source.view, shape);
    const auto written = oracle::offsets(destination.view, shape);
    for (std::size_t index = 0; index < read.size(); ++index) {
      oracle::convert(from, input.data() + source.layout.offset * from.size() + read[index], to,
                      expected.data() + destination.layout.offset * to.size() + written[index]);
    }
    expected = bits_of(from_bits(to, destination.buffer.get_shape(), expected));
    source.view.copy_to(destination.view, on_);
    on_.synchronize();
    const Bytes actual = bits_of(destination.buffer);
    for (std::size_t at = 0; actual != expected && at < actual.size(); at += to.size()) {
      ASSERT_TRUE(oracle::agree(to, &actual[at], &expected[at]))
          << from << " to " << to << shape << " at " << at;
    }
  }

  static std::vector<int> bytes_of(const Tensor& tensor) {
    return ints(tensor.reinterpret(element::u8));
  }
};

TEST_P(Packed, CopiesFromAndToAnyNibble) {
  for_seeds(500, [&] {
    const element::Type type = random_.pick(oracle::kPackedTypes);
    check_copy(type, type, random_.one_in(40) ? 600000 : 5000);
  });
}

TEST_P(Packed, ConvertsFromAndToEveryType) {
  for_seeds(500, [&] {
    const element::Type packed = random_.pick(oracle::kPackedTypes);
    const element::Type other =
        random_.pick(random_.one_in(5) ? oracle::kPackedTypes : oracle::kRealTypes);
    const std::size_t most = random_.one_in(60) ? 200000 : 3000;
    random_.one_in(2) ? check_copy(packed, other, most) : check_copy(other, packed, most);
  });
}

TEST_P(Packed, CrossesLinksFromAndToAnyNibble) {
  for_seeds(200, [&] {
    const Tensor values = any_bits(random_.pick(oracle::kPackedTypes), random_.shape(2000));
    const element::Type to = random_.one_in(2) ? values.get_element_type() : element::f16;
    expect_writes(any_bits(to, values.get_shape()), values.astype(to),
                  [&](const Tensor& destination) { placed(values).copy_to(destination, on_); });
  });
}

TEST_P(Packed, F4HasEightSizesAndTiesGoToEven) {
  const Tensor codes =
      counting({16}, element::u4_packed).to(device()).reinterpret(element::f4e2m1_packed);
  EXPECT_THAT(codes.astype(element::f32, {}, stream()).to_vector<float>(),
              ElementsAre(0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6));
  std::vector<double> values;
  for (const double tie : {0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0, 7.0}) {
    values.insert(values.end(), {std::nextafter(tie, 0.0), tie, std::nextafter(tie, 9.0)});
  }
  EXPECT_THAT(
      from_values({24}, values, device())
          .astype(element::f4e2m1_packed, {}, stream())
          .to_vector<float>(),
      ElementsAre(0, 0, 0.5, 0.5, 1, 1, 1, 1, 1.5, 1.5, 2, 2, 2, 2, 3, 3, 4, 4, 4, 4, 6, 6, 6, 6));
}

TEST_P(Packed, TheFirstValueIsTheLowNibbleByEveryRoute) {
  const Tensor values = from_values<float>({2}, {1, 2}, device());
  const Tensor filled(element::u4_packed, {2}, device());
  filled[0].fill(1);
  filled[1].fill(2);
  for (const Tensor& packed :
       {values.astype(element::u4_packed), values.astype(element::i4).astype(element::i4_packed),
        filled, quantize(values, {ones(element::f32, {})}, element::u4_packed),
        stack({filled[0], filled[1]})}) {
    EXPECT_THAT(bytes_of(packed), ElementsAre(0x21));
  }
}

TEST_P(Packed, AThreeByThreeTouchesFiveBytes) {
  const Tensor bytes = full(element::u8, {7}, 0xEE, device());
  counting({3, 3}, element::u4_packed)
      .to(device())
      .copy_to(bytes.reinterpret(element::u4_packed).slice(0, 2, 11).reshape({3, 3}), stream());
  EXPECT_THAT(ints(bytes), ElementsAre(0xEE, 0x10, 0x32, 0x54, 0x76, 0xE8, 0xEE));
}

TEST_P(Packed, WritingAnOddColumnLeavesItsNeighbours) {
  const Tensor matrix = counting({2, 4}, element::i4_packed).to(device());
  EXPECT_THAT(ints(matrix.slice(1, 1, 3)), ElementsAre(1, 2, 5, 6));
  matrix.slice(1, 1, 3).fill(-8, stream());
  EXPECT_THAT(ints(matrix), ElementsAre(0, -8, -8, 3, 4, -8, -8, 7));
}

TEST_P(Packed, ShiftsOntoItselfByOneNibble) {
  const Tensor values = counting({8}, element::u4_packed).to(device());
  values.slice(0, 0, 7).copy_to(values.slice(0, 1, 8), stream());
  EXPECT_THAT(ints(values), ElementsAre(0, 0, 1, 2, 3, 4, 5, 6));
}

ON_EVERY_DEVICE(Packed);

}  // namespace
}  // namespace ovl::test
