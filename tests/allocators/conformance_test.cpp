// What every allocator must do, alone or stacked. A new one joins with a struct and a place in
// Stacks.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>

#include "support/expect_error.hpp"
#include "support/fake_device.hpp"
#include "support/mock_allocator.hpp"
#include "support/random_layout.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using testing::Each;

struct Pooled {
  static Allocator over(const Allocator& upstream) {
    return std::make_shared<PoolAllocator>(upstream);
  }
};
struct Arena {
  static Allocator over(const Allocator& upstream) {
    return std::make_shared<ArenaAllocator>(32 << 20, upstream);
  }
};
struct Tracking {
  static Allocator over(const Allocator& upstream) {
    return std::make_shared<TrackingAllocator>(upstream);
  }
};
struct Callbacks {
  static Allocator over(const Allocator& upstream) {
    return make_allocator(
        [=](std::size_t bytes, std::size_t alignment) {
          return upstream.allocate(bytes, alignment);
        },
        [=](void* block, std::size_t bytes, std::size_t alignment) {
          upstream.deallocate(block, bytes, alignment);
        },
        upstream.memory_space());
  }
};
/// To std::pmr and back.
struct Pmr {
  static Allocator over(const Allocator& upstream) {
    const auto resource = std::make_shared<MemoryResource>(upstream);
    const Allocator inner = make_allocator(*resource);
    return make_allocator(
        [resource, inner](std::size_t bytes, std::size_t alignment) {
          return inner.allocate(bytes, alignment);
        },
        [inner](void* block, std::size_t bytes, std::size_t alignment) {
          inner.deallocate(block, bytes, alignment);
        },
        upstream.memory_space());
  }
};
template <class Outer, class Inner>
struct On {
  static Allocator over(const Allocator& upstream) { return Outer::over(Inner::over(upstream)); }
};

template <class Stack>
class AnyAllocator : public testing::Test {
 protected:
  AnyAllocator() {
    ON_CALL(*upstream_, allocate)
        .WillByDefault([this](std::size_t bytes, std::size_t alignment) -> void* {
          if (failing_ || bytes > (1U << 30)) {
            return nullptr;
          }
          void* block = Allocator().allocate(bytes, alignment);
          const std::scoped_lock lock(mutex_);
          live_[block] = {bytes, alignment};
          return block;
        });
    ON_CALL(*upstream_, deallocate)
        .WillByDefault([this](void* block, std::size_t bytes, std::size_t alignment) {
          const std::scoped_lock lock(mutex_);
          EXPECT_EQ(live_[block], std::pair(bytes, alignment));
          live_.erase(block);
          Allocator().deallocate(block, bytes, alignment);
        });
  }
  void TearDown() override { EXPECT_THAT(live_, testing::IsEmpty()); }

  /// Keeps a few blocks alive, each filled with a byte of its own, which must still be there at the
  /// end.
  static void churn(const Allocator& allocator, std::uint64_t seed) {
    struct Block {
      std::uint8_t* first = nullptr;
      std::size_t bytes = 0;
      std::size_t alignment = 1;
      std::uint8_t mark = 0;
    };
    Random random(seed);
    std::vector<Block> blocks(24);
    const auto release = [&](const Block& block) {
      EXPECT_EQ(
          static_cast<std::size_t>(std::count(block.first, block.first + block.bytes, block.mark)),
          block.bytes);
      allocator.deallocate(block.first, block.bytes, block.alignment);
    };
    for (int turn = 0; turn < 600; ++turn) {
      Block& block = blocks[random.below(blocks.size())];
      release(block);
      block = {nullptr, random.below(std::size_t{2} << random.below(14)),
               std::size_t{1} << random.below(13), static_cast<std::uint8_t>(random.bits())};
      block.first = static_cast<std::uint8_t*>(allocator.allocate(block.bytes, block.alignment));
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block.first) % block.alignment, 0U);
      std::memset(block.first, block.mark, block.bytes);
    }
    std::for_each(blocks.begin(), blocks.end(), release);
  }

  std::mutex mutex_;
  std::map<void*, std::pair<std::size_t, std::size_t>> live_;
  std::atomic<bool> failing_ = false;
  std::shared_ptr<MockAllocator> upstream_ = std::make_shared<testing::NiceMock<MockAllocator>>();
};

