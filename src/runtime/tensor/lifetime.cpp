// How tensors are born, grow and die. See "The home block" in tensor_impl.hpp.

#include <cstdlib>
#include <memory>
#include <new>
#include <ostream>

#include "runtime/memory/header_cache.hpp"
#include "runtime/tensor/tensor_impl.hpp"

namespace ovl {
namespace detail {
namespace {

// Larger elements get their own block, since a home block's stay allocated after set_shape moves
// on.
constexpr std::size_t kMaxHomeBytes = 4096;
constexpr std::size_t kHomeHeaderBytes = sizeof(Storage) + sizeof(TensorImpl);
// The header rounded up to malloc's alignment, and the most that reaching a cache line can add.
constexpr std::size_t kMallocAlignment = alignof(std::max_align_t);
constexpr std::size_t kHomeOverhead =
    (kHomeHeaderBytes + kMallocAlignment - 1) / kMallocAlignment * kMallocAlignment +
    kDefaultAlignment - kMallocAlignment;

static_assert(kHomeHeaderBytes <= HeaderCache::kBlockBytes);

struct FreeBlock {
  void operator()(void* block) const { std::free(block); }
};
using Block = std::unique_ptr<std::byte, FreeBlock>;

/// Blocks with no elements in them all have the size of a home header.
Block allocate_block(std::size_t bytes = kHomeHeaderBytes) {
  void* block = bytes <= HeaderCache::kBlockBytes ? HeaderCache::take() : std::malloc(bytes);
  if (block == nullptr) {
    fail(ErrorCode::out_of_memory, "Tensor", "out of memory for a tensor's header.");
  }
  return Block(static_cast<std::byte*>(block));
}

void free_block(Storage* storage) {
  const bool holds_elements = storage->origin == Origin::home_block;
  storage->~Storage();
  if (holds_elements) {
    std::free(storage);
  } else {
    HeaderCache::give(storage);
  }
}

Storage* home_of(TensorImpl* tensor) {
  return std::launder(
      reinterpret_cast<Storage*>(reinterpret_cast<std::byte*>(tensor) - sizeof(Storage)));
}

void give_back_memory(Storage& storage) {
  if (storage.origin == Origin::allocator) {
    storage.allocator.deallocate(storage.base, storage.capacity);
  }
}

void leave_block(Storage* storage) {
  if (storage->residents.drop()) {
    free_block(storage);
  }
}

void release_storage(Storage* storage) {
  if (storage->references.drop()) {
    give_back_memory(*storage);
    storage->allocator = {};
    storage->owner.reset();
    leave_block(storage);
  }
}

struct ReleaseStorage {
  void operator()(Storage* storage) const { release_storage(storage); }
};

/// A row-major tensor with no memory yet.
[[gnu::always_inline]] inline Tensor make_home(element::Type type, const Shape& shape,
                                               std::size_t size, std::size_t block_bytes) {
  Block block = allocate_block(block_bytes);
  auto* tensor = new (block.get() + sizeof(Storage)) TensorImpl(type, shape);
  tensor->storage = new (block.release()) Storage(2);
  tensor->size = size;
  set_row_major(shape, tensor->strides);
  return Access::handle(tensor);
}

[[gnu::noinline]] void take_memory(const char* call, Storage& storage, std::size_t bytes,
                                   const Allocator& allocator, const Stream& stream) {
  alignas(kDefaultAlignment) static constinit std::byte no_elements{};
  storage.allocator = allocator;
  storage.base = &no_elements;
  if (allocator.memory_space() != MemorySpace()) {
    auto memory = std::make_shared<TrackedMemory>(call, allocator, bytes, stream);
    storage.base = bytes == 0 ? storage.base : memory->base();
    storage.owner = std::move(memory);
    storage.tracked = true;
  } else if (bytes != 0) {
    storage.base = allocator.allocate(bytes);
    storage.origin = Origin::allocator;
  }
  storage.capacity = bytes;
}

}  // namespace

Tensor allocate_tensor(const char* call, element::Type type, const Shape& shape,
                       const Allocator& allocator, const Stream& stream) {
  check_defined(call, type);
  const std::size_t size = checked_size(call, shape);
  const std::size_t bytes = byte_size(size, type.storage_bits());
  const bool at_home = bytes <= kMaxHomeBytes && allocator.is_default();
  Tensor tensor = make_home(type, shape, size, at_home ? kHomeOverhead + bytes : kHomeHeaderBytes);
  Storage& storage = *Access::impl(tensor)->storage;
  if (at_home) {
    std::byte* after_header = reinterpret_cast<std::byte*>(&storage) + kHomeHeaderBytes;
    storage.base =
        after_header + -reinterpret_cast<std::uintptr_t>(after_header) % kDefaultAlignment;
    storage.capacity = bytes;
    storage.origin = Origin::home_block;
  } else {
    take_memory(call, storage, bytes, allocator, stream);
  }
  return tensor;
}

Tensor borrow_memory(element::Type type, const Shape& shape, std::size_t size, void* base,
                     std::size_t capacity) {
  Tensor tensor = make_home(type, shape, size, kHomeHeaderBytes);
  Storage& storage = *Access::impl(tensor)->storage;
  storage.origin = Origin::borrowed;
  storage.base = base;
  storage.capacity = capacity;
  return tensor;
}

Tensor begin_view(const TensorImpl& parent) {
  Block block = allocate_block();
  auto* view = new (block.get()) TensorImpl(parent.type, parent.shape, parent.strides);
  static_cast<void>(block.release());
  view->is_view = true;
  view->read_only = parent.read_only;
  view->contiguous = parent.contiguous;
  view->offset = parent.offset;
  view->size = parent.size;
  view->storage = parent.storage;
  view->storage->references.add();
  return Access::handle(view);
}

}  // namespace detail

using namespace detail;

[[gnu::flatten]] Tensor::Tensor(element::Type type, const Shape& shape, const Allocator& allocator,
                                const Stream& stream)
    : Tensor(allocate_tensor("Tensor", type, shape, allocator, stream)) {}

Tensor::Tensor(const Tensor& other) noexcept : impl_(other.impl_) {
  if (impl_ != nullptr) {
    impl_->references.add();
  }
}

[[gnu::flatten]] void Tensor::release() noexcept {
  TensorImpl* tensor = impl_;
  if (!tensor->references.drop()) {
    return;
  }
  Storage* storage = tensor->storage;
  Storage* home = tensor->is_view ? nullptr : home_of(tensor);
  tensor->~TensorImpl();
  if (home == nullptr) {
    release_storage(storage);
    HeaderCache::give(tensor);
  } else if (storage == home && storage->references.is_one()) {
    // Both residents die together, with no atomic write.
    give_back_memory(*storage);
    free_block(storage);
  } else {
    leave_block(home);
    release_storage(storage);
  }
}

void Tensor::set_shape(const Shape& shape) {
  constexpr const char* kCall = "Tensor::set_shape";
  TensorImpl& tensor = impl_of(*this, kCall);
  if (shape == tensor.shape) {
    return;
  }
  if (tensor.is_view || !tensor.contiguous) {
    fail(ErrorCode::invalid_argument, kCall, tensor, " is ",
         tensor.is_view ? "a view" : "a strided wrap", ", so it cannot become ", shape,
         ". Use reshape, or clone it first.");
  }
  const std::size_t size = checked_size(kCall, shape);
  const std::size_t bytes =
      byte_size(size + (tensor.type.is_packed() && tensor.offset % 2 != 0 ? 1 : 0),
                tensor.type.storage_bits());
  Storage* const old_storage = tensor.storage;
  const std::size_t room =
      old_storage->capacity -
      static_cast<std::size_t>(tensor.first_byte() - static_cast<std::byte*>(old_storage->base));
  if (bytes > room && old_storage->origin == Origin::borrowed) {
    fail(ErrorCode::out_of_range, kCall, tensor.type, " ", shape, " needs ", bytes,
         " bytes, but the borrowed memory has ", room,
         ". Wrap a larger buffer, or clone it first.");
  }

  Shape new_shape = shape;
  Strides new_strides(shape.size());
  set_row_major(new_shape, new_strides);
  std::unique_ptr<Storage, ReleaseStorage> spare;
  if (bytes > room) {
    spare.reset(new (allocate_block().release()) Storage(1));
    take_memory(kCall, *spare, bytes, old_storage->allocator,
                old_storage->tracked ? tensor.tracked()->home_stream() : Stream());
    tensor.storage = spare.release();
    spare.reset(old_storage);
  }
  tensor.shape = std::move(new_shape);
  tensor.strides = std::move(new_strides);
  tensor.size = size;
}

}  // namespace ovl
