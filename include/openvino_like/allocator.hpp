#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <utility>

#include "openvino_like/export.hpp"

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
};

/// A shared handle to an AllocatorImpl. Each tensor keeps its allocator alive.
class OVL_API Allocator {
 public:
  /// The process heap, with huge pages for large blocks.
  Allocator() noexcept = default;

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

  bool is_default() const noexcept { return impl_ == nullptr; }
  bool operator==(const Allocator& other) const noexcept;

 private:
  void require_impl() const;

  std::shared_ptr<AllocatorImpl> impl_;
};

}  // namespace ovl
