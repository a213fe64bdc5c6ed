// What the runtime asks of a device, seen from the fake one.

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "support/expect_error.hpp"
#include "support/fake_device.hpp"
#include "support/new_process.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using testing::Each;
using testing::ElementsAre;

/// The engine's own device allocator, which knows nothing of streams.
class EngineAllocator : public AllocatorImpl {
 public:
  explicit EngineAllocator(const Device& device) : upstream_(device) {}
  void* allocate(std::size_t bytes, std::size_t alignment) override {
    ++live;
    return upstream_.allocate(bytes, alignment);
  }
  void deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    --live;
    upstream_.deallocate(block, bytes, alignment);
    upstream_.memory_space().device().default_stream().synchronize();
  }
  bool is_equal(const AllocatorImpl& other) const noexcept override { return this == &other; }
  MemorySpace memory_space() const override { return upstream_.memory_space(); }

  int live = 0;

 private:
  Allocator upstream_;
};

Device fake_device(const char* name) {
  fake::register_plugins();
  return Core().get_device(name);
}

class DeviceRuntime : public testing::Test {
 protected:
  void TearDown() override {
    settle();
    EXPECT_THAT(fake::take_violations(), testing::IsEmpty());
    EXPECT_EQ(fake::counters().live_device_blocks, blocks_before_);
  }

  void settle() const {
    fake::drain();
    device_.trim();
    fake::drain();
  }

  static std::size_t bytes_sent_by(const std::function<void()>& action) {
    fake::drain();
    const std::size_t before = fake::counters().bytes_over_links;
    action();
    fake::drain();
    return fake::counters().bytes_over_links - before;
  }

  Device device_ = fake_device("FAKE:0");
  std::size_t blocks_before_ = fake::counters().live_device_blocks;
};

TEST_F(DeviceRuntime, SameStreamOperationsNeitherAllocateNorWait) {
  const Stream stream(device_);
  const Tensor frame(element::u8, {8, 8, 3}, pinned(device_));
  const Tensor pixels(element::u8, {8, 8, 3}, device_);
  const Tensor mean = ones(element::f32, {3, 1, 1}, device_);
  const Tensor input(element::f16, {3, 8, 8}, device_);
  device_.default_stream().synchronize();
  const fake::Counters before = fake::counters();
  frame.copy_to(pixels, stream);
  input.fill(0, stream);
  pixels.permute({2, 0, 1}).copy_to(input, stream);
  normalize(pixels.permute({2, 0, 1}), mean, mean, input, stream);
  pixels.copy_to(frame, stream);
  const fake::Counters after = fake::counters();
  EXPECT_EQ(after.allocations, before.allocations);
  EXPECT_EQ(after.events, before.events);
  EXPECT_EQ(after.host_waits, before.host_waits);
  EXPECT_EQ(after.copies_run, before.copies_run);
}

TEST_F(DeviceRuntime, ConsumerWaitsForTheEventAndNothingElse) {
  const Stream producer(device_);
  const Stream consumer(device_);
  const Stream bystander(device_);
  const Tensor unrelated = ones(element::u8, {4}, device_, bystander);
  const Tensor buffer = ones(element::u8, {4}, device_, producer);
  const Event filled = producer.record();
  const Tensor later = ones(element::u8, {4}, device_, producer);
  consumer.wait(filled);
  EXPECT_FALSE(filled.is_complete());
  EXPECT_THAT(buffer.to_vector<int>(consumer), Each(1));
  EXPECT_FALSE(producer.record().is_complete());
  EXPECT_FALSE(bystander.record().is_complete());
}

TEST_F(DeviceRuntime, ReadersOnDifferentStreamsDoNotWaitForEachOther) {
  const Tensor weights = ones(element::u8, {4}, device_);
  const Stream first(device_);
  const Tensor copy = weights.clone({}, first);
  EXPECT_THAT(weights.to_vector<int>(Stream(device_)), Each(1));
  EXPECT_FALSE(first.record().is_complete());
}

TEST_F(DeviceRuntime, TransfersConvertOnTheSideThatSendsFewerBytes) {
  const Tensor host_u8 = ones(element::u8, {10, 10});
  const Tensor host_f32 = ones(element::f32, {10, 10});
  const Tensor device_u8 = host_u8.to(device_);
  const Tensor device_f32 = host_f32.to(device_);
  const Tensor peer_f32 = host_f32.to(fake_device("FAKE:1"));
  EXPECT_EQ(bytes_sent_by([&] { host_u8.copy_to(device_f32); }), 100U);
  EXPECT_EQ(bytes_sent_by([&] { host_f32.transpose().copy_to(device_u8); }), 100U);
  EXPECT_EQ(bytes_sent_by([&] { device_u8.copy_to(host_f32); }), 100U);
  EXPECT_EQ(bytes_sent_by([&] { device_f32.copy_to(host_u8); }), 100U);
  EXPECT_EQ(bytes_sent_by([&] { peer_f32.copy_to(device_u8); }), 100U);
  EXPECT_EQ(bytes_sent_by([&] { host_u8[0].broadcast_to({10, 10}).copy_to(device_u8); }), 10U);
  EXPECT_EQ(bytes_sent_by([&] { device_u8.slice(1, 0, 10, 5).to(Device()); }), 20U);
  EXPECT_EQ(bytes_sent_by(
                [&] { normalize(host_u8, peer_f32[0][0], device_f32[0][0].clone(), device_f32); }),
            104U);
}

TEST_F(DeviceRuntime, StagingStaysBoundedAndIsTrimmed) {
  settle();
  const std::size_t before = fake::counters().live_pinned_blocks;
  const Tensor large = ones(element::u8, {50 << 20}).to(device_);
  EXPECT_EQ(fake::counters().live_pinned_blocks, before + 8);
  settle();
  EXPECT_EQ(fake::counters().live_pinned_blocks, before);
}

