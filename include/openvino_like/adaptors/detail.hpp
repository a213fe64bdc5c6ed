#pragma once

// What the adaptors have in common. None of it is for users.

#include <algorithm>
#include <cstddef>
#include <locale>
#include <memory>
#include <mutex>
#include <sstream>
#include <unordered_map>
#include <utility>

#include "openvino_like/exception.hpp"
#include "openvino_like/tensor.hpp"

namespace ovl::detail::adaptors {

template <class... Parts>
[[noreturn]] void refuse(ErrorCode code, const char* call, const Parts&... parts) {
  std::ostringstream message;
  message.exceptions(std::ios::badbit);
  message.imbue(std::locale::classic());
  ((message << call << ": ") << ... << parts);
  throw Exception(code, message.str());
}

/// One of our types, and another library's name for it.
template <class Theirs>
struct TypePair {
  element::Type ours;
  Theirs theirs;
};

template <class Pairs>
auto their_type(const char* call, const Pairs& pairs, element::Type type) {
  for (const auto& pair : pairs) {
    if (pair.ours == type) {
      return pair.theirs;
    }
  }
  const bool padded = type.bitwidth() < type.storage_bits();
  refuse(ErrorCode::type_mismatch, call, "the other library has no type like ", type,
         padded ? ", which takes a byte per value" : "", ". Convert it with astype.");
}

template <class Pairs, class Theirs>
element::Type our_type(const char* call, const Pairs& pairs, const Theirs& type) {
  for (const auto& pair : pairs) {
    if (pair.theirs == type) {
      return pair.ours;
    }
  }
  refuse(ErrorCode::type_mismatch, call, "no element type matches the other library's type ", type,
         ".");
}

/// The strides in bytes, for a library that takes only row-major layouts, with or without padding.
inline Dims<std::size_t> nested_byte_strides(const char* call, const Tensor& tensor) {
  const Shape& shape = tensor.get_shape();
  const std::size_t width = tensor.get_element_type().size();
  Dims<std::size_t> strides(shape.size());
  std::size_t least = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const bool matters = shape[axis] != 1 && tensor.get_size() != 0;
    const std::int64_t given = tensor.get_strides()[axis];
    if (matters && (std::cmp_less(given, least) || (axis + 1 == shape.size() && given != 1))) {
      refuse(ErrorCode::invalid_argument, call, "shape ", shape, " with strides ",
             tensor.get_strides(),
             " is not row-major with a dense last axis. Call contiguous first.");
    }
    const std::size_t stride = matters ? static_cast<std::size_t>(given) : least;
    strides[axis] = stride * width;
    least = stride * std::max<std::size_t>(shape[axis], 1);
  }
  return strides;
}

/// Wraps another library's memory, given its strides in bytes. With none, it is dense.
template <class Void>
Tensor wrap_byte_strided(const char* call, element::Type type, const Shape& shape, Void* first,
                         const Dims<std::size_t>& byte_strides, std::shared_ptr<const void> owner) {
  WrapOptions options{.owner = std::move(owner)};
  const std::size_t size = shape_size(shape);
  std::size_t bytes =
      byte_strides.empty() || size == 0 ? (size * type.storage_bits() + 7) / 8 : type.size();
  for (std::size_t axis = 0; axis < byte_strides.size() && size != 0; ++axis) {
    if (shape[axis] != 1 && byte_strides[axis] % type.size() != 0) {
      refuse(ErrorCode::invalid_argument, call, "the byte strides ", byte_strides,
             " are not whole elements of ", type, ".");
    }
    options.strides.push_back(static_cast<std::int64_t>(byte_strides[axis] / type.size()));
    bytes += (shape[axis] - 1) * byte_strides[axis];
  }
  return Tensor::wrap(type, shape, first, bytes, options);
}

/// An allocator for libraries that do not say, or misstate, the size of what they free.
class SizedBlocks {
 public:
  explicit SizedBlocks(Allocator allocator) : allocator_(std::move(allocator)) {}

  const Allocator& allocator() const { return allocator_; }

  void* allocate(std::size_t bytes, std::size_t alignment) {
    const Request request{std::max<std::size_t>(bytes, 1), std::max(alignment, kDefaultAlignment)};
    void* block = allocator_.allocate(request.bytes, request.alignment);
    try {
      const std::scoped_lock lock(mutex_);
      requests_.emplace(block, request);
    } catch (...) {
      allocator_.deallocate(block, request.bytes, request.alignment);
      throw;
    }
    return block;
  }

  void deallocate(void* block) noexcept {
    std::unique_lock lock(mutex_);
    const auto node = requests_.extract(block);
    lock.unlock();
    if (node) {
      allocator_.deallocate(block, node.mapped().bytes, node.mapped().alignment);
    }
  }

 private:
  struct Request {
    std::size_t bytes;
    std::size_t alignment;
  };

  Allocator allocator_;
  std::mutex mutex_;
  std::unordered_map<void*, Request> requests_;
};

}  // namespace ovl::detail::adaptors
