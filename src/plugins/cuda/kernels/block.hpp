#pragma once

// What a kernel may do. Each kernel is a struct whose `run` does the work of one block. entries.cu
// runs them on a GPU, and the tests run the same C++17 on the CPU, one thread after another.

#include <cstdint>
#include <cstring>

#include "core/numeric.hpp"

#ifdef __CUDA_ARCH__
#include <cuda_pipeline_primitives.h>
#define OVL_UNROLL _Pragma("unroll")
#define OVL_NO_UNROLL _Pragma("unroll 1")
#else
#define OVL_UNROLL
#define OVL_NO_UNROLL
#endif

namespace ovl::cuda {

inline constexpr std::uint32_t kBlockBits = 8;
inline constexpr std::uint32_t kBlockThreads = 1 << kBlockBits;

/// Code outside these calls is run by every thread, and so must only read.
struct Block {
  /// Calls `work(thread)` for each thread.
  template <class Work>
  OVL_RULE void each_thread(const Work& work) const {
#ifdef __CUDA_ARCH__
    work(threadIdx.x);
#else
    // Backward, since a GPU promises no order.
    for (std::uint32_t thread = kBlockThreads; thread-- > 0;) {
      work(thread);
    }
#endif
  }

  /// The same, and then waits until all have finished.
  template <class Work>
  OVL_RULE void together(const Work& work) const {
    each_thread(work);
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
  }

  std::uint32_t index;
  char* shared;
};

template <class T>
OVL_RULE T read(const char* address) {
#ifdef __CUDA_ARCH__
  return *reinterpret_cast<const T*>(address);
#else
  // The promise lets UndefinedBehaviorSanitizer catch what a GPU would fault on.
  T value;
  std::memcpy(&value, __builtin_assume_aligned(address, alignof(T)), sizeof value);
  return value;
#endif
}

template <class T>
OVL_RULE void write(char* address, const T& value) {
#ifdef __CUDA_ARCH__
  *reinterpret_cast<T*>(address) = value;
#else
  std::memcpy(__builtin_assume_aligned(address, alignof(T)), &value, sizeof value);
#endif
}

/// Adds 1 atomically, and returns the number from before.
OVL_RULE std::uint32_t count_up(std::uint32_t& counter) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&counter, 1U);
#else
  return counter++;
#endif
}

/// Atomically sets `number` to `value` if it is `expected`. Returns the number from before.
OVL_RULE long long replace(long long& number, long long expected, long long value) {
#ifdef __CUDA_ARCH__
  using Bits = unsigned long long;
  return static_cast<long long>(atomicCAS(reinterpret_cast<Bits*>(&number),
                                          static_cast<Bits>(expected), static_cast<Bits>(value)));
#else
  const long long before = number;
  number = before == expected ? value : before;
  return before;
#endif
}

OVL_RULE void raise_to(long long& number, long long least) {
#ifdef __CUDA_ARCH__
  atomicMax(&number, least);
#else
  number = number < least ? least : number;
#endif
}

template <class T>
constexpr OVL_RULE T lesser(T left, T right) {
  return right < left ? right : left;
}

}  // namespace ovl::cuda
