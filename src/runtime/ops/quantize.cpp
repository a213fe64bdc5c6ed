// Both directions are a copy with a transform. The scales broadcast, and blocks are an axis of
// their own along which they do not move.

#include "openvino_like/quantization.hpp"
#include "runtime/ops/site.hpp"

namespace ovl {
namespace {

using namespace detail;

bool is_quantized(element::Type type) {
  return type.is_integer() ? type.size() <= 2
                           : type.is_real() && type.size() == 1 && type != element::f8e8m0;
}

element::Type unpacked(element::Type type) {
  return type == element::i4_packed ? element::i4 : type == element::u4_packed ? element::u4 : type;
}

/// A view in which `axis` has become `blocks` runs of `length`, starting at index `first`.
Tensor in_blocks(const Tensor& tensor, std::size_t axis, std::size_t first, std::size_t blocks,
                 std::size_t length) {
  const auto at = static_cast<int>(axis);
  const Tensor part = tensor.slice(at, static_cast<std::int64_t>(first),
                                   static_cast<std::int64_t>(first + blocks * length));
  Shape shape = part.unsqueeze(at).get_shape();
  shape[axis] = blocks;
  shape[axis + 1] = length;
  return part.reshape(shape);
}

class Scaling {
 public:
  Scaling(bool quantizes, const Tensor& source, const Quantization& given, element::Type result)
      : call_(quantizes ? "quantize" : "dequantize"),
        quantizes_(quantizes),
        source_(source),
        given_(given) {
    const TensorImpl& from = impl_of(source, call_, "source");
    const TensorImpl& scale = impl_of(given.scale, call_, "scale");
    check_types(quantizes ? from.type : result, quantizes ? result : from.type);
    if (given.block_size != 0 || scale.size != 1) {
      axis_ = checked_axis(call_, from, given.axis);
      const std::size_t length = from.shape[axis_];
      Shape expected = given.block_size != 0 ? from.shape : Shape{length};
      if (given.block_size != 0) {
        expected[axis_] = length == 0 ? 0 : (length - 1) / given.block_size + 1;
      }
      if (scale.shape != expected) {
        fail(ErrorCode::invalid_argument, call_, "axis ", axis_, " of ", from,
             given.block_size != 0 ? compose(", in blocks of ", given.block_size, ",") : "",
             " needs scales of shape ", expected, ", but they have ", scale.shape, ".");
      }
    }
    if (given.zero_point && impl(given.zero_point).shape != scale.shape &&
        (scale.size != 1 || impl(given.zero_point).size != 1)) {
      fail(ErrorCode::invalid_argument, call_, "the zero points have shape ",
           impl(given.zero_point).shape, ", but the scales have ", scale.shape, ".");
    }
  }

  Tensor to_new(element::Type type, const Allocator& allocator, const Stream& stream) const {
    Tensor result = allocate_result(call_, impl(source_), type, allocator, stream);
    into(result, stream);
    return result;
  }

  void into(const Tensor& destination, const Stream& stream) const {
    const TensorImpl& to = impl(destination);
    check_result(call_, to, to.type, impl(source_).shape);
    if (to.size == 0) {
      return;
    }
    const Site site(call_, device_of(impl(source_)), stream);
    const auto operand = [&](const Tensor& tensor) {
      const bool stays = impl(tensor).size == 1 && device_of(impl(tensor)) == nullptr;
      return apart_from(call_,
                        (stays ? Site(call_, nullptr, stream) : site).bring(tensor, element::f32),
                        to, stream);
    };
    // The zero that leaves -0 as it is.
    float no_offset = quantizes_ ? -0.0F : 0.0F;
    const Tensor scale = operand(given_.scale);
    const Tensor zero = given_.zero_point
                            ? operand(given_.zero_point)
                            : borrow_memory(element::f32, {}, 1, &no_offset, sizeof no_offset);
    if (given_.block_size == 0) {
      run(source_, destination, along_axis(zero), along_axis(scale), stream);
      return;
    }
    const Tensor source = apart_from(call_, source_, to, stream);
    const auto run_blocks = [&](std::size_t first, std::size_t blocks, std::size_t length) {
      if (blocks != 0 && length != 0) {
        const auto values = [&](const Tensor& tensor) {
          return in_blocks(tensor, axis_, first * given_.block_size, blocks, length);
        };
        run(values(source), values(destination),
            impl(zero).size == 1 ? zero : in_blocks(zero, axis_, first, blocks, 1),
            in_blocks(scale, axis_, first, blocks, 1), stream);
      }
    };
    const std::size_t whole = to.shape[axis_] / given_.block_size;
    run_blocks(0, whole, given_.block_size);
    run_blocks(whole, 1, to.shape[axis_] % given_.block_size);
  }

