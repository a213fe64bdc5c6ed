#pragma once

#include "openvino_like/device.hpp"
#include "openvino_like/stream.hpp"
#include "openvino_like/tensor.hpp"

namespace ovl::detail {

/// The runtime's way from public handles to their implementations, and back.
struct Access {
  static TensorImpl* impl(const Tensor& tensor) { return tensor.impl_; }
  static StreamImpl* impl(const Stream& stream) { return stream.impl_.get(); }
  static const DeviceImpl* impl(const Device& device) { return device.impl_; }

  static const std::shared_ptr<EventImpl>& impl(const Event& event) { return event.impl_; }

  static Stream handle(std::shared_ptr<StreamImpl> impl) {
    Stream stream;
    stream.impl_ = std::move(impl);
    return stream;
  }

  static Event handle(std::shared_ptr<EventImpl> impl) {
    Event event;
    event.impl_ = std::move(impl);
    return event;
  }

  /// Takes over one reference.
  static Tensor handle(TensorImpl* impl) {
    Tensor tensor;
    tensor.impl_ = impl;
    return tensor;
  }

  static Device handle(const DeviceImpl* impl) {
    Device device;
    device.impl_ = impl;
    return device;
  }
};

}  // namespace ovl::detail
