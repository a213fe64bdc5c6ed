#include "plugins/cuda/gpu.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <limits>
#include <map>
#include <utility>

#include "plugins/cuda/kernels/entries.hpp"
#include "plugins/cuda/plan/plan.hpp"

namespace ovl::cuda {
namespace {

// What the CUDA runtime promises for any allocation.
constexpr std::size_t kAlignment = 256;

/// The driver's cuCtxGetCurrent and cuCtxSetCurrent. Linking them would keep the plugin from
/// loading where there is no driver.
struct Contexts {
  Contexts() {
    if (void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL)) {
      get = reinterpret_cast<decltype(get)>(dlsym(driver, "cuCtxGetCurrent"));
      set = reinterpret_cast<decltype(set)>(dlsym(driver, "cuCtxSetCurrent"));
    }
    if (get == nullptr || set == nullptr) {
      throw Failure(OVL_FAILED, "libcuda.so.1 could not be loaded.");
    }
  }

  static const Contexts& instance() {
    static const Contexts contexts;
    return contexts;
  }

  int (*get)(void**) = nullptr;
  int (*set)(void*) = nullptr;
};

struct OpenGpus {
  std::mutex mutex;
  std::map<int, Gpu*> by_ordinal;
};

OpenGpus& open_gpus() {
  static auto* const gpus = new OpenGpus;
  return *gpus;
}

Gpu& opened(int ordinal) {
  const std::scoped_lock lock(open_gpus().mutex);
  return *open_gpus().by_ordinal.at(ordinal);
}

class StreamLauncher final : public Launcher {
 public:
  StreamLauncher(const Gpu& gpu, cudaStream_t stream) : gpu_(gpu), stream_(stream) {}
  StreamLauncher(const StreamLauncher&) = delete;
  StreamLauncher& operator=(const StreamLauncher&) = delete;
  ~StreamLauncher() {
    if (scratch_ != nullptr) {
      static_cast<void>(cudaFreeAsync(scratch_, stream_));
    }
  }

  void launch(const AnyLaunch& any) override {
    const Grid& grid = grid_of(any);
    void* argument = std::visit([](const void* launch) { return const_cast<void*>(launch); }, any);
    check(cudaLaunchKernel(kernel_of(any), grid.blocks, kBlockThreads, &argument, grid.shared_bytes,
                           stream_),
          "cudaLaunchKernel");
  }

  // A graph can capture memory that is taken and freed within it.
  void* scratch(std::size_t bytes) override {
    release_scratch();
    return scratch_ = gpu_.allocate(OVL_MEMORY_DEVICE, bytes, kAlignment, stream_);
  }

  void release_scratch() {
    if (scratch_ != nullptr) {
      check(cudaFreeAsync(std::exchange(scratch_, nullptr), stream_), "cudaFreeAsync");
    }
  }

 private:
  const Gpu& gpu_;
  cudaStream_t stream_;
  void* scratch_ = nullptr;
};

}  // namespace

void check(cudaError_t result, const char* function) {
  if (result != cudaSuccess) {
    // Otherwise the runtime would report this error again from a later call.
    static_cast<void>(cudaGetLastError());
    throw Failure(result == cudaErrorMemoryAllocation ? OVL_OUT_OF_MEMORY : OVL_FAILED,
                  std::string(function) + ": " + cudaGetErrorString(result) + " (" +
                      cudaGetErrorName(result) + ").");
  }
}

bool is_held_by_a_capture(cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t result = cudaStreamIsCapturing(stream, &capture);
  if (result == cudaErrorStreamCaptureImplicit) {
    static_cast<void>(cudaGetLastError());
    return true;
  }
  check(result, "cudaStreamIsCapturing");
  return capture != cudaStreamCaptureStatusNone;
}

DeviceScope::DeviceScope(int ordinal) {
  if (const int result = Contexts::instance().get(&previous_); result != 0) {
    throw Failure(OVL_FAILED, "cuCtxGetCurrent: error " + std::to_string(result) + ".");
  }
  check(cudaSetDevice(ordinal), "cudaSetDevice");
  if (const cudaError_t result = cudaThreadExchangeStreamCaptureMode(&capture_mode_);
      result != cudaSuccess) {
    Contexts::instance().set(previous_);
    check(result, "cudaThreadExchangeStreamCaptureMode");
  }
}

// These can fail only if the driver is gone, when there is nothing to restore.
DeviceScope::~DeviceScope() {
  cudaThreadExchangeStreamCaptureMode(&capture_mode_);
  Contexts::instance().set(previous_);
}

