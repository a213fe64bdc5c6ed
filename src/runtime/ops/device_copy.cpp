#include "runtime/ops/device_copy.hpp"

#include <algorithm>
#include <array>

#include "runtime/ops/transfer.hpp"

namespace ovl::detail {
namespace {

/// A view in which each axis that only repeats an element has length 1.
Tensor without_repeats(const TensorImpl& tensor) {
  Tensor result = begin_view(tensor);
  TensorImpl& view = *Access::impl(result);
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    view.shape[axis] = view.strides[axis] == 0 ? 1 : view.shape[axis];
  }
  finish_view(view);
  return result;
}

/// A place is the device that computes, or null for the host.
using Place = const DeviceImpl*;

class DeviceCopy {
 public:
  DeviceCopy(const char* call, CopyTensors tensors, std::uint32_t transform, const Stream& stream)
      : call_(call), transform_(transform), stream_(stream), count_(tensors.size()) {
    tensors_[0] = begin_view(*tensors[0]);
    std::transform(tensors.begin() + 1, tensors.end(), tensors_.begin() + 1,
                   [](const TensorImpl* input) { return without_repeats(*input); });
  }

  Place cheapest_place() const {
    const Place to = place_of(0);
    const Place from = place_of(1);
    if (bytes_moved(to) == bytes_moved(from)) {
      return to != nullptr ? to : from;
    }
    return bytes_moved(to) < bytes_moved(from) ? to : from;
  }

  /// False if the place declined to convert. Nothing has been written to the destination then.
  bool try_at(Place place) const {
    const Tensor& destination = tensors_[0];
    const Tensor& source = tensors_[1];
    const bool converts = source.get_element_type() != destination.get_element_type();
    const bool crosses = place_of(0) != place_of(1);
    const bool host_is_an_end = place_of(0) == nullptr || place_of(1) == nullptr;
    if (count_ == 2 && crosses && source.get_size() == destination.get_size() &&
        (!converts || (place == nullptr && host_is_an_end))) {
      transfer(call_, source.reshape(destination.get_shape()), destination, stream_);
      return true;
    }

    std::array<Tensor, 4> local;
    std::array<const TensorImpl*, 4> impls{};
    for (std::size_t k = 0; k < count_; ++k) {
      local[k] =
          place_of(k) == place ? tensors_[k] : allocate_like(call_, tensors_[k], place, stream_);
      impls[k] = Access::impl(local[k]);
      if (k != 0 && place_of(k) != place) {
        transfer(call_, tensors_[k], local[k], stream_);
      }
    }
    if (place == nullptr) {
      execute(call_, *impls[1], *impls[0], stream_, {transform_, impls[2], impls[3]});
    } else if (count_ == 2 && !converts) {
      submit_plain(call_, *place, *impls[1], *impls[0], stream_);
    } else if (!try_submit(call_, *place, {impls.data(), count_}, transform_, stream_)) {
      return false;
    }
    if (place_of(0) != place) {
      transfer(call_, local[0], destination, stream_);
    }
    return true;
  }

 private:
  Place place_of(std::size_t k) const { return device_of(*Access::impl(tensors_[k])); }

  std::size_t bytes_moved(Place place) const {
    std::size_t bytes = 0;
    for (std::size_t k = 0; k < count_; ++k) {
      bytes += place_of(k) == place ? 0 : tensors_[k].get_byte_size();
    }
    return bytes;
  }

  const char* call_;
  std::uint32_t transform_;
  const Stream& stream_;
  std::size_t count_;
  std::array<Tensor, 4> tensors_;
};

}  // namespace

void device_copy(const char* call, CopyTensors tensors, std::uint32_t transform,
                 const Stream& stream) {
  const Place target = device_of(*tensors[0]);
  const TensorImpl& source = *tensors[1];
  const bool plain = transform == OVL_TRANSFORM_NONE && source.type == tensors[0]->type;
  const auto is_there = [&](const TensorImpl* t) { return device_of(*t) == target; };
  // A lone value on the host travels inside the descriptor.
  const auto is_at_hand = [&](const TensorImpl* t) {
    return is_there(t) || (target != nullptr && t->size == 1 && !t->storage->tracked);
  };
  const bool local = std::ranges::all_of(tensors, is_there);
  // These need no memory and no wait, so a graph can capture them.
  if (local && plain) {
    submit_plain(call, *target, source, *tensors[0], stream);
    return;
  }
  if ((plain || is_there(&source)) && std::ranges::all_of(tensors, is_at_hand) &&
      try_submit(call, *target, tensors, transform, stream, OVL_MEMORY_INLINE)) {
    return;
  }

  const DeviceCopy copy(call, tensors, transform, stream);
  if (local || !copy.try_at(copy.cheapest_place())) {
    copy.try_at(nullptr);
  }
}

}  // namespace ovl::detail
