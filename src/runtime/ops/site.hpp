#pragma once

// Where an operation other than a copy runs: on one device or on the host, with all its operands
// there.

#include <tuple>
#include <utility>

#include "runtime/ops/copy.hpp"

namespace ovl::detail {

class Site {
 public:
  /// A null device is the host.
  Site(const char* call, const DeviceImpl* device, const Stream& stream)
      : call_(call), device_(device), stream_(stream) {}

  bool is_host() const { return device_ == nullptr; }
  bool holds(const Tensor& tensor) const { return device_of(impl(tensor)) == device_; }
  Tensor allocate(element::Type type, const Shape& shape) const;

  /// The tensor itself if it is here and has this type, or else a copy.
  Tensor bring(const Tensor& tensor, element::Type type) const;
  /// The same, and row-major.
  Tensor bring_dense(const Tensor& tensor, element::Type type) const;
  /// Indices or splits, as descriptors take them. Those that the host can read are checked now,
  /// rather than by a device: see numeric::IndexRule.
  Tensor bring_entries(const Tensor& entries, std::uint32_t kind, std::int64_t highest) const;

  /// False if the device declined.
  bool run(const ovl_op& op, CopyTensors tensors) const;

  /// The same for a descriptor with indices or splits, whose fault it fills in.
  template <class Op>
  bool run_checking(Op op, CopyTensors tensors) const {
    ovl_fault on_host{};
    std::tie(op.fault, op.fault_tag) = is_host() ? std::pair(&on_host, Ticket{0}) : device_fault();
    const bool accepted = run(op.op, tensors);
    report_now(on_host);
    return accepted;
  }

 private:
  std::pair<ovl_fault*, Ticket> device_fault() const;
  /// Throws the fault of work that is complete already.
  void report_now(const ovl_fault& on_host) const;
  Tensor copy_here(const Tensor& tensor, element::Type type) const;

  const char* call_;
  const DeviceImpl* device_;
  const Stream& stream_;
};

/// Calls `attempt(site)` for the device, and for the host if that returns false.
template <class Attempt>
void run_at(const char* call, const DeviceImpl* device, const Stream& stream,
            const Attempt& attempt) {
  if (device == nullptr || !attempt(Site(call, device, stream))) {
    attempt(Site(call, nullptr, stream));
  }
}

/// Throws unless they are integers.
const TensorImpl& entries_of(const Tensor& entries, const char* call, const char* role);

/// Reads indices or splits on the host, wherever they are, and throws for the first bad one.
void check_entries(const char* call, const Tensor& entries, std::uint32_t kind,
                   std::int64_t highest, const Stream& stream);

}  // namespace ovl::detail
