// Being a guest on the engine's threads.

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <sched.h>

#include <atomic>
#include <cfenv>
#include <filesystem>
#include <thread>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "support/expect_error.hpp"
#include "support/new_process.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

class Threads : public testing::Test {
 protected:
  bool copies_rightly(const Stream& stream = {}) const {
    const Tensor result = zeros(element::i32, source_.get_shape(), {}, Stream({.max_threads = 1}));
    source_.copy_to(result, stream);
    return *result[-1][-1].data<int>() == 1024 * 1024 - 1 &&
           *result[300][2].data<int>() == 2 * 1024 + 300;
  }

  Tensor source_ = [] {
    // Without a copy, so that no thread has started.
    const Tensor values(element::i32, {1024, 1024});
    std::iota(values.data<int>(), values.data<int>() + values.get_size(), 0);
    return values.transpose();
  }();
};

TEST_F(Threads, AnEnginesParallelForMayStartOtherCopiesOnTheCallingThread) {
  const auto pixel_shuffle = [](std::size_t rows, const Stream& stream) {
    const Tensor source = counting({3, 2, 2, rows, 5}).permute({0, 3, 1, 4, 2});
    return ints(source.clone({}, stream)) ==
           source.to_vector<int>(Stream({.backend = Backend::portable}));
  };
  bool all_right = true;
  const Stream stream({.max_threads = 2, .parallel_for = [&](std::size_t count, const auto& task) {
                         // Enough layouts to take the place of any plan that is kept.
                         for (std::size_t rows = 2; rows < 400; ++rows) {
                           all_right &= pixel_shuffle(rows, {});
                         }
                         for (std::size_t index = 0; index < count; ++index) {
                           task(index);
                         }
                       }});
  EXPECT_TRUE(pixel_shuffle(4000, stream));
  EXPECT_TRUE(all_right);
}

TEST_F(Threads, TinyOperationsStayPortableAndLargeOnesReachThePlugin) {
  const Stream stream(StreamOptions{});
  EXPECT_EQ(stream.last_backend(), Backend::automatic);
  source_[0].slice(0, 0, 4).clone({}, stream);
  EXPECT_EQ(stream.last_backend(), Backend::portable);
  source_.clone({}, stream);
  EXPECT_EQ(stream.last_backend(), Backend::plugin);
}

TEST_F(Threads, EnginesParallelForGetsAtMostTheLimit) {
  for (const std::size_t limit : {1U, 2U, 7U}) {
    std::size_t tasks = 1;
    const ParallelFor backward = [&](std::size_t count, const auto& task) {
      for (tasks = count; count > 0; --count) {
        task(count - 1);
      }
    };
    EXPECT_TRUE(copies_rightly(Stream({.max_threads = limit, .parallel_for = backward})));
    EXPECT_EQ(tasks, limit);
  }
}

TEST_F(Threads, EnginesExceptionReachesTheCaller) {
  const ParallelFor broken = [](std::size_t, const auto&) {
    throw std::domain_error("pool stopped");
  };
  EXPECT_THROW(copies_rightly(Stream({.max_threads = 2, .parallel_for = broken})),
               std::domain_error);
}

TEST_F(Threads, ParallelForThatSkipsItsTasksIsAnError) {
  const Stream idle({.max_threads = 2, .parallel_for = [](std::size_t, const auto&) {}});
  EXPECT_ERROR(plugin, "without running its tasks", copies_rightly(idle));
}

TEST_F(Threads, CopiesRunInsideTheEnginesOwnParallelLoop) {
  std::atomic<int> right = 0;
  tbb::parallel_for(0, 8, [&](int) { right += copies_rightly() ? 1 : 0; });
  EXPECT_EQ(right, 8);
}

TEST_F(Threads, CancellingTheEnginesTasksLeavesACopyWhole) {
  tbb::task_group group;
  bool right = false;
  group.run_and_wait([&] {
    group.cancel();
    right = copies_rightly();
  });
  EXPECT_TRUE(right);
}