Gpu& Gpu::open(int ordinal, ovl_device_info& info) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "cudaGetDeviceProperties");
  if (properties.memoryPoolsSupported == 0) {
    throw Failure(OVL_FAILED,
                  std::string(properties.name) + " has no stream-ordered memory pools.");
  }
  const CompareLaunch any{};
  if (cudaFuncAttributes attributes{};
      cudaFuncGetAttributes(&attributes, kernel_of(&any)) != cudaSuccess) {
    const std::string wanted = std::to_string(10 * properties.major + properties.minor);
    throw Failure(OVL_FAILED, std::string("its kernels do not load on ") + properties.name + ": " +
                                  cudaGetErrorString(cudaGetLastError()) +
                                  ". Build it with CMAKE_CUDA_ARCHITECTURES=" + wanted + ".");
  }
  std::snprintf(info.description, sizeof info.description, "%.90s, %zu MiB", properties.name,
                properties.totalGlobalMem >> 20);
  std::snprintf(info.instruction_set, sizeof info.instruction_set, "sm_%d%d", properties.major,
                properties.minor);

  // A pool of our own leaves the settings of the engine's default pool alone.
  cudaMemPoolProps options{};
  options.allocType = cudaMemAllocationTypePinned;
  options.location.type = cudaMemLocationTypeDevice;
  options.location.id = ordinal;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &options), "cudaMemPoolCreate");
  // By default a pool gives all its idle memory back at every wait.
  std::uint64_t keep_all = std::numeric_limits<std::uint64_t>::max();
  if (const cudaError_t result =
          cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all);
      result != cudaSuccess) {
    check(cudaMemPoolDestroy(pool), "cudaMemPoolDestroy");
    check(result, "cudaMemPoolSetAttribute");
  }
  const std::scoped_lock lock(open_gpus().mutex);
  return *(open_gpus().by_ordinal[ordinal] = new Gpu(ordinal, pool));
}

void* Gpu::allocate(std::uint32_t memory, std::size_t bytes, std::size_t alignment,
                    cudaStream_t stream) const {
  if (alignment > kAlignment) {
    throw Failure(OVL_UNSUPPORTED,
                  "CUDA aligns to at most 256 bytes, not " + std::to_string(alignment) + ".");
  }
  if (memory == OVL_MEMORY_PINNED) {
    return pinned_.allocate(bytes);
  }
  void* base = nullptr;
  // A lone nibble is written through the whole word that holds it.
  check(cudaMallocFromPoolAsync(&base, std::max(bytes, (bytes + 3) / 4 * 4), pool_, stream),
        "cudaMallocFromPoolAsync");
  return base;
}

void Gpu::deallocate(std::uint32_t memory, void* base, std::size_t bytes,
                     cudaStream_t stream) const {
  if (memory == OVL_MEMORY_PINNED) {
    pinned_.deallocate(base, bytes);
  } else if (is_held_by_a_capture(stream)) {
    const std::scoped_lock lock(mutex_);
    postponed_.emplace(stream, base);
  } else {
    check(cudaFreeAsync(base, stream), "cudaFreeAsync");
  }
}

void Gpu::free_postponed(cudaStream_t stream) const {
  const std::scoped_lock lock(mutex_);
  while (const auto entry = postponed_.extract(stream)) {
    check(cudaFreeAsync(entry.mapped(), stream), "cudaFreeAsync");
  }
}

ovl_memory_report Gpu::trim(std::size_t keep_bytes) const {
  pinned_.trim(keep_bytes);
  ovl_memory_report report{};
  check(cudaMemPoolTrimTo(pool_, keep_bytes), "cudaMemPoolTrimTo");
  check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrUsedMemCurrent, &report.live_bytes),
        "cudaMemPoolGetAttribute");
  check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrReservedMemCurrent, &report.reserved_bytes),
        "cudaMemPoolGetAttribute");
  return report;
}

void Gpu::run(std::span<const ovl_op* const> ops, bool unordered, cudaStream_t stream) const {
  const auto crosses = [&](const ovl_op* op) {
    return is_transfer(*op, static_cast<std::uint32_t>(ordinal_));
  };
  while (!ops.empty()) {
    const auto count = static_cast<std::size_t>(std::ranges::find_if(ops, crosses) - ops.begin());
    if (count == 0) {
      transfer(*reinterpret_cast<const ovl_copy_op*>(ops.front()), stream);
    } else {
      StreamLauncher launcher(*this, stream);
      launch_all(ops.first(count), unordered, launcher);
      launcher.release_scratch();
    }
    ops = ops.subspan(std::max<std::size_t>(count, 1));
  }
}

void Gpu::transfer(const ovl_copy_op& copy, cudaStream_t stream) const {
  void* to = numeric::first_element(copy.dst);
  const void* from = numeric::first_element(copy.src);
  const std::size_t bytes =
      static_cast<std::size_t>(copy.extents[0]) * numeric::type_of(copy.dst).size();
  const auto source_ordinal = static_cast<int>(copy.src.device);
  if (copy.src.memory == OVL_MEMORY_DEVICE && source_ordinal != ordinal_) {
    opened(source_ordinal).share_pool_with(ordinal_);
    check(cudaMemcpyPeerAsync(to, ordinal_, from, source_ordinal, bytes, stream),
          "cudaMemcpyPeerAsync");
  } else {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "cudaMemcpyAsync");
  }
}

void Gpu::share_pool_with(int reader) {
  const std::scoped_lock lock(mutex_);
  if (readers_.contains(reader)) {
    return;
  }
  int reachable = 0;
  check(cudaDeviceCanAccessPeer(&reachable, reader, ordinal_), "cudaDeviceCanAccessPeer");
  if (reachable != 0) {
    cudaMemAccessDesc access{};
    access.location.type = cudaMemLocationTypeDevice;
    access.location.id = reader;
    access.flags = cudaMemAccessFlagsProtReadWrite;
    check(cudaMemPoolSetAccess(pool_, &access, 1), "cudaMemPoolSetAccess");
  }
  readers_.insert(reader);
}

}  // namespace ovl::cuda
