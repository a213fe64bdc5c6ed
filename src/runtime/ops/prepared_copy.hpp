#pragma once

// A small copy takes less time to run than to check and plan, and an engine repeats its layouts at
// every step. So each thread keeps those that the CPU plugin has prepared, by their types, shapes
// and strides.

#include <array>
#include <cstdint>
#include <memory>

#include "core/per_thread.hpp"
#include "openvino_like/plugin.h"
#include "runtime/tensor/tensor_impl.hpp"

namespace ovl::detail {

class PreparedCopy {
 public:
  PreparedCopy() = default;
  PreparedCopy(const PreparedCopy&) = delete;
  PreparedCopy& operator=(const PreparedCopy&) = delete;
  ~PreparedCopy();

  /// This thread's place for a plain copy between these, or null if such a one is never prepared.
  [[gnu::always_inline]] static PreparedCopy* place_for(const TensorImpl& source,
                                                        const TensorImpl& destination) {
    if (destination.size == 0 || destination.size > kMostElements || source.storage->tracked ||
        destination.storage->tracked || source.shape.size() > kMostRank ||
        destination.shape.size() > kMostRank) {
      return nullptr;
    }
    std::uint64_t hash = types_of(source, destination);
    for (const std::int64_t stride : source.strides) {
      hash = hash * 1025 + static_cast<std::uint64_t>(stride);
    }
    const std::int64_t* stride = destination.strides.data();
    for (const std::size_t length : destination.shape) {
      hash = hash * 1025 + length + static_cast<std::uint64_t>(*stride++) * 32769;
    }
    auto* const slot = recent_slot<std::unique_ptr<PreparedCopy>, kSlotBits>(hash);
    if (slot != nullptr && !*slot) [[unlikely]] {
      slot->reset(new (std::nothrow) PreparedCopy);
    }
    return slot != nullptr ? slot->get() : nullptr;
  }

  bool is_for(const TensorImpl& source, const TensorImpl& destination) const {
    return types_ == types_of(source, destination) && source_.matches(source) &&
           destination_.matches(destination);
  }

  /// Throws unless the source broadcasts, and the destination is clear of itself.
  [[gnu::noinline]] void prepare(const char* call, const TensorImpl& source,
                                 const TensorImpl& destination);

  /// For tensors that it `is_for`. False if the plugin declined, or they might overlap.
  bool try_run(const TensorImpl& source, const TensorImpl& destination) const {
    if (!is_ready_) {
      return false;
    }
    std::byte* const to = destination.first_byte();
    const std::byte* const from = source.first_byte();
    if (reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from) +
            overlap_shift_ <
        overlap_span_) {
      return false;
    }
    plan_->run(plan_, to + destination_.start, from + source_.start);
    return true;
  }

 private:
  // Any more are shared between threads, or take far longer than their plan.
  static constexpr std::size_t kMostElements = 65536;
  static constexpr std::size_t kMostRank = 10;
  static constexpr int kSlotBits = 7;

  struct Layout {
    void set(const TensorImpl& tensor);
    bool matches(const TensorImpl& tensor) const {
      if (tensor.shape.size() != rank) {
        return false;
      }
      const std::size_t* const lengths = tensor.shape.data();
      const std::int64_t* const strides = tensor.strides.data();
      for (std::size_t axis = 0; axis < rank; ++axis) {
        if (axes[axis].length != lengths[axis] || axes[axis].stride != strides[axis]) {
          return false;
        }
      }
      return true;
    }

    struct Axis {
      std::size_t length;
      std::int64_t stride;
    };
    std::size_t rank = 0;
    /// The bytes from the tensor's first element to the plan's.
    std::int64_t start = 0;
    std::array<Axis, kMostRank> axes;
  };

  static std::uint32_t types_of(const TensorImpl& source, const TensorImpl& destination) {
    return static_cast<std::uint32_t>(source.type.id()) * 32 +
           static_cast<std::uint32_t>(destination.type.id());
  }

  /// 0 matches nothing.
  std::uint32_t types_ = 0;
  bool is_ready_ = false;
  /// Kept even when it is not ready, for the plugin to use again.
  ovl_prepared_copy* plan_ = nullptr;
  /// The two overlap if the distance between their first elements, plus the shift, is below the
  /// span.
  std::uintptr_t overlap_shift_ = 0;
  std::uintptr_t overlap_span_ = 0;
  Layout source_;
  Layout destination_;
};

}  // namespace ovl::detail
