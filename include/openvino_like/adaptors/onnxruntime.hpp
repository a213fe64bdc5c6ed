#pragma once

// Tensors and allocators for ONNX Runtime 1.22 or later. Nothing is copied, and each side keeps the
// other's memory alive.

#include <onnxruntime_cxx_api.h>

#include <array>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "openvino_like/adaptors/detail.hpp"
#include "openvino_like/core.hpp"
#include "openvino_like/dlpack.hpp"

namespace ovl {
namespace detail::adaptors {

inline constexpr auto kOrtTypes = std::to_array<TypePair<ONNXTensorElementDataType>>({
  {element::boolean, ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL},
      {element::i8, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8},
      {element::i16, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16},
      {element::i32, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32},
      {element::i64, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64},
      {element::u8, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8},
      {element::u16, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16},
      {element::u32, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32},
      {element::u64, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64},
      {element::f16, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16},
      {element::bf16, ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16},
      {element::f32, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT},
      {element::f64, ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE},
      {element::f8e4m3, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FN},
      {element::f8e5m2, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2},
      {element::i4_packed, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4},
      {element::u4_packed, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4},
#if ORT_API_VERSION >= 24
      {element::f4e2m1_packed, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT4E2M1},
#endif
});

inline Ort::MemoryInfo ort_memory_info(const MemorySpace& space) {
  return space.is_host() ? Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault)
                         : Ort::MemoryInfo("Cuda", OrtDeviceAllocator, dlpack_device(space).id,
                                           OrtMemTypeDefault);
}

/// ONNX Runtime releases a value's memory through an allocator. This one lets go of a tensor.
struct OrtOwner : OrtAllocator {
  explicit OrtOwner(const Tensor& tensor)
      : OrtAllocator(), view(tensor.view()), info(ort_memory_info(tensor.get_memory_space())) {
    version = ORT_API_VERSION;
    Free = [](OrtAllocator* self, void*) { delete static_cast<OrtOwner*>(self); };
    Info = [](const OrtAllocator* self) -> const OrtMemoryInfo* {
      return static_cast<const OrtOwner*>(self)->info;
    };
  }

  Tensor view;
  Ort::MemoryInfo info;
};

/// One of our allocators as ONNX Runtime's.
struct OrtSource : OrtAllocator {
  explicit OrtSource(const Allocator& allocator)
      : OrtAllocator(), blocks(allocator), info(ort_memory_info(allocator.memory_space())) {
    version = ORT_API_VERSION;
    // ONNX Runtime does not check for null. It turns an exception into the run's error.
    Alloc = Reserve = [](OrtAllocator* self, std::size_t bytes) {
      return static_cast<OrtSource*>(self)->blocks.allocate(bytes, kDefaultAlignment);
    };
    Free = [](OrtAllocator* self, void* block) {
      static_cast<OrtSource*>(self)->blocks.deallocate(block);
    };
    Info = [](const OrtAllocator* self) -> const OrtMemoryInfo* {
      return static_cast<const OrtSource*>(self)->info;
    };
  }

  /// The one for `allocator`, which is never destroyed.
  static OrtSource& of(const Allocator& allocator) {
    static auto& mutex = *new std::mutex;
    static auto& sources = *new std::list<OrtSource>;
    const std::scoped_lock lock(mutex);
    const auto known = std::ranges::find_if(
        sources, [&](const OrtSource& source) { return source.blocks.allocator() == allocator; });
    return known != sources.end() ? *known : sources.emplace_back(allocator);
  }

  SizedBlocks blocks;
  Ort::MemoryInfo info;
};

template <class Void>
Ort::Value to_ort(const char* call, const Tensor& tensor, const Stream& stream) {
  const ONNXTensorElementDataType type = their_type(call, kOrtTypes, tensor.get_element_type());
  if (!tensor.is_contiguous()) {
    refuse(ErrorCode::invalid_argument, call, "ONNX Runtime has no strides, and shape ",
           tensor.get_shape(), " has ", tensor.get_strides(), ". Call contiguous first.");
  }
  auto owner = std::make_unique<OrtOwner>(tensor);
  const void* data =
      tensor.get_memory_space().is_host() ? tensor.data<Void>() : tensor.device_data<Void>(stream);
  const Dims<std::int64_t> shape(tensor.get_shape().begin(), tensor.get_shape().end());
  Ort::Value value =
      Ort::Value::CreateTensor(owner.get(), const_cast<void*>(data), tensor.get_byte_size(),
                               shape.data(), shape.size(), type);
  static_cast<void>(owner.release());
  return value;
}

}  // namespace detail::adaptors

/// A value for a session to read. The tensor must be contiguous. For CUDA memory, `stream` is the
/// session's, and is treated as by Tensor::device_data.
inline Ort::Value to_ort_input(const Tensor& tensor, const Stream& stream = {}) {
  return detail::adaptors::to_ort<const void>("to_ort_input", tensor, stream);
}

/// The same, for a session to write.
inline Ort::Value to_ort_output(const Tensor& tensor, const Stream& stream = {}) {
  return detail::adaptors::to_ort<void>("to_ort_output", tensor, stream);
}

/// Takes over a value, such as a result of Session::Run. If it throws, `value` is as it was.
inline Tensor from_ort(Ort::Value&& value) {
  using namespace detail::adaptors;
  constexpr const char* kCall = "from_ort";
  if (static_cast<OrtValue*>(value) == nullptr || !value.HasValue() || !value.IsTensor()) {
    refuse(ErrorCode::invalid_argument, kCall, "the value is null, or not a tensor.");
  }
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const element::Type type = our_type(kCall, kOrtTypes, info.GetElementType());
  const Ort::ConstMemoryInfo memory = value.GetTensorMemoryInfo();
  const auto owner = std::make_shared<Ort::Value>(nullptr);
  WrapOptions options{.owner = owner};
  if (memory.GetAllocatorName() == "Cuda") {
    options.space = Core().get_device("CUDA:" + std::to_string(memory.GetDeviceId()));
  } else if (memory.GetDeviceType() != OrtMemoryInfoDeviceType_CPU &&
             memory.GetAllocatorName() != "CudaPinned") {
    refuse(ErrorCode::unsupported, kCall, "the value is in ", memory.GetAllocatorName(),
           " memory, which is neither the CPU's nor CUDA's.");
  }
  Tensor tensor = Tensor::wrap(type, info.GetShape(), value.GetTensorMutableRawData(),
                               (info.GetElementCount() * type.storage_bits() + 7) / 8, options);
  *owner = std::move(value);
  return tensor;
}

/// Makes `allocator` the source of memory on its device, for the sessions of `env` that are created
/// from now on with `options`. It replaces the one that `env` had for that device.
///
/// ONNX Runtime never says when it is done with an allocator, and its results may outlive `env`.
/// So a handle to `allocator` is kept for the life of the process.
inline void use_in_ort(const Allocator& allocator, Ort::Env& env, Ort::SessionOptions& options) {
  detail::adaptors::OrtSource& source = detail::adaptors::OrtSource::of(allocator);
  const Ort::Status had_none(Ort::GetApi().UnregisterAllocator(env, source.info));
  Ort::ThrowOnError(Ort::GetApi().RegisterAllocator(env, &source));
  options.AddConfigEntry("session.use_env_allocators", "1");
}

}  // namespace ovl
