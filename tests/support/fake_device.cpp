#include "support/fake_device.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <mutex>
#include <utility>

#include "support/emulated_gpu.hpp"

namespace ovl::test::fake {
namespace {

constexpr int kPoison = 0xDD;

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

struct Event {
  Queue* queue;
  std::size_t position;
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

World& world() {
  static auto* const state = new World;
  return *state;
}

Queue& live_queue(void* stream) {
  Queue& queue = *static_cast<Queue*>(stream);
  if (queue.destroyed) {
    world().violations.emplace_back("a destroyed stream was used");
  }
  return queue;
}

/// The real address of `address`, if its bytes [low, high) lie in one live block. Otherwise null.
std::byte* resolve(const void* address, std::int64_t low, std::int64_t high, std::uint32_t memory,
                   std::uint32_t device) {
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

/// A descriptor that owns what it points to.
class QueuedCopy {
 public:
  explicit QueuedCopy(const ovl_copy_op& copy)
      : copy_(copy), extents_(copy.extents, copy.extents + copy.rank) {
    for (const ovl_operand* operand : operands()) {
      strides_.emplace_back(operand->strides, operand->strides + copy.rank);
    }
    if (copy.src.memory == OVL_MEMORY_INLINE) {
      std::memcpy(value_.data(), numeric::first_byte(copy.src), numeric::type_of(copy.src).size());
    }
  }

  void operator()() {
    copy_.extents = extents_.data();
    auto strides = strides_.begin();
    for (ovl_operand* operand : operands()) {
      operand->strides = (strides++)->data();
      if (!point_at_real_memory(*operand)) {
        return;
      }
    }
    ++world().counters.copies_run;
    if (cuda::is_flat(copy_)) {
      const std::size_t bytes =
          static_cast<std::size_t>(extents_[0]) * numeric::type_of(copy_.dst).size();
      std::memcpy(numeric::first_byte(copy_.dst), numeric::first_byte(copy_.src), bytes);
      const bool local =
          copy_.src.memory == copy_.dst.memory && copy_.src.device == copy_.dst.device;
      world().counters.bytes_over_links += local ? 0 : bytes;
    } else {
      // A low limit makes ordinary tests split as only vast tensors would.
      cuda::for_each_launch(
          copy_, [](const cuda::Launch& launch) { emulate(launch); }, 50000);
    }
  }

 private:
  std::vector<ovl_operand*> operands() {
    std::vector all{&copy_.dst, &copy_.src, &copy_.a, &copy_.b};
    all.resize(copy_.transform == OVL_TRANSFORM_NONE ? 2 : 4);
    return all;
  }

  bool point_at_real_memory(ovl_operand& operand) {
    if (operand.memory == OVL_MEMORY_INLINE) {
      operand.base = value_.data();
      operand.offset = 0;
      return true;
    }
    std::int64_t low = operand.offset;
    std::int64_t high = operand.offset + 1;
    for (std::size_t axis = 0; axis < extents_.size(); ++axis) {
      (operand.strides[axis] < 0 ? low : high) += (extents_[axis] - 1) * operand.strides[axis];
    }
    const auto width = static_cast<std::int64_t>(numeric::type_of(operand).size());
    operand.base = resolve(operand.base, low * width, high * width, operand.memory, operand.device);
    return operand.base != nullptr;
  }

  ovl_copy_op copy_;
  std::vector<std::int64_t> extents_;
  std::vector<std::vector<std::int64_t>> strides_;
  std::array<std::byte, 16> value_{};
};

ovl_status report(ovl_status status, ovl_message* message, const char* text) {
  std::snprintf(message->text, message->capacity, "%s", text);
  return status;
}

template <class Body>
ovl_status fallible(ovl_message* message, const Body& body) {
  const std::scoped_lock lock(world().mutex);
  if (world().calls_to_failure != 0 && --world().calls_to_failure == 0) {
    world().has_failed_a_call = true;
    return report(OVL_FAILED, message, "injected failure");
  }
  return body();
}

ovl_status submit(void* device, const ovl_context* context, const ovl_op* const* ops,
                  std::size_t count, ovl_message* message) {
  return fallible(message, [&]() -> ovl_status {
    const Board& board = *static_cast<Board*>(device);
    for (std::size_t index = 0; index < count; ++index) {
      const auto& copy = *reinterpret_cast<const ovl_copy_op*>(ops[index]);
      const bool from_peer = copy.src.memory == OVL_MEMORY_DEVICE && copy.src.device != board.index;
      const bool crosses =
          from_peer || copy.src.memory == OVL_MEMORY_PINNED || copy.dst.memory == OVL_MEMORY_PINNED;
      if (crosses && !cuda::is_flat(copy)) {
        world().violations.emplace_back("a transfer was not flat");
      }
      if (board.flat_only ? from_peer || !cuda::is_flat(copy) : !cuda::has_kernels(copy.op)) {
        return OVL_UNSUPPORTED;
      }
    }
    Queue& queue = live_queue(context->stream);
    for (std::size_t index = 0; index < count; ++index) {
      if (std::exchange(world().fails_next_copy, false)) {
        queue.tasks.emplace_back([&queue] { queue.failed = true; });
      } else {
        queue.tasks.emplace_back(QueuedCopy(*reinterpret_cast<const ovl_copy_op*>(ops[index])));
      }
    }
    return OVL_OK;
  });
}

ovl_status allocate(void* device, std::uint32_t memory, std::size_t bytes,
                    std::size_t /*alignment*/, void* stream, void** base, ovl_message* message) {
  return fallible(message, [&]() -> ovl_status {
    const bool pinned = memory == OVL_MEMORY_PINNED;
    if (!pinned && world().device_bytes + bytes > world().device_limit) {
      return report(OVL_OUT_OF_MEMORY, message, "the board is full");
    }
    auto* real = static_cast<std::byte*>(::operator new (bytes, std::align_val_t{256}));
    std::memset(real, kPoison, bytes);
    const std::uintptr_t address =
        pinned ? reinterpret_cast<std::uintptr_t>(real) : world().next_address;
    world().blocks[address] = {real, bytes, memory, static_cast<Board*>(device)->index, pinned};
    ++world().counters.allocations;
    ++(pinned ? world().counters.live_pinned_blocks : world().counters.live_device_blocks);
    if (!pinned) {
      world().next_address += (bytes + 8191) / 4096 * 4096;
      world().device_bytes += bytes;
      live_queue(stream).tasks.emplace_back([address] { world().blocks.at(address).ready = true; });
    }
    *base = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
    return OVL_OK;
  });
}

void deallocate(void* /*device*/, std::uint32_t memory, void* base, std::size_t bytes,
                void* stream) {
  const std::scoped_lock lock(world().mutex);
  const auto release = [=] {
    const auto block = world().blocks.find(reinterpret_cast<std::uintptr_t>(base));
    if (block == world().blocks.end() || !block->second.ready || block->second.size != bytes) {
      world().violations.emplace_back("a block was freed twice, too early, or with another size");
      return;
    }
    std::memset(block->second.bytes, kPoison, bytes);
    ::operator delete (block->second.bytes, std::align_val_t{256});
    world().blocks.erase(block);
    --(memory == OVL_MEMORY_PINNED ? world().counters.live_pinned_blocks
                                   : world().counters.live_device_blocks);
    world().device_bytes -= memory == OVL_MEMORY_PINNED ? 0 : bytes;
  };
  if (memory == OVL_MEMORY_PINNED) {
    release();
  } else {
    live_queue(stream).tasks.emplace_back(release);
  }
}

ovl_status wait_event(void* /*device*/, void* handle, std::uint32_t mode, void* stream,
                      ovl_message* message) {
  return fallible(message, [&]() -> ovl_status {
    const Event event = *static_cast<Event*>(handle);
    if (mode == OVL_WAIT_STREAM) {
      live_queue(stream).tasks.emplace_back([event] { event.queue->run_to(event.position); });
      return OVL_OK;
    }
    if (mode == OVL_WAIT_POLL) {
      return event.queue->done >= event.position ? OVL_OK : OVL_NOT_READY;
    }
    ++world().counters.host_waits;
    event.queue->run_to(event.position);
    return std::exchange(event.queue->failed, false) ? report(OVL_FAILED, message, "a copy faulted")
                                                     : OVL_OK;
  });
}

template <bool kFlatOnly>
ovl_plugin make_table(const char* name) {
  ovl_plugin table{};
  table.size = sizeof table;
  table.abi_major = OVL_ABI_MAJOR;
  table.name = name;
  table.count_devices = [](std::uint32_t* count, ovl_message*) -> ovl_status {
    *count = 2;
    return OVL_OK;
  };
  table.open_device = [](std::uint32_t index, void** device, ovl_device_info*,
                         ovl_message*) -> ovl_status {
    static std::array<Board, 2> boards{{{0, kFlatOnly}, {1, kFlatOnly}}};
    *device = &boards.at(index);
    return OVL_OK;
  };
  table.submit = submit;
  table.allocate = allocate;
  table.deallocate = deallocate;
  table.trim = [](void*, std::size_t, ovl_memory_report* usage, ovl_message* message) {
    return fallible(message, [&] {
      *usage = {world().device_bytes, world().device_bytes};
      return OVL_OK;
    });
  };
  table.create_stream = [](void*, void** stream, ovl_message* message) {
    return fallible(message, [&] {
      *stream = &world().queues.emplace_back();
      return OVL_OK;
    });
  };
  table.destroy_stream = [](void*, void* stream) { destroy_native_stream(stream); };
  table.record_event = [](void*, void* stream, void** event, ovl_message* message) {
    return fallible(message, [&] {
      Queue& queue = live_queue(stream);
      *event = new Event{&queue, queue.length()};
      ++world().counters.events;
      ++world().counters.live_events;
      return OVL_OK;
    });
  };
  table.wait_event = wait_event;
  table.destroy_event = [](void*, void* event) {
    const std::scoped_lock lock(world().mutex);
    delete static_cast<Event*>(event);
    --world().counters.live_events;
  };
  return table;
}

template <class Body>
auto locked(const Body& body) {
  const std::scoped_lock lock(world().mutex);
  return body(world());
}

}  // namespace

void register_plugins() {
  static const ovl_plugin kFake = make_table<false>("FAKE");
  static const ovl_plugin kFlat = make_table<true>("FLAT");
  Core().register_plugin(kFake);
  Core().register_plugin(kFlat);
}

Counters counters() {
  return locked([](World& w) { return w.counters; });
}

std::vector<std::string> take_violations() {
  return locked([](World& w) { return std::exchange(w.violations, {}); });
}

bool fail_call(std::size_t n) {
  return locked([&](World& w) {
    w.calls_to_failure = n;
    return std::exchange(w.has_failed_a_call, false);
  });
}

void fail_next_copy() {
  locked([](World& w) { w.fails_next_copy = true; });
}

void limit_device_memory(std::size_t bytes) {
  locked([&](World& w) { w.device_limit = bytes; });
}

void* create_native_stream() {
  return locked([](World& w) { return &w.queues.emplace_back(); });
}

void destroy_native_stream(void* stream) {
  locked([&](World&) { live_queue(stream).destroyed = true; });
}

void queue_native_memset(void* stream, void* address, int byte, std::size_t bytes) {
  locked([&](World&) {
    live_queue(stream).tasks.emplace_back([=] {
      if (std::byte* real =
              resolve(address, 0, static_cast<std::int64_t>(bytes), OVL_MEMORY_DEVICE, 0)) {
        std::memset(real, byte, bytes);
      }
    });
  });
}

void drain() {
  locked([](World& w) {
    for (Queue& queue : w.queues) {
      queue.run_to(queue.length());
    }
  });
}

}  // namespace ovl::test::fake
