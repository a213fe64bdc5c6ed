#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <limits>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "openvino_like/allocator.hpp"
#include "openvino_like/device.hpp"
#include "openvino_like/element_type.hpp"
#include "openvino_like/export.hpp"
#include "openvino_like/scalar.hpp"
#include "openvino_like/shape.hpp"
#include "openvino_like/stream.hpp"

namespace ovl {

namespace detail {
struct TensorImpl;
}  // namespace detail

/// As the `end` of a slice: as far as the axis goes in the direction of the step.
inline constexpr std::int64_t kToEnd = std::numeric_limits<std::int64_t>::max();

struct WrapOptions {
  /// In elements, of any sign. Empty means row-major.
  Strides strides{};
  /// Elements from the start of the buffer to the tensor's first.
  std::size_t offset = 0;
  /// Kept until the last view of the buffer is gone.
  std::shared_ptr<const void> owner{};
  /// A device, or `pinned(device)`, if the buffer is not ordinary host memory.
  MemorySpace space{};
};

/// A shared handle to a typed, strided array.
///
/// Copies of a handle are the same tensor, and all see `set_shape`. A view is another tensor on the
/// same memory, which it keeps alive. As with a pointer, a const handle can still write elements;
/// a read-only tensor cannot. Const members and handle copies are thread-safe. A call that throws
/// on bad input has changed nothing.
class OVL_API Tensor {
 public:
  /// A null handle. Every other member throws on it.
  Tensor() noexcept = default;

  /// Allocates a row-major tensor, and leaves its elements uninitialised. A Device or
  /// `pinned(device)` serves as an allocator. Device memory is taken and freed on `stream`.
  Tensor(element::Type type, const Shape& shape, const Allocator& allocator = {},
         const Stream& stream = {});

  /// Borrows `data`, which must outlive the tensor and its views. `strides` must be row-major, with
  /// or without padding. Prefer `wrap`, which checks the buffer's length.
  Tensor(element::Type type, const Shape& shape, void* data, const Strides& strides = {});

  /// A pointer to an allocator would be taken for data. Pass a std::shared_ptr to it.
  template <class T>
  requires std::is_convertible_v<T*, AllocatorImpl*> || std::is_same_v<T, Allocator> Tensor(
      element::Type, const Shape&, T*)
  = delete;

  /// Views the region [begin, end) of `parent`.
  Tensor(const Tensor& parent, const Coordinate& begin, const Coordinate& end);

  /// Uses the `bytes` bytes at `data` without copying, after checking that every element lies in
  /// them and is aligned.
  static Tensor wrap(element::Type type, const Shape& shape, void* data, std::size_t bytes);
  static Tensor wrap(element::Type type, const Shape& shape, void* data, std::size_t bytes,
                     const WrapOptions& options);
  /// The same, giving a read-only tensor.
  static Tensor wrap(element::Type type, const Shape& shape, const void* data, std::size_t bytes);
  static Tensor wrap(element::Type type, const Shape& shape, const void* data, std::size_t bytes,
                     const WrapOptions& options);

  Tensor(const Tensor& other) noexcept;
  Tensor(Tensor&& other) noexcept : impl_(std::exchange(other.impl_, nullptr)) {}
  /// Rebinds the handle. Only named handles can be assigned, so `t[i] = x` does not compile: write
  /// `x.copy_to(t[i])`.
  Tensor& operator=(Tensor other) & noexcept {
    std::swap(impl_, other.impl_);
    return *this;
  }
  ~Tensor() {
    if (impl_ != nullptr) {
      release();
    }
  }

  explicit operator bool() const noexcept { return impl_ != nullptr; }

  element::Type get_element_type() const;
  const Shape& get_shape() const&;
  const Strides& get_strides() const&;
  // A temporary gives copies, as references into it would dangle.
  Shape get_shape() const&& { return get_shape(); }
  Strides get_strides() const&& { return get_strides(); }
  /// The number of elements.
  std::size_t get_size() const;
  /// The bytes that the elements would fill with no gaps.
  std::size_t get_byte_size() const;
  /// The CPU for pinned memory too.
  Device get_device() const;
  MemorySpace get_memory_space() const;
  /// Whether the elements lie in row-major order with no gaps.
  bool is_contiguous() const;
  bool is_read_only() const;
  /// Whether both come from one allocation or one `wrap`, even if they view different parts of it.
  bool shares_storage_with(const Tensor& other) const;

  /// Keeps the memory and its content if the new shape fits. Otherwise takes new, uninitialised
  /// memory from the same allocator, and existing views keep the old. Views and strided wraps
  /// cannot change shape, and borrowed memory cannot grow. Needs exclusive access.
  void set_shape(const Shape& shape);

