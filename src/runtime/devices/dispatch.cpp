#include "runtime/devices/dispatch.hpp"

#include <algorithm>
#include <cstdint>
#include <exception>
#include <limits>

#include "core/conversion_route.hpp"
#include "core/error.hpp"
#include "runtime/devices/plugin_call.hpp"
#include "runtime/devices/registry.hpp"
#include "runtime/process.hpp"

namespace ovl {
namespace detail {
namespace {

/// Lets a plugin call the engine's parallel-for, and keeps its exceptions out of C frames.
struct EngineThreads {
  static ovl_status run(void* state, std::size_t count, ovl_task task, void* task_state) noexcept {
    auto& self = *static_cast<EngineThreads*>(state);
    try {
      (*self.parallel_for)(count, [=](std::size_t index) { task(task_state, index); });
      return OVL_OK;
    } catch (...) {
      self.error = std::current_exception();
      return OVL_FAILED;
    }
  }

  const ParallelFor* parallel_for = nullptr;
  std::exception_ptr error;
};

/// False if the plugin declined.
[[gnu::always_inline]] inline bool submit(const char* call, const DeviceImpl& device,
                                          std::span<const ovl_op* const> ops,
                                          const StreamImpl* stream) {
  ovl_context context{sizeof context, 0, nullptr, nullptr, nullptr, 1};
  EngineThreads engine;
  if (forked_or_exiting.load(std::memory_order_relaxed)) {
    context.max_threads = 1;
  } else if (stream != nullptr) {
    context.max_threads = static_cast<std::uint32_t>(std::min<std::size_t>(
        stream->options.max_threads, std::numeric_limits<std::uint32_t>::max()));
    if (stream->options.parallel_for) {
      engine.parallel_for = &stream->options.parallel_for;
      context.parallel_for = EngineThreads::run;
      context.parallel_for_state = &engine;
    }
  }
  Message message;
  const ovl_status status =
      device.table->submit(device.handle, &context, ops.data(), ops.size(), message.get());
  if (engine.error) {
    std::rethrow_exception(engine.error);
  }
  if (status != OVL_OK && status != OVL_UNSUPPORTED) {
    fail_plugin_call(call, device.name, status, message);
  }
  return status == OVL_OK;
}

[[gnu::always_inline]] inline void choose_and_run(const char* call,
                                                  std::span<const ovl_op* const> ops,
                                                  std::size_t elements, bool plain,
                                                  StreamImpl* stream) {
  if (is_for_plugin(elements, plain, stream)) {
    const DeviceImpl* device = host_device();
    if (device != nullptr && submit(call, *device, ops, stream)) {
      record_backend(stream, Backend::plugin);
      return;
    }
    if (wanted_backend(stream) == Backend::plugin) {
      fail(device == nullptr ? ErrorCode::plugin : ErrorCode::unsupported, call,
           "the stream asks for Backend::plugin, but the CPU plugin ",
           device == nullptr ? "is not loaded. Core::get_plugins gives the reason."
                             : "declined the operation.");
    }
  }
  for (const ovl_op* op : ops) {
    run_portable(*op);
  }
  record_backend(stream, Backend::portable);
}

}  // namespace

void dispatch(const char* call, const ovl_copy_op& copy, std::size_t elements, StreamImpl* stream) {
  const ovl_op* const op = &copy.op;
  choose_and_run(call, {&op, 1}, elements, numeric::is_plain(copy), stream);
}

void dispatch(const char* call, std::span<const ovl_op* const> ops, std::size_t elements,
              StreamImpl* stream) {
  choose_and_run(call, ops, elements, false, stream);
}

}  // namespace detail

}  // namespace ovl
