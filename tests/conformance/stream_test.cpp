#include <thread>

#include "conformance/device_test.hpp"
#include "support/expect_error.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using testing::Each;

class Streams : public DeviceTest {
 protected:
  /// A stream with a backlog, so that what follows on it is still pending for a while.
  Stream busy_stream() const {
    Stream busy = stream();
    const Tensor scratch(element::f32, {options().large ? 1 << 28 : (1 << 20) / options().fewer},
                         device(), busy);
    for (int turn = 0; turn < 4; ++turn) {
      scratch.fill(turn, busy);
    }
    return busy;
  }
};

TEST_P(Streams, EventHandsABufferToAnotherStream) {
  const Stream producer = busy_stream();
  const Stream consumer = stream();
  const Tensor buffer = full(element::i32, {1000}, 7, device(), producer);
  const Event filled = producer.record();
  consumer.wait(filled);
  EXPECT_THAT(buffer.to_vector<int>(consumer), Each(7));
  filled.synchronize();
  EXPECT_TRUE(filled.is_complete());
}

TEST_P(Streams, ReadFollowsAWriteOnAnotherStreamWithoutAnEvent) {
  const Tensor buffer = full(element::i32, {1000}, 7, device(), busy_stream());
  EXPECT_THAT(ints(buffer.clone({}, stream())), Each(7));
}

TEST_P(Streams, WriteFollowsAReadOnAnotherStream) {
  const Tensor buffer = full(element::i32, {1000}, 7, device());
  const Stream reader = busy_stream();
  const Stream writer = stream();
  const Tensor copy = buffer.clone({}, reader);
  buffer.fill(8, writer);
  writer.synchronize();
  EXPECT_THAT(ints(copy), Each(7));
}

TEST_P(Streams, MemoryIsFreedAfterEveryStreamThatUsedIt) {
  const Stream reader = busy_stream();
  const Tensor copy = full(element::i32, {1000}, 7, device()).clone({}, reader);
  const Tensor reuse = full(element::i32, {1000}, 8, device());
  device().default_stream().synchronize();
  EXPECT_THAT(ints(copy), Each(7));
}

TEST_P(Streams, UploadOfADroppedPinnedViewSendsItsFirstValues) {
  const Stream upload = busy_stream();
  const Tensor uploaded =
      full(element::i32, {3000}, 7, pinned(device())).slice(0, 1000, 2000).to(device(), upload);
  const Tensor overwrite = full(element::i32, {3000}, 8, pinned(device()));
  EXPECT_THAT(ints(uploaded), Each(7));
}

TEST_P(Streams, HostMemoryMayBeOverwrittenAsSoonAsTheCallReturns) {
  for (const MemorySpace& space : {MemorySpace(), pinned(device())}) {
    const Tensor host = full(element::i32, {1000}, 7, space);
    const Tensor uploaded = host.clone(device(), busy_stream());
    std::fill_n(host.data<int>(), 1000, 8);
    EXPECT_THAT(ints(uploaded), Each(7));
  }
}

TEST_P(Streams, WithoutAStreamPinnedTransfersEndBeforeTheCallDoes) {
  const Tensor host = zeros(element::i32, {1000}, pinned(device()));
  int* values = host.data<int>();
  const Tensor tensor = full(element::i32, {1000}, 7, device(), busy_stream());
  tensor.copy_to(host);
  EXPECT_EQ(values[999], 7);
  host.copy_to(tensor);
  values[0] = 8;
  EXPECT_THAT(ints(tensor), Each(7));
}

TEST_P(Streams, DownloadIsCompleteWhenTheHostLooks) {
  const Stream download = busy_stream();
  const Tensor host = zeros(element::i32, {1000}, pinned(device()));
  full(element::i32, {1000}, 7, device(), download).copy_to(host, download);
  EXPECT_EQ(host.data<const int>()[999], 7);
}

TEST_P(Streams, ThreadsShareOneTensorOnStreamsOfTheirOwn) {
  const Tensor shared = counting({64, 64}).to(device());
  const std::vector<int> expected = ints(counting({64, 64}).transpose());
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int turn = 0; turn < 10; ++turn) {
        EXPECT_EQ(shared.transpose().to_vector<int>(stream()), expected);
      }
    });
  }
}

ON_EVERY_DEVICE(Streams);

}  // namespace
}  // namespace ovl::test
