#include "openvino_like/allocator.hpp"

#include <bit>
#include <new>

#include "core/error.hpp"
#include "runtime/log.hpp"
#include "runtime/memory/heap.hpp"

namespace ovl {

using detail::fail;

AllocatorImpl::~AllocatorImpl() = default;

void Allocator::require_impl() const {
  if (!impl_) {
    fail(ErrorCode::invalid_argument, "Allocator",
         "the AllocatorImpl is null. For the default allocator, use Allocator{}.");
  }
}

[[gnu::noinline]] void* Allocator::allocate(std::size_t bytes, std::size_t alignment) const {
  constexpr const char* kCall = "Allocator::allocate";
  if (!std::has_single_bit(alignment)) {
    fail(ErrorCode::invalid_argument, kCall, "alignment ", alignment, " is not a power of two.");
  }
  void* block = nullptr;
  try {
    block = impl_ ? impl_->allocate(bytes, alignment) : detail::heap_allocate(bytes, alignment);
  } catch (const std::bad_alloc& error) {
    fail(ErrorCode::out_of_memory, kCall, "out of memory for ", bytes, " bytes: ", error.what());
  }
  if (block == nullptr) {
    fail(ErrorCode::out_of_memory, kCall, "out of memory: the ", impl_ ? "supplied" : "default",
         " allocator returned null for ", bytes, " bytes aligned to ", alignment, ".");
  }
  return block;
}

[[gnu::noinline]] void Allocator::deallocate(void* block, std::size_t bytes,
                                             std::size_t alignment) const noexcept {
  if (block == nullptr) {
    return;
  }
  if (!impl_) {
    detail::heap_free(block);
    return;
  }
  try {
    impl_->deallocate(block, bytes, alignment);
  } catch (const std::exception& error) {
    detail::log(LogLevel::error, detail::concat("AllocatorImpl::deallocate threw: ", error.what()));
  } catch (...) {
    detail::log(LogLevel::error, "AllocatorImpl::deallocate threw.");
  }
}

bool Allocator::operator==(const Allocator& other) const noexcept {
  return impl_ == other.impl_ || (impl_ && other.impl_ && impl_->is_equal(*other.impl_));
}

}  // namespace ovl
