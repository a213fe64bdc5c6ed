#include "io/write_elements.hpp"

#include "io/staging.hpp"
#include "openvino_like/exception.hpp"

namespace ovl::io {
namespace {

/// The bytes of packed values in row-major order: a view, unless its rows split bytes.
Tensor packed_bytes(const Tensor& tensor, const Stream& stream) {
  try {
    return tensor.is_contiguous() ? bytes_of(tensor) : tensor.reinterpret(element::u8);
  } catch (const Exception&) {
    return bytes_of(tensor.clone(Device(), stream));
  }
}

}  // namespace

void write_elements(const Tensor& tensor, const Stream& stream,
                    const std::function<void(const void*, std::size_t)>& write) {
  if (tensor.get_element_type().is_packed()) {
    write_elements(packed_bytes(tensor, stream), stream, write);
  } else if (is_dense_on_host(tensor)) {
    write(tensor.data<const void>(), tensor.get_byte_size());
  } else {
    Tensor staging;
    for_each_part(tensor, [&](const Tensor& part) {
      part.copy_to(stage_for(staging, part), stream);
      write(staging.data(), staging.get_byte_size());
    });
  }
}

}  // namespace ovl::io
