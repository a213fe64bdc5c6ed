#include "openvino_like/allocator.hpp"

#include <new>

#include "core/error.hpp"
#include "runtime/access.hpp"
#include "runtime/allocators/requests.hpp"
#include "runtime/devices/device_impl.hpp"
#include "runtime/log.hpp"
#include "runtime/memory/heap.hpp"

namespace ovl {
namespace {

using namespace detail;

/// The heap when it is asked for by name, as `Device()`. Unlike the default, it never follows a
/// source.
class HeapAllocator final : public AllocatorImpl {
 public:
  void* allocate(std::size_t bytes, std::size_t alignment) override {
    return heap_allocate(bytes, alignment);
  }
  void deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    heap_free(block);
  }
  bool is_equal(const AllocatorImpl& other) const noexcept override {
    return dynamic_cast<const HeapAllocator*>(&other) != nullptr;
  }
};

template <class Allocate>
void* checked_allocation(const Allocator& allocator, std::size_t bytes, std::size_t alignment,
                         const Allocate& allocate) {
  constexpr const char* kCall = "Allocator::allocate";
  check_alignment(kCall, alignment);
  void* block = nullptr;
  try {
    block = allocate();
  } catch (const std::bad_alloc& error) {
    fail(ErrorCode::out_of_memory, kCall, "out of memory for ", bytes, " bytes: ", error.what());
  }
  if (block == nullptr) {
    fail(ErrorCode::out_of_memory, kCall, "out of memory on ", allocator.memory_space(),
         ": the allocator returned null for ", bytes, " bytes aligned to ", alignment, ".");
  }
  return block;
}

}  // namespace

AllocatorImpl::~AllocatorImpl() = default;

void* AllocatorImpl::allocate_on(const Stream& /*stream*/, std::size_t bytes,
                                 std::size_t alignment) {
  return allocate(bytes, alignment);
}

void AllocatorImpl::deallocate_on(const Stream& stream, void* block, std::size_t bytes,
                                  std::size_t alignment) {
  stream.synchronize();
  deallocate(block, bytes, alignment);
}

Allocator::Allocator(const MemorySpace& space) {
  if (const DeviceImpl* device = Access::impl(space.device())) {
    *this = space.is_pinned() ? device->pinned_memory : device->memory;
  } else {
    impl_ = std::make_shared<HeapAllocator>();
  }
}

void Allocator::require_impl() const {
  if (!impl_) {
    fail(ErrorCode::invalid_argument, "Allocator",
         "the AllocatorImpl is null. For the default allocator, use Allocator{}.");
  }
}

[[gnu::noinline]] void* Allocator::allocate(std::size_t bytes, std::size_t alignment) const {
  return checked_allocation(*this, bytes, alignment, [&] {
    return impl_ ? impl_->allocate(bytes, alignment) : heap_allocate(bytes, alignment);
  });
}

void* Allocator::allocate_on(const Stream& stream, std::size_t bytes, std::size_t alignment) const {
  return !impl_ ? allocate(bytes, alignment) : checked_allocation(*this, bytes, alignment, [&] {
    return impl_->allocate_on(stream, bytes, alignment);
  });
}

[[gnu::noinline]] void Allocator::deallocate(void* block, std::size_t bytes,
                                             std::size_t alignment) const noexcept {
  if (block != nullptr) {
    log_failure("AllocatorImpl::deallocate",
                [&] { impl_ ? impl_->deallocate(block, bytes, alignment) : heap_free(block); });
  }
}

void Allocator::deallocate_on(const Stream& stream, void* block, std::size_t bytes,
                              std::size_t alignment) const noexcept {
  if (block != nullptr) {
    log_failure("AllocatorImpl::deallocate_on", [&] {
      HeapAllocator heap;
      (impl_ ? *impl_ : heap).deallocate_on(stream, block, bytes, alignment);
    });
  }
}

bool Allocator::operator==(const Allocator& other) const noexcept {
  if (impl_ == other.impl_) {
    return true;
  }
  return impl_ && other.impl_ ? impl_->is_equal(*other.impl_)
                              : HeapAllocator().is_equal(impl_ ? *impl_ : *other.impl_);
}

}  // namespace ovl
