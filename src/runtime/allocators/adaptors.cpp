#include <new>

#include "runtime/allocators/requests.hpp"

namespace ovl {
namespace {

using namespace detail;

struct Callbacks final : AllocatorImpl {
  void* allocate(std::size_t bytes, std::size_t alignment) override {
    return on_allocate(bytes, alignment);
  }
  void deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    on_deallocate(block, bytes, alignment);
  }
  bool is_equal(const AllocatorImpl& other) const noexcept override { return this == &other; }
  MemorySpace memory_space() const override { return space; }

  std::function<void*(std::size_t, std::size_t)> on_allocate;
  std::function<void(void*, std::size_t, std::size_t)> on_deallocate;
  MemorySpace space;
};

class FromResource final : public AllocatorImpl {
 public:
  explicit FromResource(std::pmr::memory_resource& resource) : resource_(resource) {}

  void* allocate(std::size_t bytes, std::size_t alignment) override {
    if (bytes > PTRDIFF_MAX) {
      return nullptr;
    }
    return resource_.allocate(whole(bytes, alignment), alignment);
  }
  void deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    resource_.deallocate(block, whole(bytes, alignment), alignment);
  }
  bool is_equal(const AllocatorImpl& other) const noexcept override {
    const auto* same_kind = dynamic_cast<const FromResource*>(&other);
    return same_kind != nullptr && resource_ == same_kind->resource_;
  }

 private:
  /// libstdc++'s pool resources align a block only if its size is a multiple of the alignment.
  static std::size_t whole(std::size_t bytes, std::size_t alignment) {
    return align_up(bytes, alignment);
  }

  std::pmr::memory_resource& resource_;
};

class BadAlloc final : public std::bad_alloc {
 public:
  explicit BadAlloc(const char* cause) : cause_(std::make_shared<const std::string>(cause)) {}
  const char* what() const noexcept override { return cause_->c_str(); }

 private:
  /// Shared, since copying an exception must not throw.
  std::shared_ptr<const std::string> cause_;
};

}  // namespace

Allocator make_allocator(std::function<void*(std::size_t, std::size_t)> allocate,
                         std::function<void(void*, std::size_t, std::size_t)> deallocate,
                         const MemorySpace& space) {
  if (!allocate || !deallocate) {
    fail(ErrorCode::invalid_argument, "make_allocator", allocate ? "deallocate" : "allocate",
         " is empty.");
  }
  auto callbacks = std::make_shared<Callbacks>();
  callbacks->on_allocate = std::move(allocate);
  callbacks->on_deallocate = std::move(deallocate);
  callbacks->space = space;
  return callbacks;
}

Allocator make_allocator(std::pmr::memory_resource& resource) {
  return std::make_shared<FromResource>(resource);
}

MemoryResource::MemoryResource(Allocator allocator) : allocator_(std::move(allocator)) {
  if (!allocator_.memory_space().is_host()) {
    fail(ErrorCode::not_on_host, "MemoryResource", "containers cannot live on ",
         allocator_.memory_space(), ".");
  }
}

void* MemoryResource::do_allocate(std::size_t bytes, std::size_t alignment) {
  try {
    return allocator_.allocate(bytes, alignment);
  } catch (const Exception& error) {
    if (error.code() == ErrorCode::out_of_memory) {
      throw BadAlloc(error.what());
    }
    throw;
  }
}

void MemoryResource::do_deallocate(void* block, std::size_t bytes, std::size_t alignment) {
  allocator_.deallocate(block, bytes, alignment);
}

bool MemoryResource::do_is_equal(const std::pmr::memory_resource& other) const noexcept {
  const auto* same_kind = dynamic_cast<const MemoryResource*>(&other);
  return same_kind != nullptr && allocator_ == same_kind->allocator_;
}

}  // namespace ovl
