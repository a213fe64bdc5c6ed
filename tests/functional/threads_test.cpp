// Being a guest on the engine's threads.

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>
#include <thread>

#include "support/expect_error.hpp"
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

  Tensor source_ = counting({1024, 1024}).transpose();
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

}  // namespace
}  // namespace ovl::test
