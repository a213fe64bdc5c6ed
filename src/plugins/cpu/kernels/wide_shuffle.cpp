// Shuffles of a whole cache line, with AVX-512's VBMI. Highway 1.0 has no operation for it.

#include "plugins/cpu/kernels/kernels.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace ovl::cpu {

#ifdef __x86_64__
#define OVL_VBMI gnu::target("avx512f,avx512bw,avx512dq,avx512vbmi")
namespace {

constexpr __mmask64 first_bytes(std::int64_t count) {
  return count >= kLineBytes ? ~__mmask64{0} : (__mmask64{1} << count) - 1;
}

/// Fills a vector with as many windows as it holds.
template <std::int64_t kWindowBytes>
[[OVL_VBMI, gnu::always_inline]] inline __m512i load_windows(const std::byte* origin,
                                                             const std::int64_t* windows) {
  if constexpr (kWindowBytes == 64) {
    return _mm512_loadu_si512(origin + windows[0]);
  } else if constexpr (kWindowBytes == 32) {
    const auto* low = reinterpret_cast<const __m256i*>(origin + windows[0]);
    const auto* high = reinterpret_cast<const __m256i*>(origin + windows[1]);
    return _mm512_inserti32x8(_mm512_castsi256_si512(_mm256_loadu_si256(low)),
                              _mm256_loadu_si256(high), 1);
  } else {
    const auto at = [&](int k) { return reinterpret_cast<const __m128i*>(origin + windows[k]); };
    return _mm512_inserti32x8(_mm512_castsi256_si512(_mm256_loadu2_m128i(at(1), at(0))),
                              _mm256_loadu2_m128i(at(3), at(2)), 1);
  }
}

template <std::int64_t kWindowBytes, std::size_t kVectors>
[[OVL_VBMI]] void shuffle(const TabledMove& move, std::byte* to, const std::byte* from,
                          const std::byte* /*source_end*/) {
  constexpr std::size_t kPerVector = kLineBytes / kWindowBytes;
  const Shuffle& given = move.shuffle;
  const __m512i picks = _mm512_loadu_si512(given.picks.data());
  const __m512i owners = _mm512_loadu_si512(given.owners.data());
  std::array<__mmask64, kVectors> owned;
  for (std::size_t k = 0; k < kVectors; ++k) {
    owned[k] = _mm512_cmpeq_epi8_mask(owners, _mm512_set1_epi8(static_cast<char>(k)));
  }
  std::array<std::int64_t, kVectors * kPerVector> windows;
  std::copy_n(given.windows.begin(), windows.size(), windows.begin());
  const __mmask64 readable = first_bytes(given.span);
  const __mmask64 written = first_bytes(given.bytes);
  const std::span<const Offset> inner = move.inner;
  for (const Offset corner : move.outer) {
    std::byte* const to_corner = to + corner.to;
    const std::byte* const from_corner = from + corner.from;
    for (const Offset piece : inner) {
      const std::byte* const origin = from_corner + piece.from;
      __m512i result = windows.size() == 1 ? _mm512_maskz_loadu_epi8(readable, origin + windows[0])
                                           : load_windows<kWindowBytes>(origin, windows.data());
      result = _mm512_maskz_permutexvar_epi8(owned[0], picks, result);
#pragma GCC unroll 8
      for (std::size_t k = 1; k < kVectors; ++k) {
        result = _mm512_mask_permutexvar_epi8(
            result, owned[k], picks, load_windows<kWindowBytes>(origin, &windows[k * kPerVector]));
      }
      _mm512_mask_storeu_epi8(to_corner + piece.to, written, result);
    }
  }
}

template <std::int64_t kWindowBytes>
TabledMover shuffle_of(std::size_t vectors) {
  constexpr std::array kByVectors{shuffle<kWindowBytes, 1>, shuffle<kWindowBytes, 2>,
                                  shuffle<kWindowBytes, 3>, shuffle<kWindowBytes, 4>};
  if constexpr (kWindowBytes == kLineBytes) {
    if (vectors > kByVectors.size()) {
      return vectors <= 6 ? shuffle<kWindowBytes, 6> : shuffle<kWindowBytes, 8>;
    }
  }
  return kByVectors[vectors - 1];
}

TabledMover find(std::int64_t window_bytes, std::size_t vectors) {
  return window_bytes == 16   ? shuffle_of<16>(vectors)
         : window_bytes == 32 ? shuffle_of<32>(vectors)
                              : shuffle_of<64>(vectors);
}

}  // namespace

WideShuffleKernels wide_shuffle_kernels(InstructionSet isa) {
  return {isa == InstructionSet::avx512 && __builtin_cpu_supports("avx512vbmi") ? find : nullptr};
}
#else
WideShuffleKernels wide_shuffle_kernels(InstructionSet /*isa*/) { return {}; }
#endif

}  // namespace ovl::cpu
