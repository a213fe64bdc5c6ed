// Being a guest in the engine's process: threads, forks and exit.

#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "support/new_process.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

bool large_copy_is_right(const Stream& stream = {}) {
  const Tensor sevens = full(element::u8, {1024, 2048}, 7, {}, stream);
  return sevens.transpose().astype(element::f32, {}, stream).data<float>()[1024 * 2048 - 1] == 7;
}

std::ptrdiff_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST(Process, LimitedStreamsStartNoThreads) {
  in_a_new_process([] {
    const std::ptrdiff_t before = thread_count();
    const ParallelFor serial = [](std::size_t count, const auto& task) {
      for (std::size_t index = 0; index < count; ++index) {
        task(index);
      }
    };
    EXPECT_TRUE(large_copy_is_right(Stream({.max_threads = 1})));
    EXPECT_TRUE(large_copy_is_right(Stream({.parallel_for = serial})));
    EXPECT_EQ(thread_count(), before);
  });
}

TEST(Process, ChildOfAForkCopiesWhileTheParentIsBusy) {
  in_a_new_process([] {
    EXPECT_TRUE(large_copy_is_right());
    const Tensor source = counting({512, 512}).transpose();
    const Tensor destination = source.clone();
    const std::jthread busy([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        source.copy_to(destination);
        set_log_level(LogLevel::warning);
      }
    });
    for (int turn = 0; turn < 5; ++turn) {
      const pid_t child = fork();
      if (child == 0) {
        alarm(60);
        set_log_level(LogLevel::error);
        _exit(large_copy_is_right() && Core().get_device("CPU").is_host() && thread_count() == 1
                  ? 0
                  : 1);
      }
      int status = -1;
      waitpid(child, &status, 0);
      EXPECT_EQ(status, 0);
    }
  });
}

TEST(Process, StaticAndThreadLocalTensorsWorkToTheEnd) {
  struct CopiesWhenDestroyed {
    ~CopiesWhenDestroyed() {
      if (!large_copy_is_right() || ints(view) != std::vector{2, 3}) {
        _exit(1);
      }
    }
    Tensor view;
  };
  in_a_new_process([] {
    static CopiesWhenDestroyed global;
    global.view = counting({2, 2})[1];
    EXPECT_TRUE(large_copy_is_right());
    std::thread([] {
      thread_local CopiesWhenDestroyed local;
      local.view = counting({2, 2})[1];
    }).join();
  });
}

TEST(Process, ThreadsRaceToLoadThePlugin) {
  in_a_new_process([] {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread(
          [] { EXPECT_TRUE(large_copy_is_right(Stream({.backend = Backend::plugin}))); });
    }
  });
}

}  // namespace
}  // namespace ovl::test
