#pragma once

// DLPack 1.x, both ways and without a copy. Its structs are only declared here, so any version of
// dlpack.h can be included beside this header.

#include <cstdint>

#include "openvino_like/export.hpp"
#include "openvino_like/tensor.hpp"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace ovl {

/// Takes over `managed`, whose deleter runs exactly once: after the last view is gone and the
/// device is done with it, or before this call throws.
///
/// For CUDA memory, `stream` is the one on which the producer made the data ready.
OVL_API Tensor from_dlpack(DLManagedTensorVersioned* managed, const Stream& stream = {});
OVL_API Tensor from_dlpack(DLManagedTensor* managed, const Stream& stream = {});

/// Shares the tensor's memory until the consumer calls the deleter, from any thread.
///
/// For CUDA memory, `stream` is the consumer's, and is treated as by Tensor::device_data.
[[nodiscard]] OVL_API DLManagedTensorVersioned* to_dlpack(const Tensor& tensor,
                                                          const Stream& stream = {});
/// The same, for consumers older than DLPack 1.0. With no flags, it must refuse read-only tensors,
/// i4 and u4.
[[nodiscard]] OVL_API DLManagedTensor* to_legacy_dlpack(const Tensor& tensor,
                                                        const Stream& stream = {});

/// The fields of a DLDevice.
struct DlpackDevice {
  std::int32_t type;
  std::int32_t id;

  bool operator==(const DlpackDevice& other) const noexcept = default;
};

/// What tensors in `space` are exported as. Pinned memory counts as the CPU's, which every consumer
/// accepts. Throws for devices other than CUDA's.
OVL_API DlpackDevice dlpack_device(const MemorySpace& space);

}  // namespace ovl
