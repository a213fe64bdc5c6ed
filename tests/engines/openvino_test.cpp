#include <openvino/op/constant.hpp>
#include <openvino/op/relu.hpp>
#include <openvino/runtime/core.hpp>
#include <openvino_like/adaptors/openvino.hpp>

#include "engines/model_input.hpp"
#include "support/expect_error.hpp"

namespace ovl::test {
namespace {

using testing::ElementsAre;

TEST(OpenVino, InfersOnOurTensorsAndAllocator) {
  ov::Core core;
  ov::CompiledModel model = core.compile_model(MODEL, "CPU");
  ov::InferRequest own = model.create_infer_request();
  std::ranges::copy(model_input().to_vector<float>(), own.get_input_tensor().data<float>());
  own.infer();
  const float* expected = own.get_output_tensor().data<float>();

  const auto tracker = std::make_shared<TrackingAllocator>();
  Tensor result;
  {
    ov::InferRequest request = model.create_infer_request();
    Tensor input = model_input(tracker);
    const void* address = input.data();
    request.set_input_tensor(to_openvino(input.as_read_only()));
    input = {};
    const ov::Tensor output(model.output(), to_openvino(tracker));
    request.set_output_tensor(output);
    EXPECT_EQ(live_bytes(tracker), (3 * 224 * 224 + 1000) * 4);
    request.infer();
    const ov::Tensor read = request.get_input_tensor();
    EXPECT_EQ(read.data(), address);
    result = from_openvino(request.get_output_tensor());
    EXPECT_EQ(result.data(), output.data());
  }
  EXPECT_EQ(result.to_vector<float>(), std::vector<float>(expected, expected + 1000));
  result = {};
  EXPECT_EQ(tracker->stats().allocations, 2);
  EXPECT_EQ(live_bytes(tracker), 0);
}

TEST(OpenVino, ReadsARequestsOwnOutputOfDynamicShape) {
  const auto input =
      std::make_shared<ov::op::v0::Parameter>(ov::element::f32, ov::PartialShape{-1, 2});
  const auto model = std::make_shared<ov::Model>(
      std::make_shared<ov::op::v0::Relu>(input)->outputs(), ov::ParameterVector{input});
  ov::InferRequest request = ov::Core().compile_model(model, "CPU").create_infer_request();
  for (const std::size_t rows : {3U, 500U, 1U}) {
    const Tensor values = counting({rows, 2}, element::u8).astype(element::f32);
    request.set_input_tensor(to_openvino(values));
    request.infer();
    EXPECT_TRUE(equal(from_openvino(request.get_output_tensor()), values));
  }
}

TEST(OpenVino, RegionsCrossBothWaysWithByteStrides) {
  const Tensor whole = counting({2, 4, 5});
  const Tensor ours(whole, {1, 1, 2}, {2, 3, 4});
  const ov::Tensor given = to_openvino(ours);
  EXPECT_EQ(given.data(), ours.data());
  EXPECT_EQ(given.get_strides()[1], 20);
  ov::Tensor dense(ov::element::i32, {1, 2, 2});
  given.copy_to(dense);
  EXPECT_THAT(ints(from_openvino(dense)), ElementsAre(27, 28, 32, 33));

  const Tensor theirs = from_openvino(ov::Tensor(to_openvino(whole), {1, 1, 2}, {2, 3, 4}));
  EXPECT_EQ(theirs.data(), ours.data());
  EXPECT_THAT(ints(theirs), ElementsAre(27, 28, 32, 33));
}

TEST(OpenVino, AgreesOnPackedNibbles) {
  const std::vector<int> values{1, -2, 3, -8, 7};
  const ov::op::v0::Constant read(to_openvino(from_values({5}, values).astype(element::i4_packed)));
  EXPECT_EQ(read.cast_vector<int>(), values);
  const ov::op::v0::Constant written(ov::element::i4, {5}, values);
  EXPECT_EQ(ints(from_openvino(written.get_tensor_view())), values);
}

TEST(OpenVino, RoundTripsEveryTypeAndShape) {
  for (const auto [type, theirs] : detail::adaptors::kOpenVinoTypes) {
    for (const Shape& shape : {Shape(), Shape{0, 2}, Shape{3, 3}}) {
      const Tensor tensor(type, shape);
      EXPECT_EQ(to_openvino(tensor).get_byte_size(), tensor.get_byte_size()) << type;
      const Tensor back = from_openvino(to_openvino(tensor));
      EXPECT_EQ(back.get_element_type(), type);
      EXPECT_EQ(back.get_shape(), shape);
      EXPECT_EQ(back.data(), tensor.data());
      EXPECT_FALSE(back.is_read_only());
    }
  }
  EXPECT_TRUE(from_openvino(to_openvino(counting({2}).as_read_only())).is_read_only());
}

TEST(OpenVino, ItsTensorShrinksAndGrowsOnOurAllocator) {
  const auto tracker = std::make_shared<TrackingAllocator>();
  {
    ov::Tensor tensor(ov::element::f32, {100}, to_openvino(tracker));
    tensor.set_shape({10});
    tensor.set_shape({1000});
    tensor.set_shape({0});
    EXPECT_EQ(live_bytes(tracker), 4000);
    const ov::Tensor empty(ov::element::f32, {0}, to_openvino(tracker));
  }
  EXPECT_EQ(live_bytes(tracker), 0);
}

TEST(OpenVino, RefusesWhatItCannotShare) {
  EXPECT_ERROR(invalid_argument, "contiguous", to_openvino(counting({2, 3}).transpose()));
  EXPECT_ERROR(invalid_argument, "contiguous", to_openvino(counting({3}).slice(0, -1, kToEnd, -1)));
  EXPECT_ERROR(invalid_argument, "no strides",
               to_openvino(counting({2, 4}, element::u4_packed).slice(1, 0, 2)));
  EXPECT_ERROR(type_mismatch, "a byte per value", to_openvino(counting({2}, element::i4)));
  EXPECT_ERROR(type_mismatch, "nf4", from_openvino(ov::Tensor(ov::element::nf4, {2})));
  EXPECT_ERROR(invalid_argument, "null", from_openvino(ov::Tensor()));
}

}  // namespace
}  // namespace ovl::test
