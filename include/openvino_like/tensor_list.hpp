#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <iterator>
#include <memory>
#include <string>
#include <vector>

#include "openvino_like/export.hpp"
#include "openvino_like/tensor.hpp"

namespace ovl {

/// A growing sequence of tensors of one shape and type, in one buffer on any device.
///
/// Copies of a list are the same list. Elements and `as_tensor` are views; when the list grows into
/// a new buffer they stay valid, but are no longer part of it. Const members are thread-safe, and
/// the others need exclusive access. A call that throws on bad input has changed nothing.
class OVL_API TensorList {
 public:
  class Iterator;

  /// An empty list of f32 scalars.
  TensorList();
  /// An empty list. A Device serves as an allocator.
  TensorList(const Shape& element_shape, element::Type type, const Allocator& allocator = {});
  /// `size` elements of zeros.
  TensorList(std::size_t size, const Shape& element_shape, element::Type type,
             const Allocator& allocator = {}, const Stream& stream = {});
  /// Copies one or more tensors of the same shape, type and device. With the default allocator, the
  /// list is on that device.
  TensorList(const std::vector<Tensor>& tensors, const Allocator& allocator = {},
             const Stream& stream = {});
  TensorList(std::initializer_list<Tensor> tensors) : TensorList(std::vector<Tensor>(tensors)) {}
  template <std::input_iterator Input>
  TensorList(Input begin, Input end, const Allocator& allocator = {}, const Stream& stream = {})
      : TensorList(std::vector<Tensor>(begin, end), allocator, stream) {}

  // A move is a copy, so no list is ever null.
  TensorList(const TensorList&) = default;
  TensorList& operator=(const TensorList&) & = default;

  /// The rows of `tensor`, copied. With `in_place` the list views them, and cannot change size.
  static TensorList from_tensor(const Tensor& tensor, bool in_place = false,
                                const Allocator& allocator = {}, const Stream& stream = {});
  /// A new list, with the allocator of `first`.
  static TensorList concatenate(const TensorList& first, const TensorList& second,
                                const Stream& stream = {});

  /// Copies in a tensor of the list's element shape, type and device, in amortised constant time.
  void push_back(const Tensor& tensor, const Stream& stream = {});
  void extend(const TensorList& other, const Stream& stream = {});
  /// New elements are zero.
  void resize(std::size_t size, const Stream& stream = {});
  void reserve(std::size_t size, const Stream& stream = {});
  /// Keeps the buffer, so later elements overwrite what earlier views show.
  void clear();
  /// Takes the shape, type, device and a copy of the values of `other`. A list that is not
  /// resizable is written in place, and must match.
  void copy_from(const TensorList& other, const Stream& stream = {});
  /// A resizable copy, with the same allocator.
  TensorList clone(const Stream& stream = {}) const;

  TensorList& operator+=(const TensorList& other) {
    extend(other);
    return *this;
  }
  friend TensorList operator+(const TensorList& first, const TensorList& second) {
    return concatenate(first, second);
  }

  /// A view of one element. A negative index counts from the end.
  Tensor operator[](std::int64_t index) const;
  /// A view of all elements, along a new first axis.
  Tensor as_tensor() const;
  Iterator begin() const;
  Iterator end() const;

  std::size_t get_size() const;
  /// How many elements fit before it must grow.
  std::size_t get_reserved_size() const;
  Shape get_element_shape() const;
  element::Type get_element_type() const;
  Device get_device() const;
  /// A view of the whole buffer. What lies past the size is uninitialised.
  Tensor get_internal_tensor() const;
  bool is_resizable() const;

  /// These throw unless it matches.
  void assert_element_shape(const Shape& expected) const;
  void assert_device(const Device& expected) const;

  /// The size, the elements' type and shape, and the device.
  std::string to_string() const;

 private:
  struct Impl;
  explicit TensorList(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<Impl> impl_;
};

/// Gives views of the elements. It holds an index, so it survives growth.
class TensorList::Iterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using iterator_concept = std::forward_iterator_tag;
  using value_type = Tensor;
  using difference_type = std::int64_t;
  using reference = Tensor;
  using pointer = void;

  Iterator() = default;
  Iterator(const TensorList& list, std::int64_t index) : impl_(list.impl_), index_(index) {}

  Tensor operator*() const { return TensorList(impl_)[index_]; }
  Iterator& operator++() {
    ++index_;
    return *this;
  }
  Iterator operator++(int) {
    Iterator before = *this;
    ++index_;
    return before;
  }
  bool operator==(const Iterator& other) const = default;

 private:
  std::shared_ptr<Impl> impl_;
  std::int64_t index_ = 0;
};

inline TensorList::Iterator TensorList::begin() const { return {*this, 0}; }
inline TensorList::Iterator TensorList::end() const {
  return {*this, static_cast<std::int64_t>(get_size())};
}

OVL_API std::ostream& operator<<(std::ostream& out, const TensorList& list);

}  // namespace ovl
