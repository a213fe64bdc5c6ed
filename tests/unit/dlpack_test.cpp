#include <array>
#include <cstddef>

#include "core/dlpack_abi.hpp"
#include "support/expect_error.hpp"
#include "support/fake_device.hpp"
#include "support/new_process.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using testing::Each;
using testing::ElementsAre;

static_assert(sizeof(dl::Tensor) == 48 && offsetof(dl::Tensor, type) == 20);
static_assert(sizeof(DLManagedTensor) == 64 && offsetof(DLManagedTensor, deleter) == 56);
static_assert(sizeof(DLManagedTensorVersioned) == 80 &&
              offsetof(DLManagedTensorVersioned, flags) == 24);

/// Someone else's i32 [2,3].
struct Producer {
  std::array<std::int32_t, 8> values{0, 1, 2, 3, 4, 5, 6, 7};
  std::array<std::int64_t, 2> shape{2, 3};
  std::array<std::int64_t, 2> strides{3, 1};
  int deletions = 0;
  DLManagedTensorVersioned managed{
      {1, 0},
      this,
      [](DLManagedTensorVersioned* self) { ++static_cast<Producer*>(self->context)->deletions; },
      0,
      {values.data(), {1, 0}, 2, {0, 32, 1}, shape.data(), strides.data(), 0}};
  dl::Tensor& tensor = managed.tensor;

  Tensor take(const Stream& stream = {}) { return from_dlpack(&managed, stream); }
};

TEST(DlpackImport, CallsTheDeleterAfterTheLastView) {
  Producer producer;
  Tensor row = producer.take()[1];
  EXPECT_EQ(row.data(), &producer.values[3]);
  EXPECT_EQ(producer.deletions, 0);
  row = {};
  EXPECT_EQ(producer.deletions, 1);
}

TEST(DlpackImport, TakesAnOffsetNullStridesAndANullDeleter) {
  Producer producer;
  producer.tensor.byte_offset = 8;
  producer.tensor.strides = nullptr;
  producer.managed.deleter = nullptr;
  producer.managed.version.minor = 99;
  EXPECT_THAT(ints(producer.take()), ElementsAre(2, 3, 4, 5, 6, 7));
}

TEST(DlpackImport, TakesAnyStrides) {
  Producer producer;
  producer.tensor.byte_offset = 16;
  producer.strides = {0, -2};
  EXPECT_THAT(ints(producer.take()), ElementsAre(4, 2, 0, 4, 2, 0));
  producer.shape = {1, 3};
  producer.strides = {1, 1};
  EXPECT_TRUE(producer.take().is_contiguous());
}

TEST(DlpackImport, TakesScalarsAndEmptyTensorsWithNullPointers) {
  Producer empty;
  empty.shape = {0, 3};
  empty.strides = {0, 0};
  empty.tensor.data = nullptr;
  EXPECT_EQ(empty.take().clone().get_shape(), Shape({0, 3}));
  Producer scalar;
  scalar.tensor = {&scalar.values[5], {1, 0}, 0, {0, 32, 1}, nullptr, nullptr, 0};
  EXPECT_THAT(ints(scalar.take()), ElementsAre(5));
}

TEST(DlpackImport, ReadsNibblesPackedPaddedAndInPairs) {
  Producer producer;
  producer.values = {0x654321};
  producer.tensor.type = {1, 4, 1};
  EXPECT_THAT(ints(producer.take()), ElementsAre(1, 2, 3, 4, 5, 6));
  producer.tensor.byte_offset = 2;
  producer.strides = {-3, 1};
  EXPECT_THAT(ints(producer.take()), ElementsAre(5, 6, 0, 2, 3, 4));
  producer.tensor.byte_offset = 0;
  producer.shape = {1, 3};
  producer.managed.flags = dl::kPadded;
  EXPECT_THAT(ints(producer.take()), ElementsAre(1, 3, 5));
  producer.managed.flags = 0;
  producer.tensor.type = {17, 4, 2};
  EXPECT_THAT(producer.take().to_vector<float>(), ElementsAre(0.5, 1, 1.5, 2, 3, 4));
}

