#pragma once

// The default allocator: malloc, plus alignment and huge pages.

#include <cstddef>

namespace ovl::detail {

/// Null on failure. `alignment` is a power of two.
void* heap_allocate(std::size_t bytes, std::size_t alignment) noexcept;
void heap_free(void* block) noexcept;

}  // namespace ovl::detail
