#include <openvino_like/adaptors/onnxruntime.hpp>

#include "engines/model_input.hpp"
#include "support/expect_error.hpp"
#include "support/fake_device.hpp"
#include "support/new_process.hpp"

namespace ovl::test {
namespace {

using testing::ElementsAre;

constexpr const char* kInput = "pixel_values";
constexpr const char* kOutput = "logits";

Ort::Value run(Ort::Session& session, const Ort::Value& input) {
  return std::move(session.Run(Ort::RunOptions(), &kInput, &input, 1, &kOutput, 1)[0]);
}

/// The engine's own run, on its own memory.
std::vector<float> ort_logits(Ort::Env& env) {
  Ort::Session session(env, MODEL, Ort::SessionOptions());
  const std::array<std::int64_t, 4> shape{1, 3, 224, 224};
  Ort::Value input =
      Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(), shape.data(), 4);
  std::ranges::copy(model_input().to_vector<float>(), input.GetTensorMutableData<float>());
  const Ort::Value output = run(session, input);
  return {output.GetTensorData<float>(), output.GetTensorData<float>() + 1000};
}

TEST(OnnxRuntime, ReadsAndWritesOurTensorsInPlace) {
  Ort::Env env;
  Ort::Session session(env, MODEL, Ort::SessionOptions());
  const Tensor input = model_input().as_read_only();
  const Tensor output(element::f32, {1, 1000});
  const Ort::Value given = to_ort_input(input);
  Ort::Value wanted = to_ort_output(output);
  session.Run(Ort::RunOptions(), &kInput, &given, 1, &kOutput, &wanted, 1);
  EXPECT_EQ(given.GetTensorRawData(), input.data<const void>());
  EXPECT_EQ(wanted.GetTensorRawData(), output.data());
  EXPECT_EQ(output.to_vector<float>(), ort_logits(env));
}

TEST(OnnxRuntime, RunsOnOurPoolAndItsResultOutlivesIt) {
  const auto pool = std::make_shared<PoolAllocator>();
  std::vector<float> expected;
  Tensor result;
  {
    Ort::Env env;
    expected = ort_logits(env);
    Ort::SessionOptions options;
    use_in_ort(pool, env, options);
    Ort::Session session(env, MODEL, options);
    const Ort::Value input = to_ort_input(model_input());
    run(session, input);
    run(session, input);
    const AllocatorStats before = pool->stats();
    Ort::Value output = run(session, input);
    const AllocatorStats after = pool->stats();
    EXPECT_GT(after.allocations, before.allocations);
    EXPECT_EQ(after.hits - before.hits, after.allocations - before.allocations);
    const void* address = output.GetTensorRawData();
    result = from_ort(std::move(output));
    EXPECT_EQ(result.data(), address);
  }
  EXPECT_EQ(result.to_vector<float>(), expected);
  EXPECT_EQ(pool->stats().allocations, pool->stats().deallocations + 1);
  result = {};
  EXPECT_EQ(pool->stats().live_bytes, 0);
}

TEST(OnnxRuntime, ReportsAnAllocatorThatRefuses) {
  bool refuses = false;
  const auto tracker = std::make_shared<TrackingAllocator>(make_allocator(
      [&](std::size_t bytes, std::size_t) {
        return refuses ? nullptr : Allocator().allocate(bytes);
      },
      [](void* block, std::size_t bytes, std::size_t) { Allocator().deallocate(block, bytes); }));
  Ort::Env env;
  Ort::SessionOptions options;
  use_in_ort(tracker, env, options);
  {
    Ort::Session session(env, MODEL, options);
    const Ort::Value input = to_ort_input(model_input());
    refuses = true;
    EXPECT_THAT([&] { run(session, input); },
                testing::ThrowsMessage<Ort::Exception>(testing::HasSubstr("Allocator::allocate")));
    refuses = false;
    EXPECT_EQ(from_ort(run(session, input)).get_shape(), Shape({1, 1000}));
  }
  EXPECT_EQ(live_bytes(tracker), 0);
}

TEST(OnnxRuntime, AValueKeepsOurTensorThroughEveryTypeAndShape) {
  const auto tracker = std::make_shared<TrackingAllocator>();
  for (const auto [type, theirs] : detail::adaptors::kOrtTypes) {
    for (const Shape& shape : {Shape(), Shape{0, 2}, Shape{3, 3}}) {
      const Ort::Value value = to_ort_input(Tensor(type, shape, tracker));
      EXPECT_EQ(live_bytes(tracker), value.GetTensorSizeInBytes()) << type;
      const Tensor tensor(type, shape);
      const Tensor back = from_ort(to_ort_output(tensor));
      EXPECT_EQ(back.get_element_type(), type);
      EXPECT_EQ(back.get_shape(), shape);
      EXPECT_EQ(back.data(), tensor.data());
    }
  }
  EXPECT_EQ(live_bytes(tracker), 0);
  EXPECT_EQ(tracker.use_count(), 1);
}

TEST(OnnxRuntime, RefusesWhatItCannotShare) {
  EXPECT_ERROR(invalid_argument, "contiguous", to_ort_input(counting({2, 3}).transpose()));
  EXPECT_ERROR(read_only, "read-only", to_ort_output(counting({2}).as_read_only()));
  EXPECT_ERROR(type_mismatch, "a byte per value", to_ort_input(counting({2}, element::i4)));
  EXPECT_ERROR(invalid_argument, "null", from_ort(Ort::Value(nullptr)));
  Ort::Value text = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), nullptr, 0,
                                             ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  EXPECT_ERROR(type_mismatch, "type 8", from_ort(std::move(text)));
  EXPECT_TRUE(text.IsTensor());  // NOLINT(bugprone-use-after-move)
}

TEST(OnnxRuntime, DescribesCudaMemoryAsItsOwnProviderDoes) {
  in_a_new_process([] {
    static const ovl_plugin kTable = fake::table("CUDA");
    Core().register_plugin(kTable);
    const Device gpu = Core().get_device("CUDA:1");
    Ort::Value value = to_ort_input(counting({3}).to(gpu));
    EXPECT_EQ(value.GetTensorMemoryInfo().GetDeviceType(), OrtMemoryInfoDeviceType_GPU);
    const Tensor back = from_ort(std::move(value));
    EXPECT_EQ(back.get_device(), gpu);
    EXPECT_THAT(ints(back), ElementsAre(0, 1, 2));
  });
}

}  // namespace
}  // namespace ovl::test
