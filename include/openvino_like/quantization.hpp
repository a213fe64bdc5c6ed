#pragma once

#include <cstddef>

#include "openvino_like/export.hpp"
#include "openvino_like/tensor.hpp"

namespace ovl {

/// The parameters of ONNX's QuantizeLinear and DequantizeLinear.
struct Quantization {
  /// Floating point. One value serves the whole tensor, and a vector has one for each index of
  /// `axis`. With a block size it has the tensor's shape, with one value for each block of `axis`.
  Tensor scale;
  /// Null for zeros, or of the scale's shape and the quantised type, packed or not.
  Tensor zero_point{};
  int axis = 1;
  /// 0 for no blocks. The last block may be shorter.
  std::size_t block_size = 0;
};

/// Writes `saturate(round(source / scale) + zero_point)` into a destination of the source's shape,
/// in one pass. It is an integer of 4, 8 or 16 bits, f8e4m3, f8e5m2 or f4e2m1_packed.
///
/// The division is in f16 or bf16 if the source and the scale both have that type, or else in f32.
OVL_API void quantize(const Tensor& source, const Quantization& quantization,
                      const Tensor& destination, const Stream& stream = {});
OVL_API Tensor quantize(const Tensor& source, const Quantization& quantization, element::Type type,
                        const Allocator& allocator = {}, const Stream& stream = {});

/// Writes `(source - zero_point) * scale`, computed in f32, into a floating-point destination of
/// the source's shape, in one pass. The source has a type that `quantize` writes, or is i32.
OVL_API void dequantize(const Tensor& source, const Quantization& quantization,
                        const Tensor& destination, const Stream& stream = {});
OVL_API Tensor dequantize(const Tensor& source, const Quantization& quantization,
                          element::Type type = element::f32, const Allocator& allocator = {},
                          const Stream& stream = {});

}  // namespace ovl
