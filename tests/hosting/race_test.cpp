// What threads may share, for ThreadSanitizer. It cannot see how oneTBB's own library orders
// threads, so the kernels here run on plain ones.

#include <gmock/gmock.h>
#include <oneapi/tbb/global_control.h>

#include <latch>
#include <openvino_like/io.hpp>
#include <thread>

#include "support/fake_device.hpp"
#include "support/new_process.hpp"
#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

constexpr std::size_t kThreads = 4;

void on_threads(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::latch start(static_cast<std::ptrdiff_t>(count));
  std::vector<std::jthread> threads;
  for (std::size_t index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      start.arrive_and_wait();
      task(index);
    });
  }
}

class Races : public testing::Test {
 protected:
  const Stream serial_{{.max_threads = 1}};
  const Stream parallel_{{.max_threads = 3, .parallel_for = on_threads}};
};

TEST_F(Races, ToLoadThePluginsAndOpenADevice) {
  in_a_new_process([&] {
    on_threads(kThreads, [&](std::size_t index) {
      fake::register_plugins();
      set_log_level(index % 2 == 0 ? LogLevel::warning : LogLevel::error);
      const Tensor sevens = full(element::u8, {64, 64}, 7, {},
                                 Stream({.max_threads = 1, .backend = Backend::plugin}));
      EXPECT_THAT(ints(sevens.to(Core().get_device("FAKE:0"))), testing::Each(7));
    });
  });
}

TEST_F(Races, ToDropTheLastHandleOrViewOfATensor) {
  const auto pool = std::make_shared<PoolAllocator>();
  for (int turn = 0; turn < 100; ++turn) {
    std::vector<Tensor> handles(
        kThreads, counting({4, 8}).clone(turn % 2 == 0 ? Allocator(pool) : Allocator()));
    on_threads(kThreads, [&](std::size_t index) {
      const Tensor row = std::exchange(handles[index], {})[static_cast<std::int64_t>(index)];
      EXPECT_EQ(ints(from_dlpack(to_dlpack(row)))[0], 8 * static_cast<int>(index));
    });
  }
  EXPECT_EQ(pool->stats().live_bytes, 0U);
}

TEST_F(Races, ToWriteSeparateViewsOfOneTensor) {
  for (const element::Type type : {element::u8, element::f32, element::u4_packed}) {
    const Tensor whole = zeros(type, {50, kThreads, 33}, {}, serial_);
    on_threads(kThreads, [&](std::size_t index) {
      const Tensor part = whole.select(1, static_cast<std::int64_t>(index));
      full(element::i32, {33, 50}, index, {}, serial_).transpose().copy_to(part, serial_);
    });
    EXPECT_THAT(ints(whole[49].select(1, 32)), testing::ElementsAre(0, 1, 2, 3));
  }
}

TEST_F(Races, OfOperationsThatShareInputsInsideAnEnginesLoop) {
  const Tensor x = counting({500, 401}, element::f32);
  const Tensor rows = counting({500}).slice(0, -1, kToEnd, -1);
  const Quantization scale{full(element::f32, {}, 20000)};
  const auto work = [&](const Stream& on) {
    const Tensor scattered(element::f32, {500, 401});
    scatter(x, rows, scattered, 0, on);
    return std::vector{x.transpose().astype(element::f16, {}, on),
                       gather(x, rows, 0, {}, on),
                       scattered,
                       quantize(x, scale, element::u4_packed, {}, on),
                       concat(std::vector(12, x.slice(1, 0, 40)), 1, {}, on),
                       segment_reduce(x.reshape({200500}), from_values({3}, {0, 7, 200500}),
                                      Reduction::max, {}, on)};
  };
  const std::vector<Tensor> expected = work(serial_);
  on_threads(2, [&](std::size_t) {
    const std::vector<Tensor> results = work(parallel_);
    for (std::size_t k = 0; k < results.size(); ++k) {
      EXPECT_TRUE(equal(results[k], expected[k], parallel_)) << k;
    }
  });
}

TEST_F(Races, OverOneDeviceTensorStreamAndPool) {
  fake::register_plugins();
  const Device device = Core().get_device("FAKE:0");
  const auto pool = std::make_shared<PoolAllocator>(device);
  const Tensor shared = counting({8, 8}).to(device);
  const Stream common(device);
  on_threads(kThreads, [&](std::size_t index) {
    for (int turn = 0; turn < 20; ++turn) {
      const Stream stream = index % 2 == 0 ? common : Stream(device);
      const Tensor rows = gather(shared, from_values({1}, {7}, device, stream), 0, pool, stream);
      EXPECT_EQ(rows.to(pinned(device), stream).data<int>()[7], 63);
      turn % 8 == 0 ? pool->trim() : void(device.trim());
    }
  });
  EXPECT_THAT(fake::take_violations(), testing::IsEmpty());
}

TEST_F(Races, ToReadOneArchive) {
  const TemporaryFolder folder;
  const Tensor x = counting({600, 600});
  for (const char* name : {"m.npz", "m.safetensors"}) {
    save_archive(folder / name, {{"a", x}, {"b", x}}, {}, parallel_);
    const Archive archive(folder / name);
    on_threads(2, [&](std::size_t) {
      EXPECT_TRUE(equal(archive.load_all({}, parallel_).at("b"), x, serial_));
      EXPECT_TRUE(archive.format() == FileFormat::npz || equal(archive.map("a"), x, serial_));
    });
  }
}

// For the calls above that name no stream.
const tbb::global_control kNoWorkers(tbb::global_control::max_allowed_parallelism, 1);

}  // namespace
}  // namespace ovl::test
