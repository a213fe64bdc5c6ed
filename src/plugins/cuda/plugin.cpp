// The plugin's table. No exception crosses it.

#include "openvino_like/plugin.h"

#include <cstdio>
#include <new>
#include <utility>

#include "plugins/cuda/gpu.hpp"
#include "plugins/cuda/plan/plan.hpp"

namespace ovl::cuda {
namespace {

template <class Body>
ovl_status guarded(ovl_message* message, const Body& body) noexcept {
  const auto report = [&](ovl_status status, const char* text) {
    std::snprintf(message->text, message->capacity, "%s", text);
    return status;
  };
  try {
    body();
    return OVL_OK;
  } catch (const Failure& failure) {
    return report(failure.status, failure.what());
  } catch (const std::bad_alloc&) {
    return report(OVL_OUT_OF_MEMORY, "out of host memory.");
  } catch (const std::exception& error) {
    return report(OVL_FAILED, error.what());
  }
}

/// An entry with no status to return leaves its failure here, for the next that has one.
class UnreportedFailure {
 public:
  static void keep(const char* text) {
    const std::scoped_lock lock(instance().mutex_);
    instance().text_ = text;
  }

  static void throw_if_any() {
    const std::scoped_lock lock(instance().mutex_);
    if (!instance().text_.empty()) {
      throw Failure(OVL_FAILED,
                    "an earlier release failed in " + std::exchange(instance().text_, {}));
    }
  }

 private:
  static UnreportedFailure& instance() {
    static auto* const failure = new UnreportedFailure;
    return *failure;
  }

