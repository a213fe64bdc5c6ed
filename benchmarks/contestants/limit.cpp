// The physical limit: plain loops on all cores that read and write as many bytes as a case does.

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "contestants/limit.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

#include <hwy/cache_control.h>
#include <omp.h>
#include <sys/mman.h>

#include <array>
#include <bit>
#include <cstring>

#include "harness.hpp"

HWY_BEFORE_NAMESPACE();
namespace bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Each turn reads kReads vectors and writes kWrites.
template <std::size_t kReads, std::size_t kWrites>
void pass(std::uint8_t* to, const std::uint8_t* from, std::size_t to_bytes, bool streaming) {
  const hn::ScalableTag<std::uint8_t> d;
  const std::size_t lanes = hn::Lanes(d);
  for (const std::uint8_t* end = to + to_bytes; to + kWrites * lanes <= end;) {
    auto value = hn::Zero(d);
    for (std::size_t k = 0; k < kReads; ++k, from += lanes) {
      value = hn::Xor(value, hn::Load(d, from));
    }
    for (std::size_t k = 0; k < kWrites; ++k, to += lanes) {
      streaming ? hn::Stream(value, d, to) : hn::Store(value, d, to);
    }
  }
  hwy::FlushStream();
}

void move_bytes(std::uint8_t* to, const std::uint8_t* from, std::size_t count, std::size_t to_width,
                std::size_t from_width, bool streaming) {
  constexpr std::array kPasses{pass<1, 8>, pass<1, 4>, pass<2, 4>, pass<4, 4>,
                               pass<4, 2>, pass<4, 1>, pass<8, 1>};
  const int ratio = 3 + std::countr_zero(from_width) - std::countr_zero(to_width);
  kPasses.at(static_cast<std::size_t>(ratio))(to, from, count * to_width, streaming);
}

/// Reads and writes any two amounts, in turns of about a kibibyte.
void mix_bytes(std::uint8_t* to, std::size_t to_bytes, const std::uint8_t* from,
               std::size_t from_bytes, bool streaming) {
  const hn::ScalableTag<std::uint8_t> d;
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t turns = (to_bytes + from_bytes) / 1024 + 1;
  const std::size_t read_step = (from_bytes << 16) / turns;
  const std::size_t write_step = (to_bytes << 16) / turns;
  auto value = hn::Zero(d);
  for (std::size_t turn = 1, read = 0, written = 0; turn <= turns; ++turn) {
    for (; read + 2 * lanes <= turn * read_step >> 16; read += 2 * lanes) {
      value = hn::Xor(value, hn::Xor(hn::Load(d, from + read), hn::Load(d, from + read + lanes)));
    }
    for (; written + lanes <= turn * write_step >> 16; written += lanes) {
      streaming ? hn::Stream(value, d, to + written) : hn::Store(value, d, to + written);
    }
  }
  benchmark::DoNotOptimize(hn::GetLane(value));
  hwy::FlushStream();
}

}  // namespace bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bench {

HWY_EXPORT(move_bytes);
HWY_EXPORT(mix_bytes);

namespace {

/// Gives `body(to, from, count)` one share of the elements on each core.
template <class Body>
Form on_all_cores(const Case& c, Body body) {
  return unchecked([body, &c, size = c.size(), to = width_of(c.to), from = width_of(c.from)] {
#pragma omp parallel
    {
      const std::size_t share = size / static_cast<std::size_t>(omp_get_num_threads()) / 64 * 64;
      const std::size_t first = share * static_cast<std::size_t>(omp_get_thread_num());
      body(reinterpret_cast<std::uint8_t*>(c.destination) + first * to,
           reinterpret_cast<const std::uint8_t*>(c.buffer) + first * from, share);
    }
  });
}

template <class Body>
Form on_one_core(const Case& c, Body body) {
  return unchecked([body, &c, size = c.size()] {
    body(reinterpret_cast<std::uint8_t*>(c.destination),
         reinterpret_cast<const std::uint8_t*>(c.buffer), size);
  });
}

Form mixing(const Case& c, bool streaming) {
  return unchecked([&c, streaming] {
#pragma omp parallel
    {
      const auto threads = static_cast<std::size_t>(omp_get_num_threads());
      const auto thread = static_cast<std::size_t>(omp_get_thread_num());
      const std::size_t written = c.size() / threads / 64 * 64;
      const std::size_t read = c.buffer_bytes / threads / 64 * 64;
      HWY_DYNAMIC_DISPATCH(mix_bytes)
      (reinterpret_cast<std::uint8_t*>(c.destination) + thread * written, written,
       reinterpret_cast<const std::uint8_t*>(c.buffer) + thread * read, read, streaming);
    }
  });
}

}  // namespace

std::string version() {
  if (const char* isa = std::getenv("OVL_CPU_ISA"); isa != nullptr && std::string(isa) == "AVX2") {
    // Lower bits are better targets.
    hwy::DisableTargets(HWY_AVX2 - 1);
  }
  return std::to_string(omp_get_max_threads()) + " threads";
}

std::vector<Form> forms_of(const Case& c) {
  const std::size_t to = width_of(c.to);
  const std::size_t from = width_of(c.from);
  if (c.kind == Kind::traffic) {
    return {mixing(c, false), mixing(c, true)};
  }
  if (c.kind == Kind::fresh) {
    // The caller's thread touches the pages, so the limit is how fast the kernel clears huge ones.
    return {[bytes = c.buffer_bytes] {
      void* pages =
          mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      madvise(pages, bytes, MADV_HUGEPAGE);
      touch_pages(pages, bytes);
      munmap(pages, bytes);
    }};
  }
  // Smaller cases are limited by the cost of a call, which has no physical floor.
  if ((c.kind != Kind::copy && c.kind != Kind::normalize) || c.size() * (to + from) < 8192) {
    return {};
  }
  std::vector<Form> forms;
  const auto add = [&](const auto& body) {
    forms.push_back(on_all_cores(c, body));
    if (c.size() * (to + from) < 1 << 20) {
      forms.push_back(on_one_core(c, body));
    }
  };
  for (const bool streaming : {false, true}) {
    add([=](std::uint8_t* out, const std::uint8_t* in, std::size_t count) {
      HWY_DYNAMIC_DISPATCH(move_bytes)(out, in, count, to, from, streaming);
    });
  }
  if (to == from) {
    add([=](std::uint8_t* out, const std::uint8_t* in, std::size_t count) {
      std::memcpy(out, in, count * to);
    });
  }
  return forms;
}

}  // namespace bench
#endif
