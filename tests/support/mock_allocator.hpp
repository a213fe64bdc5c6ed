#pragma once

#include <gmock/gmock.h>

#include "openvino_like/allocator.hpp"

namespace ovl::test {

class MockAllocator : public AllocatorImpl {
 public:
  MOCK_METHOD(void*, allocate, (std::size_t, std::size_t), (override));
  MOCK_METHOD(void, deallocate, (void*, std::size_t, std::size_t), (override));
  MOCK_METHOD(bool, is_equal, (const AllocatorImpl&), (const, noexcept, override));
};

}  // namespace ovl::test
