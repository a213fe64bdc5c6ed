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
template <class Op>
class Queued {
 public:
  explicit Queued(const Op& op) : op_(op) {
    if (ovl_copy_op* copy = copy_in(op_)) {
      extents_.assign(copy->extents, copy->extents + copy->rank);
      for (const ovl_operand* operand : operands_of(*copy)) {
        strides_.emplace_back(operand->strides, operand->strides + copy->rank);
        if (operand->memory == OVL_MEMORY_INLINE) {
          const std::byte* value = numeric::first_element(*operand);
          values_.emplace_back(value, value + numeric::type_of(*operand).size());
        }
      }
    }
  }

  /// Null if its memory is not live.
  const ovl_op* resolved() {
    if (ovl_copy_op* copy = copy_in(op_)) {
      copy->extents = extents_.data();
      auto strides = strides_.begin();
      for (ovl_operand* operand : operands_of(*copy)) {
        operand->strides = (strides++)->data();
      }
    }
    return point_at_real_memory(op_) ? &op_.op : nullptr;
  }

 private:
  static ovl_copy_op* copy_in(Op& op) {
    if constexpr (std::is_same_v<Op, ovl_copy_op>) {
      return &op;
    } else if constexpr (std::is_same_v<Op, ovl_index_op>) {
      return &op.row;
    } else {
      return nullptr;
    }
  }

  static std::vector<ovl_operand*> operands_of(ovl_copy_op& copy) {
    std::vector all{&copy.dst, &copy.src, &copy.a, &copy.b};
    all.resize(copy.transform == OVL_TRANSFORM_NONE ? 2 : 4);
    return all;
  }

  /// For `count` elements `step` apart, and around each the copy's axes if it has strides.
  bool resolve_operand(ovl_operand& operand, std::int64_t count = 1, std::int64_t step = 1) {
    if (operand.memory == OVL_MEMORY_INLINE) {
      operand.base = values_[values_used_++].data();
      operand.offset = 0;
      return true;
    }
    std::int64_t low = operand.offset;
    std::int64_t high = operand.offset + 1;
    (step < 0 ? low : high) += (count - 1) * step;
    for (std::size_t axis = 0; operand.strides != nullptr && axis < extents_.size(); ++axis) {
      (operand.strides[axis] < 0 ? low : high) += (extents_[axis] - 1) * operand.strides[axis];
    }
    const std::int64_t bits = ovl_storage_bits(operand.type);
    operand.base = resolve(operand.base, low * bits >> 3, (high * bits + 7) >> 3, operand.memory,
                           operand.device);
    return operand.base != nullptr;
  }

  static bool is_live(const ovl_fault* fault) {
    return resolve(fault, 0, sizeof *fault, OVL_MEMORY_PINNED, 0) != nullptr;
  }

  bool point_at_real_memory(ovl_copy_op& copy) {
    return std::ranges::all_of(operands_of(copy),
                               [&](ovl_operand* operand) { return resolve_operand(*operand); });
  }
  bool point_at_real_memory(ovl_index_op& op) {
    const bool gathers = op.op.kind == OVL_OP_GATHER;
    return resolve_operand(op.row.dst, gathers ? op.count : op.limit, op.dst_step) &&
           resolve_operand(op.row.src, gathers ? op.limit : op.count, op.src_step) &&
           resolve_operand(op.indices, op.count) && is_live(op.fault);
  }
  bool point_at_real_memory(ovl_reduce_op& op) {
    return resolve_operand(op.dst, op.segments * op.width) &&
           resolve_operand(op.src, op.rows * op.width) &&
           resolve_operand(op.splits, op.segments + 1) && is_live(op.fault);
  }
  bool point_at_real_memory(ovl_compare_op& op) {
    return resolve_operand(op.differs) && resolve_operand(op.actual, op.count) &&
           resolve_operand(op.expected, op.count);
  }

  Op op_;
  std::vector<std::int64_t> extents_;
  std::vector<std::vector<std::int64_t>> strides_;
  std::vector<std::vector<std::byte>> values_;
  std::size_t values_used_ = 0;
};

bool is_flat(const ovl_op& op) {
  const auto& copy = reinterpret_cast<const ovl_copy_op&>(op);
  return op.kind == OVL_OP_COPY && numeric::is_plain(copy) &&
         !numeric::type_of(copy.dst).is_packed() && copy.rank == 1 && copy.dst.strides[0] == 1 &&
         copy.src.strides[0] == 1 && copy.src.memory != OVL_MEMORY_INLINE;
}

struct QueuedBatch {
  void operator()() {
    std::vector<const ovl_op*> for_kernels;
    for (auto& queued : ops) {
      const ovl_op* op = std::visit([](auto& whole) { return whole.resolved(); }, queued);
      if (op == nullptr) {
        continue;
      }
      ++world().counters.copies_run;
      const bool crosses = cuda::is_transfer(*op, board->index);
      if (!crosses && !board->flat_only) {
        for_kernels.push_back(op);
        continue;
      }
      const auto& copy = *reinterpret_cast<const ovl_copy_op*>(op);
      const std::size_t bytes =
          static_cast<std::size_t>(copy.extents[0]) * numeric::type_of(copy.dst).size();
      std::memcpy(numeric::first_element(copy.dst), numeric::first_element(copy.src), bytes);
      world().counters.bytes_over_links += crosses ? bytes : 0;
    }
    EmulatedGpu gpu;
    // Low limits make ordinary tests take the paths of vast tensors.
    gpu.most_elements = 50000;
    gpu.least_tiled_elements = 200;
    gpu.most_unshared_bytes = 20000;
    cuda::launch_all(for_kernels, unordered, gpu);
  }

  const Board* board;
  bool unordered;
  std::vector<std::variant<Queued<ovl_copy_op>, Queued<ovl_index_op>, Queued<ovl_reduce_op>,
                           Queued<ovl_compare_op>>>
      ops{};
};

bool accepts(const Board& board, const ovl_op& op) {
  if (!cuda::is_transfer(op, board.index)) {
    return board.flat_only ? is_flat(op) : cuda::has_kernels(op);
  }
  if (!is_flat(op)) {
    world().violations.emplace_back("a transfer was not flat");
  }
  const ovl_operand& source = reinterpret_cast<const ovl_copy_op&>(op).src;
  const bool from_peer = source.memory == OVL_MEMORY_DEVICE && source.device != board.index;
  return is_flat(op) && !(board.flat_only && from_peer);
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
    QueuedBatch batch{static_cast<Board*>(device), context->unordered != 0};
    for (const ovl_op* op : std::span(ops, count)) {
      numeric::visit_descriptor(*op,
                                [&](const auto& whole) { batch.ops.emplace_back(Queued(whole)); });
    }
    queue.tasks.emplace_back(std::move(batch));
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