 private:
  void check_types(element::Type real, element::Type quantized) const {
    if (!real.is_real()) {
      fail(ErrorCode::type_mismatch, call_, quantizes_ ? "the source" : "the result",
           " must be floating point, not ", real, ".");
    }
    if (!is_quantized(quantized) && (quantizes_ || quantized != element::i32)) {
      fail(ErrorCode::type_mismatch, call_, quantized,
           " is not a quantised type. Those are the integers of 4, 8 and 16 bits, f8e4m3, f8e5m2 "
           "and f4e2m1_packed.");
    }
    if (!impl(given_.scale).type.is_real()) {
      fail(ErrorCode::type_mismatch, call_, "the scale must be floating point, but is ",
           impl(given_.scale), ".");
    }
    if (given_.zero_point && unpacked(impl(given_.zero_point).type) != unpacked(quantized)) {
      fail(ErrorCode::type_mismatch, call_, "the zero point must be ", quantized, ", but is ",
           impl(given_.zero_point), ".");
    }
  }

  Tensor along_axis(const Tensor& operand) const {
    if (impl(operand).size == 1) {
      return operand;
    }
    Shape shape(impl(source_).shape.size() - axis_, 1);
    shape[0] = impl(operand).size;
    return operand.reshape(shape);
  }

  void run(const Tensor& source, const Tensor& destination, const Tensor& zero, const Tensor& scale,
           const Stream& stream) const {
    const element::Type shared =
        impl(source).type == impl(given_.scale).type ? impl(source).type : element::f32;
    const std::uint32_t kind = !quantizes_               ? OVL_TRANSFORM_DEQUANTIZE
                               : shared == element::f16  ? OVL_TRANSFORM_QUANTIZE_F16
                               : shared == element::bf16 ? OVL_TRANSFORM_QUANTIZE_BF16
                                                         : OVL_TRANSFORM_QUANTIZE;
    copy(call_, impl(source), impl(destination), stream, {kind, &impl(zero), &impl(scale)});
  }

  const char* call_;
  bool quantizes_;
  const Tensor& source_;
  const Quantization& given_;
  std::size_t axis_ = 0;
};

}  // namespace

void quantize(const Tensor& source, const Quantization& quantization, const Tensor& destination,
              const Stream& stream) {
  Scaling(true, source, quantization, impl_of(destination, "quantize", "destination").type)
      .into(destination, stream);
}

Tensor quantize(const Tensor& source, const Quantization& quantization, element::Type type,
                const Allocator& allocator, const Stream& stream) {
  return Scaling(true, source, quantization, type).to_new(type, allocator, stream);
}

void dequantize(const Tensor& source, const Quantization& quantization, const Tensor& destination,
                const Stream& stream) {
  Scaling(false, source, quantization, impl_of(destination, "dequantize", "destination").type)
      .into(destination, stream);
}

Tensor dequantize(const Tensor& source, const Quantization& quantization, element::Type type,
                  const Allocator& allocator, const Stream& stream) {
  return Scaling(false, source, quantization, type).to_new(type, allocator, stream);
}

}  // namespace ovl