TEST(DlpackImport, RefusesWithTheCauseAndOneCallOfTheDeleter) {
  const auto refuses = [](ErrorCode code, const char* text, void (*spoil)(Producer&)) {
    Producer producer;
    spoil(producer);
    EXPECT_TRUE(throws([&] { producer.take(); }, code, text));
    EXPECT_EQ(producer.deletions, 1) << text;
  };
  using enum ErrorCode;
  refuses(unsupported, "version 2.0", [](Producer& p) { p.managed.version.major = 2; });
  refuses(unsupported, "code 8 with 8 bits", [](Producer& p) { p.tensor.type = {8, 8, 1}; });
  refuses(unsupported, "4 lanes", [](Producer& p) { p.tensor.type.lanes = 4; });
  refuses(unsupported, "4 padded bits", [](Producer& p) {
    p.tensor.type = {17, 4, 1};
    p.managed.flags = dl::kPadded;
  });
  refuses(unsupported, "device type 7", [](Producer& p) { p.tensor.device.type = 7; });
  refuses(plugin, "CUDA:4000", [](Producer& p) { p.tensor.device = {2, 4000}; });
  refuses(invalid_argument, "rank -1", [](Producer& p) { p.tensor.rank = -1; });
  refuses(invalid_argument, "no shape", [](Producer& p) { p.tensor.shape = nullptr; });
  refuses(overflow, "65", [](Producer& p) { p.tensor.rank = 65; });
  refuses(overflow, "negative", [](Producer& p) { p.shape[0] = -2; });
  refuses(overflow, "strides", [](Producer& p) { p.strides[0] = std::int64_t{1} << 62; });
  refuses(out_of_range, "address space",
          [](Producer& p) { p.strides[0] = -(std::int64_t{1} << 52); });
  refuses(invalid_argument, "is null", [](Producer& p) { p.tensor.data = nullptr; });
  refuses(invalid_argument, "not aligned", [](Producer& p) { p.tensor.byte_offset = 1; });
  EXPECT_ERROR(invalid_argument, "null", from_dlpack(static_cast<DLManagedTensor*>(nullptr)));
}

TEST(DlpackExport, RoundTripsEveryTypeOnTheSameMemory) {
  for (const element::Type type : element::kAll) {
    const Tensor whole(type, {4, 6});
    for (const Tensor& view : {whole, whole.transpose(), whole.slice(0, -1, kToEnd, -2)}) {
      const Tensor back = from_dlpack(to_dlpack(view));
      EXPECT_EQ(back.get_element_type(), type);
      EXPECT_EQ(back.data(), view.data()) << type;
      EXPECT_EQ(back.get_shape(), view.get_shape()) << type;
      EXPECT_EQ(back.get_strides(), view.get_strides()) << type;
    }
  }
}

TEST(DlpackExport, UsesTheCodesOfTheSpecification) {
  const auto spelling = [](element::Type type, std::size_t length = 2) {
    DLManagedTensorVersioned* managed = to_dlpack(Tensor(type, {length}));
    const Tensor owner = from_dlpack(managed);
    const auto [code, bits, lanes] = managed->tensor.type;
    return std::vector<std::uint64_t>{code, bits, lanes, managed->flags};
  };
  EXPECT_THAT(spelling(element::boolean), ElementsAre(6, 8, 1, 0));
  EXPECT_THAT(spelling(element::bf16), ElementsAre(4, 16, 1, 0));
  EXPECT_THAT(spelling(element::c64), ElementsAre(5, 64, 1, 0));
  EXPECT_THAT(spelling(element::f8e4m3), ElementsAre(10, 8, 1, 0));
  EXPECT_THAT(spelling(element::f8e5m2), ElementsAre(12, 8, 1, 0));
  EXPECT_THAT(spelling(element::f8e8m0), ElementsAre(14, 8, 1, 0));
  EXPECT_THAT(spelling(element::i4), ElementsAre(0, 4, 1, 4));
  EXPECT_THAT(spelling(element::u4_packed), ElementsAre(1, 4, 1, 0));
  EXPECT_THAT(spelling(element::f4e2m1_packed), ElementsAre(17, 4, 2, 0));
  EXPECT_THAT(spelling(element::f4e2m1_packed, 3), ElementsAre(17, 4, 1, 0));
}