  /// The first element. T must be void or match the element type (int8_t for i4; uint8_t for u4,
  /// the 8-bit floats and the packed types), and must be const if the tensor is read-only. Throws
  /// for device memory and for a view that starts on a high nibble, and for pinned memory waits for
  /// its transfers.
  template <class T = void>
  T* data() const {
    if constexpr (std::is_void_v<T>) {
      return address(!std::is_const_v<T>);
    } else {
      return static_cast<T*>(address(element::from<T>(), !std::is_const_v<T>));
    }
  }
  /// The first element, after checking `type` as above.
  void* data(element::Type type) const { return address(type, true); }

  /// The first element of device or pinned memory, for work that the engine is about to queue on
  /// `stream`. That stream waits for the tensor's earlier work, and later operations and the
  /// memory's release wait for it. Call it again for each new piece of work. T is as for `data`.
  template <class T = void>
  T* device_data(const Stream& stream) const {
    if constexpr (!std::is_void_v<T>) {
      check_access("Tensor::device_data", element::from<T>());
    }
    return static_cast<T*>(device_address(stream, !std::is_const_v<T>));
  }

  // Views. None copies, and negative axes and indices count from the end.

  /// All of it. Unlike a copy of the handle, it keeps its shape and memory after `set_shape`.
  Tensor view() const;
  /// Every `step`-th index from `begin` up to `end`, with the bounds clamped as in Python.
  /// `slice(axis, -1, kToEnd, -1)` reverses an axis.
  Tensor slice(int axis, std::int64_t begin, std::int64_t end, std::int64_t step = 1) const;
  /// One index of `axis`, without that axis.
  Tensor select(int axis, std::int64_t index) const;
  Tensor operator[](std::int64_t index) const { return select(0, index); }
  /// Axis i of the result is axis `order[i]` of this tensor.
  Tensor permute(const Axes& order) const;
  /// Reverses the order of the axes.
  Tensor transpose() const;
  /// Swaps two axes.
  Tensor transpose(int first, int second) const;
  /// The same elements in row-major order. Throws where that would need a copy.
  Tensor reshape(const Shape& shape) const;
  /// Drops every axis of length 1.
  Tensor squeeze() const;
  Tensor squeeze(int axis) const;
  /// Inserts an axis of length 1, which becomes axis `axis` of the result.
  Tensor unsqueeze(int axis) const;
  /// Repeats elements by NumPy's rules. The result is read-only.
  Tensor broadcast_to(const Shape& shape) const;
  /// The same bytes as another type. If the sizes differ, the last axis must be dense, and its
  /// length changes.
  Tensor reinterpret(element::Type type) const;
  Tensor as_read_only() const;

  // Data movement.

  /// Writes this tensor into `destination`, on any device, converting to its type and
  /// broadcasting to its shape.
  /// If the two overlap, the result is as if this one had been read in full first.
  void copy_to(const Tensor& destination, const Stream& stream = {}) const;
  /// A new row-major copy.
  Tensor clone(const Allocator& allocator = {}, const Stream& stream = {}) const;
  /// This tensor if it is contiguous, or else a clone.
  Tensor contiguous(const Allocator& allocator = {}, const Stream& stream = {}) const;
  /// A new row-major copy of another type (or of the same).
  Tensor astype(element::Type type, const Allocator& allocator = {},
                const Stream& stream = {}) const;
  /// This tensor if it is in `space` already, or else a row-major copy there.
  Tensor to(const MemorySpace& space, const Stream& stream = {}) const;
  /// Sets every element to `value`, converted as `copy_to` would.
  void fill(const Scalar& value, const Stream& stream = {}) const;

  /// The elements in row-major order, converted to T.
  template <class T>
  std::vector<T> to_vector(const Stream& stream = {}) const {
    if constexpr (std::is_same_v<T, bool>) {
      const Tensor flags = astype(element::boolean, Device(), stream);
      const auto* first = flags.data<const std::uint8_t>();
      return std::vector<bool>(first, first + flags.get_size());
    } else {
      std::vector<T> values(get_size());
      copy_to(wrap(element::from<T>(), get_shape(), values.data(), values.size() * sizeof(T)),
              stream);
      return values;
    }
  }

 private:
  friend struct detail::Access;

  void release() noexcept;
  void check_access(const char* call, element::Type type) const;
  void* device_address(const Stream& stream, bool writable) const;
  void* address(bool writable) const;
  void* address(element::Type type, bool writable) const;

  detail::TensorImpl* impl_ = nullptr;
};

/// The type, the shape and the values; of a large tensor, only those at the ends of each axis.
OVL_API std::string to_string(const Tensor& tensor);
OVL_API std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace ovl