TEST_F(Threads, ABurstOfShortCopiesIsRightWhileHelpersComeAndGo) {
  const auto burst = [&] {
    const Tensor source = source_.slice(0, 0, 160).slice(1, 0, 160);
    const Tensor result = source.clone();
    const std::vector<int> expected = ints(result);
    for (int turn = 0; turn < 1500; ++turn) {
      result.fill(turn);
      source.copy_to(result);
      ASSERT_TRUE(std::equal(expected.begin(), expected.end(), result.data<int>()));
      if (turn % 100 == 0) {
        std::this_thread::sleep_for(std::chrono::microseconds(turn / 10));
      }
    }
  };
  // A helper may outlast the thread that called it.
  const std::jthread other(burst);
  tbb::task_arena(4).execute(burst);
}

auto threads_in_the_process() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST_F(Threads, HelpersThatMoveToAnotherCoreKeepTheirAffinity) {
  const auto allowed = [](pid_t thread) {
    cpu_set_t cores;
    return sched_getaffinity(thread, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : -1;
  };
  const int before = allowed(0);
  for (int turn = 0; turn < 20; ++turn) {
    ASSERT_TRUE(copies_rightly());
    // So that they sleep, and are woken again.
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    const pid_t thread = std::stoi(task.path().filename());
    for (int looks = 0; looks < 1000 && allowed(thread) != before; ++looks) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    EXPECT_EQ(allowed(thread), before);
  }
}

TEST_F(Threads, NoneStartsWhereTheEngineAllowsNone) {
  in_a_new_process([&] {
    const tbb::global_control one(tbb::global_control::max_allowed_parallelism, 1);
    EXPECT_TRUE(copies_rightly());
    EXPECT_EQ(threads_in_the_process(), 1);
  });
}

TEST_F(Threads, HelpersComeAgainAfterAnArenaThatHadNone) {
  in_a_new_process([&] {
    tbb::task_arena(2, 2).execute([&] { EXPECT_TRUE(copies_rightly()); });
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    EXPECT_TRUE(copies_rightly());
    EXPECT_EQ(threads_in_the_process() > 1, tbb::this_task_arena::max_concurrency() > 1);
  });
}

/// As OpenVINO and ONNX Runtime can leave a thread, and rounding upward besides.
void leave_the_standard_float_mode() {
  std::fesetround(FE_UPWARD);
#ifdef __x86_64__
  _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
}

TEST_F(Threads, ResultsDoNotDependOnAThreadsFloatMode) {
  const Stream serial({.max_threads = 1});
  const Tensor source = from_values<double>({1, 2}, {1e-40, 1 + 0x1p-30}).broadcast_to({50000, 2});
  const Tensor expected = source.astype(element::f32, {}, serial);
  const Tensor splits = from_values<int>({2}, {0, 50000});
  const Tensor sums = segment_reduce(expected, splits, Reduction::sum, {}, serial);
  const ParallelFor on_odd_threads = [](std::size_t count, const auto& task) {
    for (std::size_t index = 0; index < count; ++index) {
      std::jthread([&] {
        leave_the_standard_float_mode();
        task(index);
      }).join();
    }
  };
  std::jthread([&] {
    leave_the_standard_float_mode();
    for (const Stream& on : {Stream(), Stream({.backend = Backend::portable}),
                             Stream({.max_threads = 3, .parallel_for = on_odd_threads})}) {
      EXPECT_TRUE(equal(source.astype(element::f32, {}, on).reinterpret(element::u32),
                        expected.reinterpret(element::u32)));
      EXPECT_TRUE(allclose(segment_reduce(expected, splits, Reduction::sum, {}, on), sums,
                           {.relative = 1e-3, .absolute = 0}));
      for (const Tensor& few : {source.slice(0, 0, 40), source.slice(0, 0, 40).clone()}) {
        EXPECT_TRUE(equal(few.astype(element::f32, {}, on), expected.slice(0, 0, 40)));
      }
      EXPECT_FALSE(equal(expected[0][0], zeros(element::f32, {}), on));
      EXPECT_FALSE(equal(expected[0][0], zeros(element::c64, {}), on));
    }
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    tbb::parallel_for(0, 2, [](int) { EXPECT_EQ(std::fegetround(), FE_UPWARD); });
#ifdef __x86_64__
    EXPECT_EQ(_mm_getcsr() & 0x8040, 0x8040U);
#endif
  }).join();
}

}  // namespace
}  // namespace ovl::test
