#pragma once

// The state of the fake devices, for their own files. Hold its mutex.

#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "support/fake_device.hpp"

namespace ovl::test::fake {

struct Queue {
  void run_to(std::size_t count) {
    while (done < count) {
      const std::function<void()> task = std::move(tasks.front());
      tasks.pop_front();
      task();
      ++done;
    }
  }
  std::size_t length() const { return done + tasks.size(); }

  std::deque<std::function<void()>> tasks;
  std::size_t done = 0;
  bool destroyed = false;
  bool failed = false;
};

struct Block {
  std::byte* bytes;
  std::size_t size;
  std::uint32_t memory;
  std::uint32_t device;
  bool ready;
};

struct Board {
  std::uint32_t index;
  bool flat_only;
};

struct World {
  std::mutex mutex;
  std::deque<Queue> queues;
  std::map<std::uintptr_t, Block> blocks;
  /// No x86-64 or Arm process can map such an address.
  std::uintptr_t next_address = std::uintptr_t{0x5A} << 48;
  std::size_t device_bytes = 0;
  std::size_t device_limit = std::size_t{1} << 34;
  std::size_t calls_to_failure = 0;
  bool has_failed_a_call = false;
  bool fails_next_copy = false;
  Counters counters;
  std::vector<std::string> violations;
};

inline World& world() {
  static auto* const state = new World;
  return *state;
}

/// The real address of `address`, if its bytes [low, high) lie in one live block. Otherwise null.
inline std::byte* resolve(const void* address, std::int64_t low, std::int64_t high,
                          std::uint32_t memory, std::uint32_t device) {
  const auto at = reinterpret_cast<std::uintptr_t>(address);
  if (auto found = world().blocks.upper_bound(at); found != world().blocks.begin()) {
    const auto& [base, block] = *--found;
    const auto offset = static_cast<std::int64_t>(at - base);
    if (block.ready && block.memory == memory &&
        (memory == OVL_MEMORY_PINNED || block.device == device) && offset + low >= 0 &&
        offset + high <= static_cast<std::int64_t>(block.size)) {
      return block.bytes + offset;
    }
  }
  world().violations.emplace_back("memory was used outside its life or its bounds");
  return nullptr;
}

}  // namespace ovl::test::fake