using Stacks = testing::Types<Pooled, Arena, Tracking, Callbacks, Pmr, On<Pooled, Pooled>,
                              On<Tracking, On<Pooled, Arena>>, On<Arena, On<Pooled, Tracking>>>;
TYPED_TEST_SUITE(AnyAllocator, Stacks, testing::internal::DefaultNameGenerator);

TYPED_TEST(AnyAllocator, BlocksAreAlignedApartAndReleasedAsTheyWereAskedFor) {
  this->churn(TypeParam::over(this->upstream_), 1);
}

TYPED_TEST(AnyAllocator, ThreadsShareItAndFreeEachOthersBlocks) {
  const Allocator allocator = TypeParam::over(this->upstream_);
  std::vector<Tensor> outliving(4);
  {
    std::vector<std::jthread> threads;
    for (std::size_t index = 0; index < outliving.size(); ++index) {
      threads.emplace_back([&, index] {
        outliving[index] = full(element::u8, {100}, index, allocator);
        this->churn(allocator, index);
      });
    }
  }
  EXPECT_THAT(ints(outliving[3]), Each(3));
}

TYPED_TEST(AnyAllocator, FailureLeavesItUsable) {
  const Allocator allocator = TypeParam::over(this->upstream_);
  const Tensor kept = full(element::u8, {100}, 7, allocator);
  EXPECT_ERROR(invalid_argument, "alignment 3", allocator.allocate(8, 3));
  for (const std::size_t bytes : {std::size_t{1} << 40, unlimited - 10, unlimited}) {
    EXPECT_ERROR(out_of_memory, std::to_string(bytes), allocator.allocate(bytes));
  }
  this->failing_ = true;
  EXPECT_ERROR(out_of_memory, "67108864 bytes", allocator.allocate(64 << 20));
  this->failing_ = false;
  this->churn(allocator, 2);
  EXPECT_THAT(ints(kept), Each(7));
}

TYPED_TEST(AnyAllocator, TensorsKeepTheWholeStackAlive) {
  const Tensor view = counting({4}).clone(TypeParam::over(this->upstream_))[3];
  EXPECT_THAT(ints(view), Each(3));
}

TYPED_TEST(AnyAllocator, ServesDeviceAndPinnedMemoryInStreamOrder) {
  fake::register_plugins();
  const Device device = Core().get_device("FAKE:0");
  for (const MemorySpace& space : {MemorySpace(device), pinned(device)}) {
    if (std::is_same_v<TypeParam, Pmr> && !space.is_host()) {
      EXPECT_ERROR(not_on_host, "FAKE:0", TypeParam::over(space));
      continue;
    }
    const Allocator allocator = TypeParam::over(space);
    const Stream slow(device);
    const Stream fast(device);
    const Tensor copy = full(element::u8, {100}, 7, allocator, slow).clone(device, slow);
    const Tensor next = full(element::u8, {100}, 8, allocator, fast);
    fast.synchronize();
    EXPECT_EQ(next.get_memory_space(), space);
    EXPECT_THAT(ints(copy), Each(7));
  }
  fake::drain();
  device.trim();
  EXPECT_THAT(fake::take_violations(), testing::IsEmpty());
}

TYPED_TEST(AnyAllocator, ChildOfAForkAllocatesWhileTheParentIsBusy) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "The sanitisers' own malloc may be locked in the child.";
#endif
  const Allocator allocator = TypeParam::over({});
  const std::jthread busy([&](const std::stop_token& stop) {
    for (int turn = 0; !stop.stop_requested() && turn < 300000; ++turn) {
      allocator.deallocate(allocator.allocate(8), 8);
    }
  });
  for (int turn = 0; turn < 10; ++turn) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(ints(counting({5000}).clone(allocator))[4999] == 4999 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
}

}  // namespace
}  // namespace ovl::test
