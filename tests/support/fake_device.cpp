#include "support/fake_device.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <utility>

#include "support/fake_batch.hpp"

namespace ovl::test::fake {
namespace {

constexpr int kPoison = 0xDD;

struct Event {
  Queue* queue;
  std::size_t position;
};

Queue& live_queue(void* stream) {
  Queue& queue = *static_cast<Queue*>(stream);
  if (queue.destroyed) {
    world().violations.emplace_back("a destroyed stream was used");
  }
  return queue;
}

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
    if (!std::all_of(ops, ops + count, [&](const ovl_op* op) {
          return accepts(*static_cast<Board*>(device), *op);
        })) {
      return OVL_UNSUPPORTED;
    }
    Queue& queue = live_queue(context->stream);
    if (std::exchange(world().fails_next_copy, false)) {
      queue.tasks.emplace_back([&queue] { queue.failed = true; });
      return OVL_OK;
    }
    queue.tasks.emplace_back(
        task_for(*static_cast<Board*>(device), {ops, count}, context->unordered != 0));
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

ovl_plugin table(const char* name, bool flat_only) {
  return flat_only ? make_table<true>(name) : make_table<false>(name);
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
