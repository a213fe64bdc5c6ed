#include "conformance/device_test.hpp"
#include "support/expect_error.hpp"
#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using testing::Each;
using testing::ElementsAre;

class Memory : public DeviceTest {};

TEST_P(Memory, TensorMovesToTheDeviceAndBack) {
  const Tensor host = counting({2, 3});
  const Tensor moved = host.to(device());
  EXPECT_EQ(moved.get_device(), device());
  EXPECT_EQ(moved.shares_storage_with(host), device().is_host());
  EXPECT_TRUE(moved.to(device()).shares_storage_with(moved));
  EXPECT_EQ(moved.to(Device()).data<int>()[5], 5);
  EXPECT_EQ(ints(moved.to(peer()).transpose().to(device())), ints(host.transpose()));
}

TEST_P(Memory, ResultsStayOnTheirSourcesDeviceUnlessAnAllocatorIsNamed) {
  const Tensor tensor = ones(element::u8, {2, 3}, device());
  for (const Tensor& result :
       {tensor.clone(), tensor.transpose().contiguous(), tensor.astype(element::f16),
        normalize(tensor, zeros(element::f32, {}), tensor)}) {
    EXPECT_EQ(result.get_device(), device());
    EXPECT_THAT(ints(result), Each(1));
  }
  EXPECT_EQ(tensor.clone(Device()).get_device(), Device());
}

TEST_P(Memory, CropKeepsItsOwnValuesOnEveryPath) {
  const TemporaryFolder folder;
  const Tensor crop(counting({4, 4}, element::u8).to(device()), {1, 2}, {3, 4});
  save(folder / "crop.npy", crop);
  const Tensor loaded = load(folder / "crop.npy", device());
  EXPECT_EQ(loaded.get_device(), device());
  EXPECT_THAT(ints(loaded), ElementsAre(6, 7, 10, 11));
  EXPECT_TRUE(allclose(crop, from_values<float>({2, 2}, {6, 7, 10, 11})));
  EXPECT_FALSE(allclose(crop, crop.transpose()));
  EXPECT_THAT(crop.to_vector<bool>(), Each(true));
  EXPECT_THAT(to_string(crop), testing::EndsWith("\n[[6, 7],\n [10, 11]]"));
}

TEST_P(Memory, ScalarsAndEmptyTensorsTravel) {
  const TemporaryFolder folder;
  for (const Shape& shape : {Shape{}, Shape{0}, Shape{0, 1, 0}}) {
    const Tensor tensor = full(element::f32, shape, 3, device());
    save(folder / "tensor.npy", tensor);
    const Tensor loaded = load(folder / "tensor.npy", device()).to(pinned(device()));
    EXPECT_EQ(loaded.get_shape(), shape);
    EXPECT_THAT(ints(loaded), Each(3));
  }
}

TEST_P(Memory, FillReachesEveryElementAndNoOther) {
  for (const element::Type type : {element::u8, element::f16, element::i32, element::f64}) {
    for (const std::int64_t step : {1, 3}) {
      const Tensor row = zeros(type, {1003}, device());
      row.slice(0, 16, 1001, step).fill(7);
      const std::vector<int> values = ints(row);
      for (std::int64_t index = 0; index < 1003; ++index) {
        const bool inside = index >= 16 && index < 1001 && (index - 16) % step == 0;
        ASSERT_EQ(values[static_cast<std::size_t>(index)], inside ? 7 : 0) << type << ' ' << index;
      }
    }
  }
  const std::complex<double> value(1, -2);
  EXPECT_THAT(full(element::c128, {5}, value, device()).to_vector<std::complex<double>>(),
              Each(value));
}

TEST_P(Memory, ViewOutlivesAParentThatGrowsOnTheDevice) {
  Tensor parent = counting({8}).to(device());
  const Tensor view = parent.slice(0, 2, 5);
  parent.set_shape({5000});
  parent.fill(-1);
  EXPECT_EQ(parent.get_device(), device());
  EXPECT_THAT(ints(view), ElementsAre(2, 3, 4));
}

TEST_P(Memory, HostCannotReadDeviceMemory) {
  const Tensor tensor = counting({2}).to(device());
  if (device().is_host()) {
    EXPECT_ERROR(invalid_argument, "Use data", tensor.device_data({}));
  } else {
    EXPECT_ERROR(not_on_host, "to(Device())", tensor.data<const int>());
    EXPECT_NE(tensor.device_data<int>({}), nullptr);
  }
}

TEST_P(Memory, TransfersLongerThanTheStagingBuffersKeepTheirOrder) {
  const Tensor host = counting({3, 1500, 2500 / options().fewer});
  const Tensor part = host.slice(2, 1, kToEnd);
  const Tensor back = zeros(element::i32, host.get_shape());
  part.to(device()).copy_to(back.slice(2, 1, kToEnd));
  host.slice(2, 0, 1).copy_to(back.slice(2, 0, 1));
  EXPECT_TRUE(ints(back) == ints(host));
}

TEST_P(Memory, RunningOutIsAnErrorThatLeavesTheDeviceUsable) {
  EXPECT_ERROR(out_of_memory, "1125899906842624 bytes",
               Tensor(element::u8, {std::size_t{1} << 50}, device()));
  EXPECT_THAT(ints(ones(element::u8, {2}, device())), ElementsAre(1, 1));
}

TEST_P(Memory, TrimGivesBackWhatIsIdle) {
  const MemoryUsage before = device().trim();
  static_cast<void>(zeros(element::u8, {4 << 20}, device()));
  const MemoryUsage after = device().trim();
  EXPECT_LE(after.live_bytes, before.live_bytes);
  EXPECT_LE(after.reserved_bytes, before.reserved_bytes);
}

TEST_P(Memory, KernelsIndexPastTwoToThe31) {
  if (!options().large) {
    GTEST_SKIP() << "Needs --large.";
  }
  constexpr std::int64_t kSide = 46400;
  const Tensor matrix = ones(element::u8, {kSide, kSide}, device());
  counting({kSide}, element::u8).copy_to(matrix[-1]);
  const std::vector<int> last = ints(counting({kSide}, element::u8));
  const auto expect_last_row = [&](const Tensor& result) {
    EXPECT_EQ(ints(result[-1]), last);
    EXPECT_THAT(ints(result[-2]), Each(1));
  };
  expect_last_row(matrix.transpose().clone().transpose());
  expect_last_row(matrix.slice(1, -1, kToEnd, -1).clone().slice(1, -1, kToEnd, -1));
  expect_last_row(matrix.astype(element::f16));
  expect_last_row(matrix.transpose().astype(element::i16).transpose());
  expect_last_row(matrix.to(Device()));
}

ON_EVERY_DEVICE(Memory);

}  // namespace
}  // namespace ovl::test