TEST(DlpackExport, OutlivesATensorThatGrowsAndDies) {
  const auto tracker = std::make_shared<TrackingAllocator>();
  Tensor tensor = counting({3}).clone(tracker);
  DLManagedTensor* managed = to_legacy_dlpack(tensor);
  tensor.set_shape({100, 100});
  tensor = {};
  EXPECT_THAT(ints(from_dlpack(managed)), ElementsAre(0, 1, 2));
  EXPECT_EQ(tracker->stats().live_bytes, 0);
}

TEST(DlpackExport, KeepsReadOnlyOrRefuses) {
  const Tensor constant = counting({3}).as_read_only();
  EXPECT_ERROR(read_only, "read-only", from_dlpack(to_dlpack(constant)).fill(0));
  EXPECT_ERROR(unsupported, "read-only", to_legacy_dlpack(constant));
  EXPECT_ERROR(unsupported, "a byte per value", to_legacy_dlpack(Tensor(element::i4, {2})));
  EXPECT_ERROR(invalid_argument, "middle of a byte",
               to_dlpack(Tensor(element::u4_packed, {4}).slice(0, 1, 4)));
  EXPECT_ERROR(null_tensor, "to_dlpack", to_dlpack(Tensor()));
  fake::register_plugins();
  EXPECT_ERROR(unsupported, "FAKE:0", to_dlpack(constant.to(Core().get_device("FAKE:0"))));
}

/// Runs `body` where the fake device goes by the name CUDA.
void on_fake_cuda(void (*body)(const Device&)) {
  in_a_new_process([&] {
    static const ovl_plugin kTable = fake::table("CUDA");
    Core().register_plugin(kTable);
    body(Core().get_device("CUDA:0"));
    EXPECT_THAT(fake::take_violations(), testing::IsEmpty());
  });
}

TEST(DlpackStreams, TheConsumersWorkFollowsOursWithoutAHostWait) {
  on_fake_cuda([](const Device& gpu) {
    const Stream ours(gpu);
    const Tensor tensor = full(element::u8, {64}, 1, gpu, ours);
    void* native = fake::create_native_stream();
    const Stream theirs = Stream::borrow(gpu, native);
    const std::size_t waits = fake::counters().host_waits;
    DLManagedTensorVersioned* managed = to_dlpack(tensor, theirs);
    EXPECT_EQ(managed->tensor.device, (DlpackDevice{2, 0}));
    EXPECT_EQ(fake::counters().host_waits, waits);
    fake::queue_native_memset(native, managed->tensor.data, 2, 64);
    managed->deleter(managed);
    theirs.synchronize();
    EXPECT_THAT(tensor.to_vector<int>(ours), Each(2));
  });
}

TEST(DlpackStreams, OurWorkFollowsTheProducersAndHoldsBackTheDeleter) {
  on_fake_cuda([](const Device& gpu) {
    Producer producer;
    producer.tensor.data = Allocator(gpu).allocate(24);
    producer.tensor.device = {2, 0};
    fake::drain();
    void* native = fake::create_native_stream();
    fake::queue_native_memset(native, producer.tensor.data, 0xFF, 24);
    const Stream ours(gpu);
    const Tensor copy = producer.take(Stream::borrow(gpu, native)).clone({}, ours);
    EXPECT_EQ(copy.get_device(), gpu);
    EXPECT_EQ(producer.deletions, 0);
    ours.synchronize();
    EXPECT_EQ(producer.deletions, 1);
    EXPECT_THAT(ints(copy), Each(-1));
  });
}

TEST(DlpackStreams, PinnedMemoryIsReadyForTheHost) {
  on_fake_cuda([](const Device& gpu) {
    const Stream stream(gpu);
    const Tensor host = full(element::i32, {2, 3}, 7, gpu, stream).to(pinned(gpu), stream);
    DLManagedTensorVersioned* managed = to_dlpack(host);
    EXPECT_EQ(managed->tensor.device, (DlpackDevice{1, 0}));
    EXPECT_EQ(static_cast<const int*>(managed->tensor.data)[5], 7);
    managed->tensor.device = {3, 0};
    EXPECT_EQ(from_dlpack(managed).get_memory_space(), pinned(gpu));
  });
}

}  // namespace
}  // namespace ovl::test
