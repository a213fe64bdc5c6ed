#include "plugins/cpu/cpu_device.hpp"

#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "plugins/cpu/threads.hpp"
#include "plugins/cpu/tile_copier.hpp"

namespace ovl::cpu {
namespace {

// With less than this to read and write, a thread's share ends before the thread would have woken.
constexpr std::int64_t kLeastBytesPerWorker = std::int64_t{128} * 1024;

// Helping with a smaller share costs more than it saves, as its lines move from cache to cache.
constexpr std::int64_t kLeastBytesToShare = std::int64_t{8} << 20;

/// The traffic above which results cannot stay in the last-level cache, so that writing past it is
/// faster. Below, it is up to three times slower. The largest caches are shared by many programs.
std::int64_t streaming_threshold() {
  if (const char* given = std::getenv("OVL_CPU_CACHE_BYTES"); given != nullptr && *given != '\0') {
    const std::string_view text = given;
    std::int64_t bytes = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), bytes);
    if (error != std::errc{} || end != text.end() || bytes < 0) {
      throw std::runtime_error("OVL_CPU_CACHE_BYTES must be a whole number of bytes.");
    }
    return bytes;
  }
  constexpr std::int64_t kMiB = std::int64_t{1} << 20;
  std::int64_t cache_bytes = 0;
#ifdef _SC_LEVEL3_CACHE_SIZE
  cache_bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
  return std::clamp(cache_bytes, 8 * kMiB, 32 * kMiB);
}

struct Job {
  static void work(void* state, std::size_t worker) {
    Job& job = *static_cast<Job*>(state);
    TileCopier::Scratch scratch;
    job.queue.drain(static_cast<std::int64_t>(worker), [&](std::int64_t begin, std::int64_t end) {
      job.copier.tiling().for_each(begin, end,
                                   [&](const Tile& tile) { job.copier(tile, scratch); });
    });
    finish_streaming();
  }

  const TileCopier& copier;
  WorkQueue queue;
};

}  // namespace

CpuDevice::CpuDevice(InstructionSet isa) : kernels_(isa), streaming_bytes_(streaming_threshold()) {
  for (std::size_t source = OVL_BOOLEAN; source < kTypeCount; ++source) {
    for (std::size_t result = OVL_BOOLEAN; result < kTypeCount; ++result) {
      const element::Type from(static_cast<element::Id>(source));
      const element::Type to(static_cast<element::Id>(result));
      if (from != to && !from.is_complex() && !to.is_complex()) {
        converters_[source][result] =
            Converter(kernels_, {from, to, numeric::hub_between(from, to)});
      }
    }
  }
}

void CpuDevice::run_tiled(const ovl_copy_op& copy, const ovl_context& context) const {
  const Geometry geometry(copy);
  if (geometry.plain && geometry.origins[kSrc] == geometry.origins[kDst]) {
    return;
  }
  const std::int64_t useful = geometry.traffic / kLeastBytesPerWorker;
  const std::int64_t allowed = useful < 2 ? 1 : std::min(useful, thread_limit(context));
  // A transpose writes scattered lines, whose misses cost more than those of a run.
  const bool streaming =
      geometry.traffic > streaming_bytes_ / (is_transpose(geometry.whole_move()) ? 2 : 1);
  const TileCopier copier(kernels_, copy, geometry, streaming, allowed);
  const std::int64_t tiles = copier.tiling().count();
  const std::int64_t workers = std::min(allowed, tiles);
  if (workers == 1) {
    TileCopier::Scratch scratch;
    copier.tiling().for_each(0, tiles, [&](const Tile& tile) { copier(tile, scratch); });
    if (streaming) {
      finish_streaming();
    }
    return;
  }
  Job job{copier, WorkQueue(tiles, workers, geometry.traffic / workers >= kLeastBytesToShare)};
  run_workers(context, workers, Job::work, &job);
  if (!job.queue.is_empty()) {
    throw std::runtime_error("the stream's parallel_for returned without running its tasks.");
  }
}

}  // namespace ovl::cpu
