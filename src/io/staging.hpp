#pragma once

// Between a tensor of any layout and the dense bytes of a file.

#include "core/parts.hpp"
#include "openvino_like/tensor.hpp"

namespace ovl::io {

// A tensor that cannot go straight to or from the file passes through a buffer of this size.
inline constexpr std::size_t kStagingBytes = std::size_t{4} << 20;

template <class Visit>
void for_each_part(const Tensor& tensor, const Visit& visit) {
  detail::for_each_part(kStagingBytes / tensor.get_element_type().size(), visit, tensor);
}

inline bool is_dense_on_host(const Tensor& tensor) {
  return tensor.is_contiguous() && tensor.get_device().is_host();
}

/// For a row-major tensor that starts and ends on whole bytes.
inline Tensor bytes_of(const Tensor& tensor) {
  return tensor.reshape({tensor.get_size()}).reinterpret(element::u8);
}

/// Makes `staging` a row-major tensor shaped like `part`, reusing its memory.
inline const Tensor& stage_for(Tensor& staging, const Tensor& part) {
  if (!staging) {
    staging = Tensor(part.get_element_type(), part.get_shape());
  }
  staging.set_shape(part.get_shape());
  return staging;
}

}  // namespace ovl::io
