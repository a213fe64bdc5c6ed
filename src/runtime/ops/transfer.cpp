// Links carry only dense runs. Each side packs or unpacks its own layout, and a change in the order
// of the axes is left to the device.

#include "runtime/ops/transfer.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <deque>
#include <numeric>

#include "core/parts.hpp"
#include "runtime/devices/device_impl.hpp"
#include "runtime/ops/submit.hpp"
#include "runtime/streams/stream_impl.hpp"

namespace ovl::detail {

Axes memory_order(const Tensor& tensor) {
  const TensorImpl& layout = impl(tensor);
  const auto distance = [&](int axis) {
    const auto index = static_cast<std::size_t>(axis);
    return layout.shape[index] == 1 ? 0 : std::abs(layout.strides[index]);
  };
  Axes order(layout.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int left, int right) {
    return std::pair(distance(right), left) < std::pair(distance(left), right);
  });
  return order;
}

namespace {

/// A device's tensor, and the row-major one that stands in for it on the link if it is not.
class DeviceEnd {
 public:
  DeviceEnd(const char* call, Tensor tensor, const Stream& stream)
      : call_(call),
        stream_(stream),
        device_(*device_of(impl(tensor))),
        tensor_(std::move(tensor)),
        dense_(tensor_.is_contiguous()
                   ? tensor_
                   : allocate_result(call, impl(tensor_), tensor_.get_element_type(), {}, stream)) {
  }

  const DeviceImpl& device() const { return device_; }
  const Tensor& dense() const { return dense_; }
  void pack() const { copy_unless_same(tensor_, dense_); }
  void unpack() const { copy_unless_same(dense_, tensor_); }

 private:
  void copy_unless_same(const Tensor& from, const Tensor& to) const {
    if (!tensor_.is_contiguous()) {
      submit_plain(call_, device_, impl(from), impl(to), stream_);
    }
  }

  const char* call_;
  const Stream& stream_;
  const DeviceImpl& device_;
  Tensor tensor_;
  Tensor dense_;
};

bool is_ready_for_link(const Tensor& host, const DeviceEnd& end) {
  const MemorySpace space = impl(host).space();
  return space.is_pinned() && Access::impl(space.device())->table == end.device().table &&
         host.is_contiguous() && host.get_element_type() == end.dense().get_element_type();
}

/// The caller may hold a pointer into the pinned memory, and with no stream has nothing to wait on.
void send_directly(const char* call, const DeviceImpl& device, const Tensor& from, const Tensor& to,
                   const Stream& stream) {
  submit_plain(call, device, impl(from), impl(to), stream);
  if (Access::impl(stream.device()) != &device) {
    device.default_stream.synchronize();
  }
}

/// A staging buffer, shaped like one part of a device's tensor.
struct Staged {
  Staged(const char* call, const DeviceImpl& device, const Tensor& part, Tensor host_part)
      : lease(call, device),
        buffer(borrow_memory(part.get_element_type(), part.get_shape(), part.get_size(),
                             lease.base(), StagingPool::kBufferBytes)),
        host(std::move(host_part)) {}