TEST_F(DeviceRuntime, EnginesOwnWorkIsOrderedOnABorrowedStream) {
  void* native = fake::create_native_stream();
  Tensor tensor = ones(element::u8, {4}, device_);
  {
    const Stream borrowed = Stream::borrow(device_, native);
    EXPECT_EQ(borrowed.native_handle(), native);
    void* pointer = tensor.device_data(borrowed);
    fake::queue_native_memset(native, pointer, 5, 2);
    EXPECT_THAT(ints(tensor), ElementsAre(5, 5, 1, 1));
    // As a replayed graph would, without telling the SDK.
    fake::queue_native_memset(native, pointer, 6, 3);
    EXPECT_THAT(ints(tensor), ElementsAre(6, 6, 6, 1));
    fake::queue_native_memset(native, pointer, 7, 4);
  }
  fake::destroy_native_stream(native);
  tensor = {};
  device_.default_stream().synchronize();
}

TEST_F(DeviceRuntime, WaitBeforeTheEnginesWorkDoesNotCountAsCoveringIt) {
  const Stream engine(device_);
  const Stream reader(device_);
  const Tensor tensor = zeros(element::u8, {4}, device_, engine);
  void* pointer = tensor.device_data(engine);
  reader.wait(engine.record());
  engine.synchronize();
  fake::queue_native_memset(engine.native_handle(), pointer, 7, 4);
  EXPECT_THAT(tensor.to_vector<int>(reader), Each(7));
}

TEST_F(DeviceRuntime, BorrowedStreamMayBeDestroyedWhileAnotherThreadDropsTensors) {
  for (int turn = 0; turn < 200; ++turn) {
    void* native = fake::create_native_stream();
    std::jthread dropper;
    {
      const Stream borrowed = Stream::borrow(device_, native);
      dropper = std::jthread([tensors = std::vector{ones(element::u8, {4}, device_, borrowed),
                                                    ones(element::u8, {4}, device_, borrowed)}] {});
    }
    fake::destroy_native_stream(native);
  }
}

TEST_F(DeviceRuntime, TensorOutlivesTheStreamThatItWasAllocatedOn) {
  Tensor tensor = ones(element::u8, {4}, device_, Stream(device_));
  EXPECT_THAT(ints(tensor), Each(1));
  tensor.set_shape({100});
}

TEST_F(DeviceRuntime, EnginesAllocatorGetsItsBlockBackOnlyWhenTheDeviceIsDone) {
  const auto engine = std::make_shared<EngineAllocator>(device_);
  const Stream stream(device_);
  const Tensor copy = full(element::u8, {4}, 3, engine, stream).clone({}, stream);
  EXPECT_EQ(copy.get_device(), device_);
  EXPECT_EQ(engine->live, 1);
  stream.synchronize();
  EXPECT_EQ(engine->live, 0);
  EXPECT_THAT(ints(copy), Each(3));
}

TEST_F(DeviceRuntime, WrappedBufferIsIdleBeforeItsOwnerHasItBack) {
  const Allocator memory(device_);
  void* buffer = memory.allocate(4);
  const Stream stream(device_);
  bool released = false;
  Tensor::wrap(element::u8, {4}, buffer, 4,
               {.owner = {buffer, [&](void*) { released = true; }}, .space = device_})
      .fill(1, stream);
  EXPECT_FALSE(released);
  stream.synchronize();
  EXPECT_TRUE(released);
  Tensor::wrap(element::u8, {4}, buffer, 4, {.space = device_}).fill(2, stream);
  EXPECT_TRUE(stream.record().is_complete());
  memory.deallocate(buffer, 4);
}

TEST_F(DeviceRuntime, QueuedFreesMakeRoomBeforeAnAllocationFails) {
  settle();
  fake::limit_device_memory(device_.memory_usage().live_bytes + 1000);
  for (int turn = 0; turn < 3; ++turn) {
    const Tensor fits(element::u8, {800}, device_);
    EXPECT_ERROR(out_of_memory, "on FAKE:0 for 300 bytes, with 800 live",
                 Tensor(element::u8, {300}, device_));
  }
  fake::limit_device_memory(std::size_t{1} << 34);
}

TEST_F(DeviceRuntime, FailureOfQueuedWorkIsReportedAtTheNextWait) {
  fake::fail_next_copy();
  const Tensor tensor = ones(element::u8, {4}, device_);
  EXPECT_ERROR(plugin, "FAKE:0 failed: a copy faulted", ints(tensor));
}

TEST_F(DeviceRuntime, DevicesOfDifferentPluginsExchangeTensorsAndEvents) {
  const Device other = fake_device("FLAT:0");
  const Stream stream(other);
  const Tensor theirs = counting({2, 2}).to(pinned(device_)).to(other, stream);
  const Event event = stream.record();
  Stream(device_).wait(event);
  EXPECT_TRUE(event.is_complete());
  EXPECT_THAT(ints(theirs.transpose().astype(element::f32, device_)), ElementsAre(0, 2, 1, 3));
}

TEST(DeviceFailure, ChildOfAForkIsRefusedAndStaticTensorsDieQuietly) {
  in_a_new_process([] {
    static Tensor global;
    global = ones(element::u8, {4}, fake_device("FAKE:0"));
    const pid_t child = fork();
    if (child == 0) {
      const bool refused = throws([] { ints(global); }, ErrorCode::plugin, "child of a fork");
      global = {};
      _exit(refused ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_THAT(ints(global), Each(1));
  });
}

}  // namespace
}  // namespace ovl::test
