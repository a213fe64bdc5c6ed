#pragma once

// A nibble address is twice the address of a byte, plus 1 for its high half. Packed values are then
// one apart, as bytes are, and loops over strides need not know of them. It is never dereferenced
// except through the functions here. C++17, for device compilers.

#include <cstddef>
#include <cstdint>

#include "core/numeric.hpp"

namespace ovl::numeric {

/// Whether a packed type may hold T's values.
template <class T>
constexpr bool kIsNibble =
    std::is_same_v<T, I4> || std::is_same_v<T, U4> || std::is_same_v<T, F4E2M1>;

// NOLINTBEGIN(performance-no-int-to-ptr)
inline std::byte* nibble_address(const void* byte) {
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(byte) << 1);
}

OVL_RULE std::uint8_t* byte_of(const void* nibble) {
  return reinterpret_cast<std::uint8_t*>(reinterpret_cast<std::uintptr_t>(nibble) >> 1);
}

OVL_RULE bool is_high(const void* nibble) {
  return (reinterpret_cast<std::uintptr_t>(nibble) & 1) != 0;
}

OVL_RULE std::uint8_t load_nibble(const void* nibble) {
#ifdef __CUDA_ARCH__
  const std::uint8_t both = *byte_of(nibble);
#else
  const std::uint8_t both = __atomic_load_n(byte_of(nibble), __ATOMIC_RELAXED);
#endif
  return is_high(nibble) ? both >> 4 : both & 15;
}

/// Atomic, since another thread may own the other half of the byte.
OVL_RULE void store_nibble(void* nibble, std::uint8_t bits) {
  const auto change =
      static_cast<std::uint8_t>(((load_nibble(nibble) ^ bits) & 15) << (is_high(nibble) ? 4 : 0));
#ifdef __CUDA_ARCH__
  // A GPU has no atomics on bytes.
  const auto address = reinterpret_cast<std::uintptr_t>(byte_of(nibble));
  atomicXor(reinterpret_cast<unsigned*>(address & ~std::uintptr_t{3}),
            unsigned{change} << (address & 3) * 8);
#else
  __atomic_fetch_xor(byte_of(nibble), change, __ATOMIC_RELAXED);
#endif
}
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace ovl::numeric
