#pragma once

// Tensors and allocators for OpenVINO 2026. Nothing is copied, and each side keeps the other's
// tensor alive. OpenVINO's i4 and u4 are our i4_packed and u4_packed.

#include <array>
#include <memory>
#include <openvino/runtime/allocator.hpp>
#include <openvino/runtime/remote_tensor.hpp>
#include <openvino/runtime/tensor.hpp>

#include "openvino_like/adaptors/detail.hpp"

namespace ovl {
namespace detail::adaptors {

inline constexpr auto kOpenVinoTypes = std::to_array<TypePair<ov::element::Type_t>>({
    {element::boolean, ov::element::Type_t::boolean},
    {element::i8, ov::element::Type_t::i8},
    {element::i16, ov::element::Type_t::i16},
    {element::i32, ov::element::Type_t::i32},
    {element::i64, ov::element::Type_t::i64},
    {element::u8, ov::element::Type_t::u8},
    {element::u16, ov::element::Type_t::u16},
    {element::u32, ov::element::Type_t::u32},
    {element::u64, ov::element::Type_t::u64},
    {element::f16, ov::element::Type_t::f16},
    {element::bf16, ov::element::Type_t::bf16},
    {element::f32, ov::element::Type_t::f32},
    {element::f64, ov::element::Type_t::f64},
    {element::f8e4m3, ov::element::Type_t::f8e4m3},
    {element::f8e5m2, ov::element::Type_t::f8e5m2},
    {element::f8e8m0, ov::element::Type_t::f8e8m0},
    {element::i4_packed, ov::element::Type_t::i4},
    {element::u4_packed, ov::element::Type_t::u4},
    {element::f4e2m1_packed, ov::element::Type_t::f4e2m1},
});

struct OpenVinoSource {
  void* allocate(std::size_t bytes, std::size_t alignment) const {
    return blocks->allocate(bytes, alignment);
  }
  void deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) const noexcept {
    blocks->deallocate(block);
  }
  bool is_equal(const OpenVinoSource& other) const { return blocks == other.blocks; }

  std::shared_ptr<SizedBlocks> blocks;
};

}  // namespace detail::adaptors

/// A host tensor that is row-major, with or without padding. A read-only one refuses `data()`,
/// but a request would still write to it as an output.
inline ov::Tensor to_openvino(const Tensor& tensor) {
  using namespace detail::adaptors;
  constexpr const char* kCall = "to_openvino";
  const ov::element::Type type = their_type(kCall, kOpenVinoTypes, tensor.get_element_type());
  const ov::Shape shape(tensor.get_shape().begin(), tensor.get_shape().end());
  ov::Strides strides;
  if (!tensor.is_contiguous()) {
    if (tensor.get_element_type().is_packed()) {
      refuse(ErrorCode::invalid_argument, kCall, "OpenVINO has no strides for ",
             tensor.get_element_type(), ". Call contiguous first.");
    }
    const Dims<std::size_t> bytes = nested_byte_strides(kCall, tensor);
    strides.assign(bytes.begin(), bytes.end());
  }
  ov::Tensor borrowed = tensor.is_read_only()
                            ? ov::Tensor(type, shape, tensor.data<const void>(), strides)
                            : ov::Tensor(type, shape, tensor.data(), strides);
  return {borrowed, std::make_shared<Tensor>(tensor.view())};
}

/// A host tensor or its ROI. OpenVINO frees the memory when its own tensor grows, as a request's
/// output of dynamic shape may in the next inference: clone the result to keep it past that.
inline Tensor from_openvino(const ov::Tensor& tensor) {
  using namespace detail::adaptors;
  constexpr const char* kCall = "from_openvino";
  if (!tensor || tensor.is<ov::RemoteTensor>()) {
    refuse(ErrorCode::invalid_argument, kCall, "the tensor is null, or not in host memory.");
  }
  const element::Type type = our_type(kCall, kOpenVinoTypes, tensor.get_element_type());
  // One call only, since a request's output makes its shape anew each time.
  const Shape shape = tensor.get_shape();
  const Dims<std::size_t> strides = type.is_packed() ? ov::Strides() : tensor.get_strides();
  const auto owner = std::make_shared<ov::Tensor>(tensor);
  void* writable = nullptr;
  try {
    writable = owner->data();
  } catch (const ov::Exception&) {
    // This is the only way to learn that it is read-only.
    return wrap_byte_strided(kCall, type, shape, tensor.data(), strides, owner);
  }
  return wrap_byte_strided(kCall, type, shape, writable, strides, owner);
}

/// An allocator of host or pinned memory, for `ov::Tensor(type, shape, allocator)`.
inline ov::Allocator to_openvino(const Allocator& allocator) {
  using namespace detail::adaptors;
  if (!allocator.memory_space().is_host()) {
    refuse(ErrorCode::not_on_host, "to_openvino", "the allocator gives memory on ",
           allocator.memory_space(), ", and OpenVINO's must give the host's.");
  }
  return OpenVinoSource{std::make_shared<SizedBlocks>(allocator)};
}

}  // namespace ovl
