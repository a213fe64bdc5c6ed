#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <utility>

#include "openvino_like/device.hpp"
#include "openvino_like/export.hpp"
#include "openvino_like/stream.hpp"

namespace ovl {

/// The alignment that tensors ask for: a cache line, and the widest SIMD register.
inline constexpr std::size_t kDefaultAlignment = 64;

/// Derive from this to supply memory. Calls come from whichever thread creates a tensor or drops
/// its last view.
class OVL_API AllocatorImpl {
 public:
  virtual ~AllocatorImpl();

  /// Report failure by returning null or by throwing. Tensors never ask for zero bytes.
  virtual void* allocate(std::size_t bytes, std::size_t alignment) = 0;
  /// Called once for each block, with the size and alignment that `allocate` received.
  virtual void deallocate(void* block, std::size_t bytes, std::size_t alignment) = 0;
  /// Whether either allocator can release the other's blocks.
  virtual bool is_equal(const AllocatorImpl& other) const noexcept = 0;

  /// Override to supply device or pinned memory. It must never change. `deallocate` is then put off
  /// until the device is done with the block.
  virtual MemorySpace memory_space() const { return {}; }

  /// Override all three for device memory that is reused in stream order, without waiting. A block
  /// need be ready only for the later work of `stream`, and is free only after its earlier work.
  /// Keep an Event rather than the Stream, which may be the engine's to destroy.
  virtual bool is_stream_ordered() const { return false; }
  virtual void* allocate_on(const Stream& stream, std::size_t bytes, std::size_t alignment);
  virtual void deallocate_on(const Stream& stream, void* block, std::size_t bytes,
                             std::size_t alignment);
};

/// A shared handle to an AllocatorImpl. Each tensor keeps its allocator alive.
class OVL_API Allocator {
 public:
  /// The process heap, with huge pages for large blocks. In a call that copies a device's tensor,
  /// that device's memory instead.
  Allocator() noexcept = default;

  /// The built-in allocator of a device, or of memory pinned for it.
  Allocator(const MemorySpace& space);
  Allocator(const Device& device) : Allocator(MemorySpace(device)) {}

  /// Throws if `impl` is null.
  template <std::derived_from<AllocatorImpl> Impl>
  Allocator(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {
    require_impl();
  }

  /// Never returns null. A null result or a std::bad_alloc becomes ErrorCode::out_of_memory; other
  /// exceptions from the AllocatorImpl pass through. `alignment` must be a power of two.
  void* allocate(std::size_t bytes, std::size_t alignment = kDefaultAlignment) const;
  /// An exception from the AllocatorImpl is logged and goes no further.
  void deallocate(void* block, std::size_t bytes,
                  std::size_t alignment = kDefaultAlignment) const noexcept;

  /// The same, in the order of `stream`. See AllocatorImpl::is_stream_ordered.
  void* allocate_on(const Stream& stream, std::size_t bytes,
                    std::size_t alignment = kDefaultAlignment) const;
  void deallocate_on(const Stream& stream, void* block, std::size_t bytes,
                     std::size_t alignment = kDefaultAlignment) const noexcept;

  MemorySpace memory_space() const { return impl_ ? impl_->memory_space() : MemorySpace(); }
  bool is_stream_ordered() const { return impl_ && impl_->is_stream_ordered(); }
  bool is_default() const noexcept { return impl_ == nullptr; }
  bool operator==(const Allocator& other) const noexcept;

 private:
  void require_impl() const;

  std::shared_ptr<AllocatorImpl> impl_;
};

}  // namespace ovl
