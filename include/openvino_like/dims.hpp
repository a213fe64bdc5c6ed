#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "openvino_like/export.hpp"
#include "openvino_like/plugin.h"

namespace ovl {

inline constexpr std::size_t kMaxRank = OVL_MAX_RANK;

namespace detail {
[[noreturn]] OVL_API void throw_rank_too_large(std::size_t rank);
[[noreturn]] OVL_API void throw_no_such_entry(std::size_t index, std::size_t rank);
}  // namespace detail

/// One integer per axis, made from integers of any type. Up to six are held inline; more than
/// kMaxRank throw.
template <std::integral T>
class Dims {
 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  /// Lets braces mix signed and unsigned values. A negative length is refused where it is used.
  struct Entry {
    template <std::integral U>
    constexpr Entry(U given) noexcept : value(static_cast<T>(given)) {}
    constexpr explicit operator T() const noexcept { return value; }
    T value;
  };

  Dims() noexcept = default;
  /// A template, so that `Shape({5})` can only mean one axis of length 5.
  template <std::integral Rank>
  explicit Dims(Rank rank, T value = 0) {
    set_rank(static_cast<std::size_t>(rank));
    if (value != 0) {
      std::fill(begin(), end(), value);
    }
  }
  template <std::forward_iterator Iterator>
  Dims(Iterator first, Iterator last) {
    set_rank(static_cast<std::size_t>(std::distance(first, last)));
    std::transform(first, last, begin(), [](auto value) { return static_cast<T>(value); });
  }
  Dims(std::initializer_list<Entry> values) : Dims(values.begin(), values.end()) {}
  template <std::integral U>
  Dims(const std::vector<U>& values) : Dims(values.begin(), values.end()) {}

  Dims(const Dims& other) : size_(other.size_), entries_(other.entries_) {
    if (spilled()) [[unlikely]] {
      entries_.heap = new T[kMaxRank];
      std::copy_n(other.entries_.heap, size_, entries_.heap);
    }
  }
  Dims(Dims&& other) noexcept : size_(std::exchange(other.size_, 0)), entries_(other.entries_) {}
  // Were this one by value and noexcept, Shape's copy assignment would be taken never to throw.
  Dims& operator=(const Dims& other) { return *this = Dims(other); }
  Dims& operator=(Dims&& other) noexcept {
    std::swap(size_, other.size_);
    std::swap(entries_, other.entries_);
    return *this;
  }
  ~Dims() {
    if (spilled()) [[unlikely]] {
      delete[] entries_.heap;
    }
  }

  std::size_t size() const noexcept { return size_; }
  bool empty() const noexcept { return size_ == 0; }

  T* data() noexcept { return spilled() ? entries_.heap : entries_.local; }
  const T* data() const noexcept { return spilled() ? entries_.heap : entries_.local; }
  T* begin() noexcept { return data(); }
  const T* begin() const noexcept { return data(); }
  T* end() noexcept { return data() + size_; }
  const T* end() const noexcept { return data() + size_; }

  T& operator[](std::size_t index) noexcept { return data()[index]; }
  const T& operator[](std::size_t index) const noexcept { return data()[index]; }
  T at(std::size_t index) const {
    if (index >= size_) {
      detail::throw_no_such_entry(index, size_);
    }
    return data()[index];
  }
  T front() const { return at(0); }
  T back() const { return at(empty() ? 0 : size_ - 1); }

  void push_back(T value) {
    if (size_ == kInline || size_ == kMaxRank) [[unlikely]] {
      Dims longer(size_ + 1);
      std::copy(begin(), end(), longer.begin());
      *this = std::move(longer);
    } else {
      ++size_;
    }
    data()[size_ - 1] = value;
  }

 private:
  static constexpr std::size_t kInline = 6;

  union Entries {
    T local[kInline];
    T* heap;  // Always kMaxRank long.
  };

  bool spilled() const noexcept { return size_ > kInline; }

  // For constructors. Leaves every entry zero.
  void set_rank(std::size_t rank) {
    if (rank > kInline) [[unlikely]] {
      if (rank > kMaxRank) {
        detail::throw_rank_too_large(rank);
      }
      entries_.heap = new T[kMaxRank]{};
    }
    size_ = rank;
  }

  std::size_t size_ = 0;
  Entries entries_{};
};

/// Compares values, whatever their signedness.
template <class A, class B>
bool operator==(const Dims<A>& left, const Dims<B>& right) noexcept {
  return left.size() == right.size() && std::equal(left.begin(), left.end(), right.begin(),
                                                   [](A a, B b) { return std::cmp_equal(a, b); });
}

/// Prints `[1,3,224,224]`.
template <class T>
std::ostream& operator<<(std::ostream& out, const Dims<T>& dims) {
  std::string text = "[";
  for (const T value : dims) {
    if (text.size() > 1) {
      text += ',';
    }
    text += std::to_string(value);
  }
  return out << text + "]";
}

}  // namespace ovl
