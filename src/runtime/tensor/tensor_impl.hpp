#pragma once

// What a Tensor handle points to, and how it is counted.
//
// The home block: a tensor that is not a view is born in one malloc, which holds its Storage, its
// TensorImpl and, if they are few and the allocator is the default, its elements. Either object may
// outlive the other, as views keep the Storage and set_shape moves the TensorImpl to a new one. The
// block is freed when both are dead.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>

#include "core/error.hpp"
#include "core/layout.hpp"
#include "openvino_like/tensor.hpp"
#include "runtime/access.hpp"
#include "runtime/memory/tracked_memory.hpp"

namespace ovl::detail {

class ReferenceCount {
 public:
  explicit ReferenceCount(std::uint32_t count = 1) : count_(count) {}

  void add() { count_.fetch_add(1, std::memory_order_relaxed); }
  bool is_one() const { return count_.load(std::memory_order_acquire) == 1; }
  /// True for the last owner. A sole owner needs no atomic write, as nobody else can add to it.
  bool drop() { return is_one() || count_.fetch_sub(1, std::memory_order_acq_rel) == 1; }

 private:
  std::atomic<std::uint32_t> count_;
};

enum class Origin : std::uint8_t {
  none,
  home_block,
  allocator,
  borrowed,
};

/// The memory that a tensor and its views share. Always at the start of a malloc block.
struct Storage {
  explicit Storage(std::uint32_t objects_in_block) : residents(objects_in_block) {}

  ReferenceCount references;
  /// Who still needs this block: the Storage itself, and the TensorImpl of a home block.
  ReferenceCount residents;
  Origin origin = Origin::none;
  /// Device or pinned memory. `owner` is then its TrackedMemory, which gives it back.
  bool tracked = false;
  void* base = nullptr;
  std::size_t capacity = 0;
  Allocator allocator;
  std::shared_ptr<const void> owner;
};

struct TensorImpl {
  TensorImpl(element::Type element_type, const Shape& lengths)
      : type(element_type), shape(lengths), strides(lengths.size()) {}
  TensorImpl(element::Type element_type, const Shape& lengths, const Strides& steps)
      : type(element_type), shape(lengths), strides(steps) {}

  /// The byte that holds the first element.
  std::byte* first_byte() const {
    return static_cast<std::byte*>(storage->base) +
           to_bytes({offset, offset}, type.storage_bits()).begin;
  }
  /// In the Storage, from the lowest byte of a non-empty tensor to past its highest.
  Range byte_range() const {
    const Range elements =
        contiguous ? Range{0, static_cast<std::int64_t>(size)} : *reach(shape, strides);
    return to_bytes({offset + elements.begin, offset + elements.end}, type.storage_bits());
  }
  /// Null for ordinary host memory.
  const TrackedMemory* tracked() const {
    return storage->tracked ? static_cast<const TrackedMemory*>(storage->owner.get()) : nullptr;
  }
  MemorySpace space() const { return storage->tracked ? tracked()->space() : MemorySpace(); }
  std::size_t bytes() const { return byte_size(size, type.storage_bits()); }

  ReferenceCount references;
  element::Type type;
  /// False for a tensor in a home block.
  bool is_view = false;
  bool read_only = false;
  bool contiguous = true;
  Storage* storage = nullptr;
  /// Elements from the Storage's base to the first.
  std::int64_t offset = 0;
  std::size_t size = 0;
  Shape shape;
  Strides strides;
};

[[noreturn, gnu::noinline]] void fail_null_tensor(const char* call, const char* role);

inline TensorImpl& impl_of(const Tensor& tensor, const char* call, const char* role = "tensor") {
  TensorImpl* impl = Access::impl(tensor);
  if (impl == nullptr) {
    fail_null_tensor(call, role);
  }
  return *impl;
}

[[noreturn, gnu::noinline]] void fail_read_only(const char* call, const TensorImpl& tensor);

inline void check_defined(const char* call, element::Type type) {
  if (type == element::Type()) {
    fail(ErrorCode::type_mismatch, call,
         "the element type is undefined. Use one such as element::f32.");
  }
}

/// i4 and u4.
constexpr bool is_padded_nibble(element::Type type) {
  return type.bitwidth() < type.storage_bits();
}

/// Prints `f32 [2,3]`.
std::ostream& operator<<(std::ostream& out, const TensorImpl& tensor);

/// Counts a negative axis from the end, of the tensor's axes and `added` new ones.
inline std::size_t checked_axis(const char* call, const TensorImpl& tensor, int axis,
                                int added = 0) {
  const int count = static_cast<int>(tensor.shape.size()) + added;
  if (axis < -count || axis >= count) {
    fail(ErrorCode::out_of_range, call, "axis ", axis, " is out of range for ", tensor, ".");
  }
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

/// A new row-major tensor, with errors that name `call`.
Tensor allocate_tensor(const char* call, element::Type type, const Shape& shape,
                       const Allocator& allocator, const Stream& stream);

/// A row-major tensor of `size` elements on someone else's memory. Checks nothing.
Tensor borrow_memory(element::Type type, const Shape& shape, std::size_t size, void* base,
                     std::size_t capacity);

/// As Tensor::wrap, for a buffer that is known only by its first element. `options.offset` is
/// unused.
Tensor wrap_around(const char* call, element::Type type, const Shape& shape, void* first,
                   const WrapOptions& options);

/// The first element, once it is ready for someone else's work on `stream`, or with null on the
/// host.
void* hand_over(const char* call, const Tensor& handle, const Stream* stream, bool writable);

/// A view that equals `parent`. Change its layout, then call finish_view.
Tensor begin_view(const TensorImpl& parent);

/// Updates what follows from the shape and strides of a view.
inline void finish_view(TensorImpl& view) {
  std::size_t size = 1;
  for (const std::size_t length : view.shape) {
    size *= length;
  }
  view.size = size;
  view.contiguous = size == 0 || is_row_major(view.shape, view.strides);
}

}  // namespace ovl::detail
