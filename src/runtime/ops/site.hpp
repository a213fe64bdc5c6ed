#pragma once

// Where an operation other than a copy runs: on one device or on the host, with all its operands
// there.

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

  CopyOperand place(const TensorImpl& tensor) const;
  ovl_operand describe_dense(const Tensor& tensor) const {
    return describe(place(impl(tensor)), nullptr);
  }

  /// False if the device declined. Points `*fault`, if given, at the record for a bad entry.
  bool run(const ovl_op& op, ovl_fault** fault, CopyTensors tensors) const;

 private:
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