  std::mutex mutex_;
  std::string text_;
};

template <class Body>
ovl_status on_gpu(void* device, ovl_message* message, const Body& body) noexcept {
  return guarded(message, [&] {
    const Gpu& gpu = *static_cast<Gpu*>(device);
    const DeviceScope scope(gpu.ordinal());
    body(gpu);
  });
}

template <class Body>
void release_on_gpu(void* device, const Body& body) noexcept {
  char text[256];
  ovl_message message{text, sizeof text};
  if (on_gpu(device, &message, [&](const Gpu&) { body(); }) != OVL_OK) {
    guarded(&message, [&] { UnreportedFailure::keep(text); });
  }
}

cudaStream_t as_stream(void* stream) {
  if (stream == cudaStreamPerThread) {
    throw Failure(
        OVL_FAILED,
        "cudaStreamPerThread cannot be borrowed, since it names another stream on each thread.");
  }
  return static_cast<cudaStream_t>(stream);
}

/// For what a graph must not hold. It would own the memory, and its events never complete for the
/// host.
cudaStream_t uncaptured(void* stream) {
  if (is_held_by_a_capture(as_stream(stream))) {
    throw Failure(OVL_FAILED,
                  "this needs memory or an event, so it cannot be captured in a CUDA graph.");
  }
  return as_stream(stream);
}

cudaStream_t uncaptured(std::uint32_t memory, void* stream) {
  return memory == OVL_MEMORY_PINNED ? nullptr : uncaptured(stream);
}

cudaEvent_t as_event(void* event) { return static_cast<cudaEvent_t>(event); }

ovl_status count_devices(std::uint32_t* count, ovl_message* message) {
  // Without a driver or a GPU there are no devices, and the message says why.
  int found = 0;
  const ovl_status status = guarded(message, [&] {
    int driver = 0;
    check(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
    if (driver == 0) {
      throw Failure(OVL_FAILED, "no NVIDIA driver is installed.");
    }
    check(cudaGetDeviceCount(&found), "cudaGetDeviceCount");
  });
  *count = status == OVL_OK ? static_cast<std::uint32_t>(found) : 0;
  return OVL_OK;
}

ovl_status open_device(std::uint32_t index, void** device, ovl_device_info* info,
                       ovl_message* message) {
  return guarded(message, [&] {
    const DeviceScope scope(static_cast<int>(index));
    *device = &Gpu::open(static_cast<int>(index), *info);
  });
}

ovl_status submit(void* device, const ovl_context* context, const ovl_op* const* ops,
                  std::size_t count, ovl_message* message) {
  return on_gpu(device, message, [&](const Gpu& gpu) {
    for (std::size_t index = 0; index < count; ++index) {
      if (!has_kernels(*ops[index])) {
        throw Failure(OVL_UNSUPPORTED, "there is no kernel for this operation.");
      }
    }
    gpu.run({ops, count},
            context->size > offsetof(ovl_context, unordered) && context->unordered != 0,
            as_stream(context->stream));
  });
}

ovl_status allocate(void* device, std::uint32_t memory, std::size_t bytes, std::size_t alignment,
                    void* stream, void** base, ovl_message* message) {
  return on_gpu(device, message, [&](const Gpu& gpu) {
    *base = gpu.allocate(memory, bytes, alignment, uncaptured(memory, stream));
  });
}

void deallocate(void* device, std::uint32_t memory, void* base, std::size_t bytes, void* stream) {
  release_on_gpu(device, [&] {
    static_cast<Gpu*>(device)->deallocate(
        memory, base, bytes, memory == OVL_MEMORY_PINNED ? nullptr : as_stream(stream));
  });
}

ovl_status trim(void* device, std::size_t keep_bytes, ovl_memory_report* report,
                ovl_message* message) {
  return on_gpu(device, message, [&](const Gpu& gpu) { *report = gpu.trim(keep_bytes); });
}

ovl_status create_stream(void* device, void** stream, ovl_message* message) {
  return on_gpu(device, message, [&](const Gpu&) {
    // A blocking stream is ordered with the legacy default stream, and so with a plain cudaMemcpy.
    cudaStream_t created = nullptr;
    check(cudaStreamCreateWithFlags(&created, cudaStreamDefault), "cudaStreamCreateWithFlags");
    *stream = created;
  });
}

void destroy_stream(void* device, void* stream) {
  release_on_gpu(device, [&] { check(cudaStreamDestroy(as_stream(stream)), "cudaStreamDestroy"); });
}

ovl_status record_event(void* device, void* stream, void** event, ovl_message* message) {
  return on_gpu(device, message, [&](const Gpu& gpu) {
    cudaStream_t target = uncaptured(stream);
    gpu.free_postponed(target);
    cudaEvent_t created = nullptr;
    check(cudaEventCreateWithFlags(&created, cudaEventDisableTiming), "cudaEventCreateWithFlags");
    if (const cudaError_t result = cudaEventRecord(created, target); result != cudaSuccess) {
      check(cudaEventDestroy(created), "cudaEventDestroy");
      check(result, "cudaEventRecord");
    }
    *event = created;
  });
}

ovl_status wait_event(void* device, void* event, std::uint32_t mode, void* stream,
                      ovl_message* message) {
  bool ready = true;
  const ovl_status status = on_gpu(device, message, [&](const Gpu&) {
    if (mode == OVL_WAIT_STREAM) {
      check(cudaStreamWaitEvent(uncaptured(stream), as_event(event), 0), "cudaStreamWaitEvent");
    } else if (mode == OVL_WAIT_HOST) {
      check(cudaEventSynchronize(as_event(event)), "cudaEventSynchronize");
      UnreportedFailure::throw_if_any();
    } else {
      const cudaError_t result = cudaEventQuery(as_event(event));
      ready = result != cudaErrorNotReady;
      check(ready ? result : cudaSuccess, "cudaEventQuery");
    }
  });
  return ready ? status : OVL_NOT_READY;
}

void destroy_event(void* device, void* event) {
  release_on_gpu(device, [&] { check(cudaEventDestroy(as_event(event)), "cudaEventDestroy"); });
}

constexpr ovl_plugin kTable{sizeof(ovl_plugin), OVL_ABI_MAJOR, OVL_ABI_MINOR, "CUDA",
                            count_devices,      open_device,   submit,        allocate,
                            deallocate,         trim,          create_stream, destroy_stream,
                            record_event,       wait_event,    destroy_event, nullptr};

}  // namespace
}  // namespace ovl::cuda

const ovl_plugin* ovl_get_plugin() { return &ovl::cuda::kTable; }