  StagingPool::Lease lease;
  Tensor buffer;
  Tensor host;
};

template <class Visit>
void for_each_buffer(const Tensor& host, const DeviceEnd& end, const Visit& visit) {
  for_each_part(StagingPool::kBufferBytes / end.dense().get_element_type().size(), visit, host,
                end.dense());
}

/// The host packs each buffer while the link carries the one before. Ordinary memory has been read
/// in full when this returns.
void upload(const char* call, const Tensor& host, const DeviceEnd& end, const Stream& stream) {
  const DeviceImpl& device = end.device();
  if (is_ready_for_link(host, end)) {
    send_directly(call, device, host, end.dense(), stream);
  } else {
    for_each_buffer(host, end, [&](const Tensor& from, const Tensor& to) {
      Staged staged(call, device, to, from);
      execute(call, impl(staged.host), impl(staged.buffer), stream);
      submit_plain(call, device, impl(staged.buffer), impl(to), stream);
      staged.lease.mark_in_flight(call, queue_for(device, stream));
    });
  }
  end.unpack();
}

/// The host unpacks each buffer while the link carries the next two. Ordinary memory has been
/// written in full when this returns.
void download(const char* call, const DeviceEnd& end, const Tensor& host, const Stream& stream) {
  const DeviceImpl& device = end.device();
  end.pack();
  if (is_ready_for_link(host, end)) {
    send_directly(call, device, end.dense(), host, stream);
    return;
  }
  std::deque<Staged> in_flight;
  const auto unpack_down_to = [&](std::size_t count) {
    for (; in_flight.size() > count; in_flight.pop_front()) {
      in_flight.front().lease.wait(call);
      execute(call, impl(in_flight.front().buffer), impl(in_flight.front().host), stream);
    }
  };
  for_each_buffer(host, end, [&](const Tensor& to, const Tensor& from) {
    Staged& staged = in_flight.emplace_back(call, device, from, to);
    submit_plain(call, device, impl(from), impl(staged.buffer), stream);
    staged.lease.mark_in_flight(call, queue_for(device, stream));
    unpack_down_to(2);
  });
  unpack_down_to(0);
  queue_for(device, stream).report_fault(call);
}

void copy_between_devices(const char* call, const DeviceEnd& from, const DeviceEnd& to,
                          const Stream& stream) {
  const std::array ends{&impl(to.dense()), &impl(from.dense())};
  from.pack();
  if (from.device().table == to.device().table &&
      try_submit(call, to.device(), ends, OVL_TRANSFORM_NONE, stream)) {
    to.unpack();
    return;
  }
  const Tensor host = allocate_tensor(call, ends[0]->type, ends[0]->shape, {}, stream);
  download(call, DeviceEnd(call, from.dense(), stream), host, stream);
  upload(call, host, to, stream);
}

/// Links carry whole bytes, so an end that shares one, or that has another type, has a stand-in.
void transfer_packed(const char* call, const Tensor& from, const Tensor& to, element::Type type,
                     const Stream& stream) {
  const auto on_whole_bytes = [&](const Tensor& end) {
    const TensorImpl& tensor = impl(end);
    const bool whole =
        tensor.type == type && tensor.contiguous && tensor.offset % 2 == 0 && tensor.size % 2 == 0;
    return whole ? end.reshape({tensor.size})
                 : allocate_near(call, tensor, type, {tensor.size + tensor.size % 2}, {}, stream);
  };
  const auto values_in = [&](const Tensor& run) {
    return run.slice(0, 0, static_cast<std::int64_t>(to.get_size())).reshape(to.get_shape());
  };
  const Tensor sent = on_whole_bytes(from);
  const Tensor received = on_whole_bytes(to);
  if (!sent.shares_storage_with(from)) {
    execute(call, impl(from), impl(values_in(sent)), stream);
  }
  transfer(call, sent.reinterpret(element::u8), received.reinterpret(element::u8), stream);
  if (!received.shares_storage_with(to)) {
    execute(call, impl(values_in(received)), impl(to), stream);
  }
}

}  // namespace

void transfer(const char* call, const Tensor& source, const Tensor& destination,
              const Stream& stream) {
  const bool from_host = device_of(impl(source)) == nullptr;
  const Axes order = memory_order(from_host ? source : destination);
  const Tensor from = source.permute(order);
  const Tensor to = destination.permute(order);
  if (const element::Type linked = impl(from_host ? to : from).type; linked.is_packed()) {
    transfer_packed(call, from, to, linked, stream);
  } else if (from_host) {
    upload(call, from, DeviceEnd(call, to, stream), stream);
  } else if (device_of(impl(destination)) == nullptr) {
    download(call, DeviceEnd(call, from, stream), to, stream);
  } else {
    copy_between_devices(call, DeviceEnd(call, from, stream), DeviceEnd(call, to, stream), stream);
  }
}

Tensor allocate_like(const char* call, const Tensor& model, const DeviceImpl* device,
                     const Stream& stream) {
  const Axes order = memory_order(model);
  Axes inverse(order.size());
  for (std::size_t place = 0; place < order.size(); ++place) {
    inverse[static_cast<std::size_t>(order[place])] = static_cast<int>(place);
  }
  return allocate_tensor(call, model.get_element_type(), model.permute(order).get_shape(),
                         device != nullptr ? device->memory : Allocator(), stream)
      .permute(inverse);
}

}  // namespace ovl::detail
