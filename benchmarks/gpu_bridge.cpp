// Lets gpu_report.py run the SDK through ctypes, on PyTorch's own memory and stream.

#include <functional>
#include <openvino_like/openvino_like.hpp>
#include <string>

#include "type_named.hpp"

namespace {

/// The same layout as Buffer in gpu_report.py.
struct Buffer {
  void* base;
  std::size_t bytes;
  const char* type;
  /// "device", "pinned" or "pageable".
  const char* place;
  std::size_t offset;
  std::size_t rank;
  const std::int64_t* shape;
  const std::int64_t* strides;
};

struct Bridge {
  ovl::Device device;
  ovl::Stream stream;
  std::function<void()> job;
  std::string error;
};

Bridge& bridge() {
  static auto* const state = new Bridge;
  return *state;
}

ovl::Tensor wrap(const Buffer& buffer) {
  const std::string place = buffer.place;
  const ovl::MemorySpace space = place == "device"   ? bridge().device
                                 : place == "pinned" ? ovl::pinned(bridge().device)
                                                     : ovl::MemorySpace();
  return ovl::Tensor::wrap(bench::type_named(buffer.type),
                           {buffer.shape, buffer.shape + buffer.rank}, buffer.base, buffer.bytes,
                           {.strides = {buffer.strides, buffer.strides + buffer.rank},
                            .offset = buffer.offset,
                            .space = space});
}

/// Null, or the error.
const char* guarded(const std::function<void()>& body) {
  try {
    body();
    return nullptr;
  } catch (const std::exception& error) {
    bridge().error = error.what();
    return bridge().error.c_str();
  }
}

}  // namespace

extern "C" {

OVL_API const char* bridge_open(const char* device, void* native_stream) {
  return guarded([&] {
    bridge().device = ovl::Core().get_device(device);
    bridge().stream = bridge().device.is_host()
                          ? ovl::Stream()
                          : ovl::Stream::borrow(bridge().device, native_stream);
  });
}

/// `buffers` are the destination, the source, and for "normalize" the mean and the scale.
OVL_API const char* bridge_prepare(const char* kind, const Buffer* buffers) {
  return guarded([&] {
    const ovl::Stream& stream = bridge().stream;
    const ovl::Tensor destination = wrap(buffers[0]);
    const ovl::Tensor source = wrap(buffers[1]);
    if (kind == std::string("create")) {
      bridge().job = [=, &stream, allocator = ovl::Allocator(bridge().device)] {
        const ovl::Tensor created(source.get_element_type(), source.get_shape(), allocator, stream);
      };
    } else if (kind == std::string("normalize")) {
      bridge().job = [=, &stream, mean = wrap(buffers[2]), scale = wrap(buffers[3])] {
        ovl::normalize(source, mean, scale, destination, stream);
      };
    } else {
      bridge().job = [=, &stream] { source.copy_to(destination, stream); };
    }
  });
}

OVL_API const char* bridge_run(std::size_t times) {
  return guarded([&] {
    for (std::size_t turn = 0; turn < times; ++turn) {
      bridge().job();
    }
  });
}
}
