#pragma once

// A chunk is 16 aligned bytes, the most that a thread moves at once. A run of bytes at any address
// is moved as the chunks that cover it, of which the first and the last may be partial.

#include "plugins/cuda/kernels/block.hpp"

namespace ovl::cuda {

inline constexpr std::int32_t kChunkBytes = 16;

struct alignas(kChunkBytes) Chunk {
  std::uint64_t low;
  std::uint64_t high;
};

OVL_RULE std::int32_t misalignment(const char* address) {
  return static_cast<std::int32_t>(reinterpret_cast<std::uintptr_t>(address) % kChunkBytes);
}

/// The bytes that may be read: all from an operand's lowest to its highest, gaps included.
struct Bounds {
  OVL_RULE bool hold(const char* chunk) const {
    return chunk >= lowest && chunk + kChunkBytes <= past;
  }

  /// The bytes outside are 0.
  OVL_RULE Chunk read_inside(const char* chunk) const {
    Chunk result{};
    OVL_UNROLL
    for (std::int32_t at = 0; at < kChunkBytes; ++at) {
      if (chunk + at >= lowest && chunk + at < past) {
        (at < 8 ? result.low : result.high) |= std::uint64_t{read<std::uint8_t>(chunk + at)}
                                               << at % 8 * 8;
      }
    }
    return result;
  }

  const char* lowest;
  const char* past;
};

/// Starts a copy from device memory to shared memory, which takes no registers.
OVL_RULE void fetch(char* shared, const char* chunk) {
#ifdef __CUDA_ARCH__
  __pipeline_memcpy_async(shared, chunk, kChunkBytes);
#else
  write(shared, read<Chunk>(chunk));
#endif
}

OVL_RULE void finish_fetching() {
#ifdef __CUDA_ARCH__
  __pipeline_commit();
  __pipeline_wait_prior(0);
#endif
}

/// The 16 bytes that start `skip` bytes into two adjacent chunks.
OVL_RULE Chunk shifted(const Chunk& first, const Chunk& second, std::int32_t skip) {
  const std::uint64_t low = skip < 8 ? first.low : first.high;
  const std::uint64_t middle = skip < 8 ? first.high : second.low;
  const std::uint64_t high = skip < 8 ? second.low : second.high;
  const std::int32_t bits = skip % 8 * 8;
  return {low >> bits | middle << 1 << (63 - bits), middle >> bits | high << 1 << (63 - bits)};
}

/// Writes the bytes [begin, end) of a chunk. Either may lie outside it.
OVL_RULE void write_part(char* chunk, const Chunk& value, std::int32_t begin, std::int32_t end) {
  if (begin <= 0 && end >= kChunkBytes) {
    write(chunk, value);
    return;
  }
  std::int32_t at = begin < 0 ? 0 : begin;
  end = lesser(end, kChunkBytes);
  const auto put = [&](auto word, bool wanted) {
    if (constexpr std::int32_t kBytes = sizeof word; wanted && at + kBytes <= end) {
      write(chunk + at,
            static_cast<decltype(word)>((at < 8 ? value.low : value.high) >> (at & 7) * 8));
      at += kBytes;
    }
  };
  // Ever wider words reach alignment, and ever narrower ones finish.
  put(std::uint8_t{}, (at & 1) != 0);
  put(std::uint16_t{}, (at & 2) != 0);
  put(std::uint32_t{}, (at & 4) != 0);
  put(std::uint64_t{}, true);
  put(std::uint32_t{}, true);
  put(std::uint16_t{}, true);
  put(std::uint8_t{}, true);
}

/// Calls `visitor(Word{})` for the word of that many bytes.
template <class Visitor>
constexpr void visit_word(std::uint32_t width, const Visitor& visitor) {
  width == 1   ? visitor(std::uint8_t{})
  : width == 2 ? visitor(std::uint16_t{})
  : width == 4 ? visitor(std::uint32_t{})
  : width == 8 ? visitor(std::uint64_t{})
               : visitor(Chunk{});
}

}  // namespace ovl::cuda
