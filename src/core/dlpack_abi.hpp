#pragma once

// The binary interface of DLPack 1.3, as far as the SDK uses it.

#include <cstdint>

#include "openvino_like/dlpack.hpp"

namespace ovl::dl {

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};
inline constexpr Version kVersion{1, 3};

enum DeviceType : std::int32_t {
  kCpu = 1,
  kCuda = 2,
  kCudaHost = 3,
  kRocmHost = 11,
  kCudaManaged = 13,
};

enum TypeCode : std::uint8_t {
  kInt = 0,
  kUint = 1,
  kFloat = 2,
  kBfloat = 4,
  kComplex = 5,
  kBool = 6,
  kFloat8E4m3fn = 10,
  kFloat8E5m2 = 12,
  kFloat8E8m0fnu = 14,
  kFloat4E2m1fn = 17,
};

// Flags.
inline constexpr std::uint64_t kReadOnly = 1;
inline constexpr std::uint64_t kIsCopied = 2;
/// A value narrower than a byte takes a whole one.
inline constexpr std::uint64_t kPadded = 4;

struct DataType {
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;
};

struct Tensor {
  void* data;
  DlpackDevice device;
  std::int32_t rank;
  DataType type;
  std::int64_t* shape;
  std::int64_t* strides;
  std::uint64_t byte_offset;
};

/// The start of the table that a Python type offers as `__dlpack_c_exchange_api__`.
struct ExchangeApi {
  Version version;
  const ExchangeApi* earlier;
  void (*allocate)();
  /// Returns 0, or sets a Python exception. It orders no streams.
  int (*from_object)(void* object, DLManagedTensorVersioned** managed);
};

}  // namespace ovl::dl

struct DLManagedTensor {
  ovl::dl::Tensor tensor;
  void* context;
  void (*deleter)(DLManagedTensor* self);
};

/// Under another major version, only the fields up to `deleter` may be read.
struct DLManagedTensorVersioned {
  ovl::dl::Version version;
  void* context;
  void (*deleter)(DLManagedTensorVersioned* self);
  std::uint64_t flags;
  ovl::dl::Tensor tensor;
};
