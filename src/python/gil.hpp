#pragma once

#include <cstddef>
#include <vector>

#include "core/unwinding.hpp"
#include "openvino_like/quantization.hpp"
#include "python/bindings.hpp"

namespace ovl::python {

/// As an operand of Unlocked: work that may wait, or whose size is not known.
struct Slow {};

/// Releases the GIL while it lives, if the operands are large or on a device. It then replaces each
/// tensor among them by a view, since another thread may call set_shape.
class Unlocked {
 public:
  template <class... Operands>
  explicit Unlocked(Operands&&... operands) {
    if ((weight(operands) + ...) >= kLargeElements) {
      (hold(operands), ...);
      state_ = PyEval_SaveThread();
    }
  }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    if (state_ != nullptr) {
      detail::call_or_sleep([this] { PyEval_RestoreThread(state_); });
    }
  }

 private:
  // Smaller work takes a few microseconds at most, and getting the GIL back can take 5 ms.
  static constexpr std::size_t kLargeElements = 16384;

  static std::size_t weight(Slow) { return kLargeElements; }
  static std::size_t weight(const MemorySpace& space) {
    return space == MemorySpace() ? 0 : kLargeElements;
  }
  static std::size_t weight(const Allocator& allocator) { return weight(allocator.memory_space()); }
  static std::size_t weight(const Shape& shape) { return shape_size(shape); }
  static std::size_t weight(const Tensor& tensor) {
    return tensor ? std::min(tensor.get_size(), kLargeElements) + weight(tensor.get_memory_space())
                  : 0;
  }
  static std::size_t weight(const Quantization& given) { return weight(given.scale); }
  static std::size_t weight(const std::vector<Tensor>& tensors) {
    std::size_t sum = 0;
    for (const Tensor& tensor : tensors) {
      sum += weight(tensor);
    }
    return sum;
  }

  template <class Operand>
  static void hold(Operand& operand) {
    if constexpr (std::derived_from<Operand, Tensor>) {
      if (Tensor& tensor = operand) {
        tensor = tensor.view();
      }
    } else if constexpr (std::derived_from<Operand, Quantization>) {
      hold(operand.scale);
      hold(operand.zero_point);
    } else if constexpr (std::derived_from<Operand, std::vector<Tensor>>) {
      for (Tensor& tensor : operand) {
        hold(tensor);
      }
    }
  }

  PyThreadState* state_ = nullptr;
};

/// For nb::call_guard, on calls that take no tensor.
struct Waits : Unlocked {
  Waits() : Unlocked(Slow()) {}
};

/// Holds the GIL while it lives, on any thread.
class Locked {
 public:
  Locked() {
    detail::call_or_sleep([this] { state_ = PyGILState_Ensure(); });
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

}  // namespace ovl::python
