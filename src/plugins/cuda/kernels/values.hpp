#pragma once

// Conversions and transforms of the values that a thread holds. A kernel switches on its two types
// outside its loops, and all threads take the same branch. So there is a kernel for each hub, not
// for each pair of types.

#include "plugins/cuda/kernels/launch.hpp"

#ifdef __CUDA_ARCH__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#endif

namespace ovl::cuda {

/// A GPU's instruction that gives numeric::convert's bits for all but NaN.
template <class To, class From>
struct Instruction {
  static constexpr bool kExists = false;
};

#ifdef __CUDA_ARCH__
#define OVL_INSTRUCTION(To, From, expression)                                   \
  template <>                                                                   \
  struct Instruction<To, From> {                                                \
    static constexpr bool kExists = true;                                       \
    static __device__ __forceinline__ To apply(From x) { return {expression}; } \
  }

OVL_INSTRUCTION(numeric::F16, float, __half_as_ushort(__float2half_rn(x)));
OVL_INSTRUCTION(float, numeric::F16, __half2float(__ushort_as_half(x.bits)));
OVL_INSTRUCTION(float, numeric::F8E5M2, __half2float(__ushort_as_half(x.bits << 8)));
#if __CUDA_ARCH__ >= 800
OVL_INSTRUCTION(numeric::BF16, float, __bfloat16_as_ushort(__float2bfloat16_rn(x)));
#endif
#if __CUDA_ARCH__ >= 890
OVL_INSTRUCTION(numeric::F8E4M3, float, __nv_cvt_float_to_fp8(x, __NV_SATFINITE, __NV_E4M3));
OVL_INSTRUCTION(float, numeric::F8E4M3, __half2float(__nv_cvt_fp8_to_halfraw(x.bits, __NV_E4M3)));
#endif
#undef OVL_INSTRUCTION
#endif

/// Converts `from(k)` into `to(k)` for each k below kCount.
template <std::uint32_t kCount, class ToAt, class FromAt>
OVL_RULE void convert_all(const ToAt& to, const FromAt& from) {
  using To = std::remove_reference_t<decltype(to(0))>;
  using From = std::decay_t<decltype(from(0))>;
  if constexpr (Instruction<To, From>::kExists) {
    bool numbers = true;
    OVL_UNROLL
    for (std::uint32_t k = 0; k < kCount; ++k) {
      to(k) = Instruction<To, From>::apply(from(k));
      if constexpr (std::is_same_v<To, float>) {
        numbers &= to(k) == to(k);
      } else {
        numbers &= from(k) == from(k);
      }
    }
    if (__builtin_expect(numbers, true)) {
      return;
    }
  }
  OVL_UNROLL
  for (std::uint32_t k = 0; k < kCount; ++k) {
    to(k) = numeric::convert<To>(from(k));
  }
}

/// A transform's operands for a line of kCount values. The first are loaded at once, so that they
/// arrive together with the values.
template <class Hub, std::uint32_t kCount>
class Operands {
 public:
  Operands() = default;
  OVL_RULE Operands(const Conversion& conversion, char* const* origins,
                    const std::int32_t* offsets) {
    OVL_UNROLL
    for (std::uint32_t k = 0; k < 2; ++k) {
      firsts_[k] = origins[kA + k] != nullptr ? read<Hub>(origins[kA + k] + offsets[kA + k])
                                              : read<Hub>(conversion.constants[k]);
    }
  }

  /// Only the first `count` of the line exist. A constant's step is 0.
  OVL_RULE void transform(const Conversion& conversion, char* const* origins,
                          const std::int32_t* offsets, const std::int32_t* steps,
                          std::uint32_t count, Hub* values) const {
    Hub lines[2][kCount];
    OVL_UNROLL
    for (std::uint32_t k = 0; k < 2; ++k) {
      OVL_UNROLL
      for (std::uint32_t at = 0; at < kCount; ++at) {
        lines[k][at] = firsts_[k];
      }
      if (steps[kA + k] != 0) {
        OVL_UNROLL
        for (std::uint32_t at = 1; at < kCount; ++at) {
          const auto index = static_cast<std::int32_t>(lesser(at, count - 1));
          lines[k][at] = read<Hub>(origins[kA + k] + (offsets[kA + k] + index * steps[kA + k]));
        }
      }
    }
    const auto apply = [&](std::uint32_t transform, numeric::Grid grid) {
      OVL_UNROLL
      for (std::uint32_t at = 0; at < kCount; ++at) {
        values[at] = numeric::apply(transform, grid, values[at], lines[0][at], lines[1][at]);
      }
    };
    // The common ones as constants, which takes their branches out of the loop.
    const std::uint32_t kind = conversion.transform;
    if (std::is_same_v<Hub, double> || kind == OVL_TRANSFORM_NORMALIZE) {
      apply(OVL_TRANSFORM_NORMALIZE, {});
    } else if (kind == OVL_TRANSFORM_DEQUANTIZE) {
      apply(OVL_TRANSFORM_DEQUANTIZE, {});
    } else if (kind == OVL_TRANSFORM_QUANTIZE && conversion.grid == numeric::Grid::integers) {
      apply(OVL_TRANSFORM_QUANTIZE, numeric::Grid::integers);
    } else if (numeric::quantizes(kind)) {
      apply(kind, conversion.grid);
    }
  }

 private:
  Hub firsts_[2];
};

/// Calls `visitor(Tag<Hub>{}, std::bool_constant<transforms>{})`.
template <class Visitor>
void visit_hub(const Conversion& conversion, const Visitor& visitor) {
  if (conversion.transform == OVL_TRANSFORM_NONE) {
    numeric::visit(conversion.hub, [&](auto hub) { visitor(hub, std::false_type{}); });
  } else if (conversion.hub == numeric::Hub::f64) {
    visitor(numeric::Tag<double>{}, std::true_type{});
  } else {
    visitor(numeric::Tag<float>{}, std::true_type{});
  }
}

}  // namespace ovl::cuda
