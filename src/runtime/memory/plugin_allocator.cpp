#include "runtime/memory/plugin_allocator.hpp"

#include <algorithm>

#include "runtime/access.hpp"
#include "runtime/devices/device_impl.hpp"
#include "runtime/devices/plugin_call.hpp"
#include "runtime/process.hpp"
#include "runtime/streams/stream_impl.hpp"

namespace ovl::detail {
namespace {

class PluginAllocator final : public AllocatorImpl {
 public:
  explicit PluginAllocator(const MemorySpace& space)
      : space_(space),
        device_(*Access::impl(space.device())),
        memory_(space.is_pinned() ? OVL_MEMORY_PINNED : OVL_MEMORY_DEVICE) {}

  void* allocate(std::size_t bytes, std::size_t alignment) override {
    void* block = allocate_on({}, bytes, alignment);
    if (is_stream_ordered()) {
      try {
        device_.default_stream.synchronize();
      } catch (...) {
        deallocate(block, bytes, alignment);
        throw;
      }
    }
    return block;
  }

  void deallocate(void* block, std::size_t bytes, std::size_t /*alignment*/) override {
    free(block, bytes, {});
  }

  void* allocate_on(const Stream& stream, std::size_t bytes, std::size_t alignment) override {
    constexpr const char* kCall = "Allocator::allocate";
    device_.require_usable(kCall);
    void* block = nullptr;
    Message message;
    const auto attempt = [&] {
      return device_.table->allocate(device_.handle, memory_, std::max<std::size_t>(bytes, 1),
                                     alignment, queue_for(device_, stream).handle(), &block,
                                     message.get());
    };
    ovl_status status = attempt();
    if (status == OVL_OUT_OF_MEMORY) {
      // Frees that are still queued, and idle blocks of other sizes, may make room.
      stream_for(device_, stream).synchronize();
      const MemoryUsage usage = space_.device().trim();
      status = attempt();
      if (status == OVL_OUT_OF_MEMORY) {
        fail(ErrorCode::out_of_memory, kCall, "out of memory on ", space_, " for ", bytes,
             " bytes, with ", usage.live_bytes, " live and ", usage.reserved_bytes,
             " reserved on the device: ", message.text());
      }
    }
    if (status != OVL_OK) {
      fail_plugin_call(kCall, device_.name, status, message);
    }
    return block;
  }

  void deallocate_on(const Stream& stream, void* block, std::size_t bytes,
                     std::size_t /*alignment*/) override {
    if (!is_stream_ordered()) {
      stream.synchronize();
    }
    free(block, bytes, stream);
  }

  bool is_equal(const AllocatorImpl& other) const noexcept override { return this == &other; }
  MemorySpace memory_space() const override { return space_; }
  bool is_stream_ordered() const override { return !space_.is_pinned(); }

 private:
  void free(void* block, std::size_t bytes, const Stream& stream) const {
    if (!forked_or_exiting.load()) {
      device_.table->deallocate(device_.handle, memory_, block, std::max<std::size_t>(bytes, 1),
                                queue_for(device_, stream).handle());
    }
  }

  MemorySpace space_;
  const DeviceImpl& device_;
  std::uint32_t memory_;
};

}  // namespace

Allocator make_plugin_allocator(const MemorySpace& space) {
  return std::make_shared<PluginAllocator>(space);
}

}  // namespace ovl::detail
