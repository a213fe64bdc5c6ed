#include "plugins/cpu/cpu_device.hpp"

#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "plugins/cpu/cached_copier.hpp"
#include "plugins/cpu/indexed_rows.hpp"
#include "plugins/cpu/merged_planes.hpp"
#include "plugins/cpu/prepared_copier.hpp"
#include "plugins/cpu/segments.hpp"
#include "plugins/cpu/threads.hpp"
#include "plugins/cpu/tile_copier.hpp"
#include "plugins/cpu/trials.hpp"

namespace ovl::cpu {
namespace {

/// The traffic that stays in the last-level cache. The largest are shared by many programs.
std::int64_t usable_cache_bytes() {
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

}  // namespace

CpuDevice::CpuDevice(InstructionSet isa) : kernels_(isa), cache_bytes_(usable_cache_bytes()) {
  for (std::size_t source = OVL_BOOLEAN; source < kTypeCount; ++source) {
    for (std::size_t result = OVL_BOOLEAN; result < kTypeCount; ++result) {
      const element::Type from(static_cast<element::Id>(source));
      const element::Type to(static_cast<element::Id>(result));
      if (from != to && !from.is_complex() && !to.is_complex() && !from.is_packed() &&
          !to.is_packed()) {
        converters_[source][result] =
            Converter(kernels_, {from, to, numeric::hub_between(from, to)});
      }
    }
  }
}

template <class Hash, class TryRun>
void CpuDevice::choose_and_run(std::int64_t traffic, const ovl_context& context, const Hash& hash,
                               const TryRun& try_run) const {
  if (!is_worth_timing(traffic)) {
    try_run(Way{});
    return;
  }
  const auto workers = static_cast<std::uint64_t>(workers_for(context, traffic));
  run_in_the_fastest_way(hash() * kMostWorkers + workers, [&](Way tried) {
    const Way way = tried.changed_by(traffic >= cache_bytes_ ? Way::kStreaming : 0);
    // Whoever reads a result as small as this gains more from finding it in the cache.
    return !(way.has(Way::kStreaming) && traffic < cache_bytes_ / 4) && try_run(way);
  });
}

bool CpuDevice::prepare(const ovl_copy_op& copy, ovl_prepared_copy*& prepared) const {
  const std::int64_t traffic = traffic_of(copy);
  if (!is_for_one_thread(traffic) || is_worth_timing(traffic)) {
    return false;
  }
  prepared = prepared != nullptr ? prepared : new PreparedCopier;
  return static_cast<PreparedCopier*>(prepared)->plan(kernels_, copy);
}

bool CpuDevice::try_as_a_whole(std::span<const ovl_op* const> ops,
                               const ovl_context& context) const {
  if (context.size <= offsetof(ovl_context, unordered) || context.unordered == 0 ||
      !std::all_of(ops.begin(), ops.end(),
                   [](const ovl_op* op) { return op->kind == OVL_OP_COPY; })) {
    return false;
  }
  if (try_to_merge_planes(kernels_, ops, context)) {
    return true;
  }
  const auto copy_at = [&](std::int64_t index) -> const ovl_copy_op& {
    return *reinterpret_cast<const ovl_copy_op*>(ops.data()[index]);
  };
  const std::int64_t count = std::ssize(ops);
  std::int64_t traffic = 0;
  std::int64_t largest = 0;
  for (std::int64_t index = 0; index < count; ++index) {
    const std::int64_t own = traffic_of(copy_at(index));
    traffic += own;
    largest = std::max(largest, own);
  }
  // Copies that are a small part of a thread's share go whole. Larger ones are shared in turn.
  const std::int64_t workers = workers_for(context, traffic);
  const bool whole = 4 * largest * workers <= traffic;
  ovl_context inner = context;
  inner.max_threads = whole ? 1 : context.max_threads;
  const auto hash = [&] { return hash_of(copy_at(0)) + static_cast<std::uint64_t>(traffic); };
  choose_and_run(traffic, context, hash, [&](Way way) {
    if (!way.only_streams()) {
      return false;
    }
    const auto run_range = [&](std::int64_t begin, std::int64_t end) {
      for (; begin < end; ++begin) {
        try_copy(copy_at(begin), traffic_of(copy_at(begin)), inner, way);
      }
    };
    whole ? for_each_range(context, count, traffic, run_range) : run_range(0, count);
    return true;
  });
  return true;
}

void CpuDevice::run_copy(const ovl_copy_op& copy, const ovl_context& context) const {
  const auto hash = [&] { return hash_of(copy) + copy.transform; };
  const std::int64_t traffic = traffic_of(copy);
  choose_and_run(traffic, context, hash,
                 [&](Way way) { return try_copy(copy, traffic, context, way); });
}

bool CpuDevice::try_copy(const ovl_copy_op& copy, std::int64_t traffic, const ovl_context& context,
                         Way way) const {
  const auto try_blocks = [&] {
    const CachedCopier cached(kernels_, copy, way);
    if (cached->suits()) {
      cached->run(numeric::first_element(copy.dst), numeric::first_element(copy.src), context);
    }
    return cached->suits();
  };
  const bool is_other = way.has(Way::kOtherCopier);
  if (!BlockCopier::may_suit(copy)) {
    return !is_other && try_tiles(copy, traffic, context, way);
  }
  const bool may_go_by_blocks = !way.has(Way::kStreaming) || !TileCopier::streams_whole_lines(copy);
  if (way.only_streams()) {
    return (may_go_by_blocks && try_blocks()) || try_tiles(copy, traffic, context, way);
  }
  const bool expects_blocks =
      may_go_by_blocks && CachedCopier(kernels_, copy, way.only(Way::kStreaming))->suits();
  return expects_blocks != is_other ? try_blocks() : try_tiles(copy, traffic, context, way);
}

[[gnu::noinline]] bool CpuDevice::try_tiles(const ovl_copy_op& copy, std::int64_t traffic,
                                            const ovl_context& context, Way way) const {
  const Geometry geometry(copy);
  // Smaller tiles lose to blocks by far.
  constexpr std::int64_t kLeastTileElements = 64;
  if (way.has(Way::kShapes) || (way.has(Way::kOtherOrder) && copy.rank == 1) ||
      (way.has(Way::kOtherCopier) &&
       geometry.row.extent * geometry.col.extent < kLeastTileElements)) {
    return false;
  }
  if (geometry.plain && geometry.in_place) {
    return true;
  }
  const std::int64_t workers = workers_for(context, traffic);
  const TileCopier copier(kernels_, copy, geometry, way, workers);
  const Origins origins = origins_of(copy);
  share_among(context, workers, copier.count(), traffic, [&](const auto& drain) {
    drain([&](std::int64_t begin, std::int64_t end) { copier.run(origins, begin, end); });
    if (way.has(Way::kStreaming)) {
      finish_streaming();
    }
  });
  return true;
}

std::optional<std::int64_t> CpuDevice::check(const numeric::IndexRule& rule, ovl_fault& fault,
                                             const ovl_context& context) const {
  std::atomic<bool> good = true;
  std::atomic<std::int64_t> longest = 0;
  for_each_range(context, rule.count, rule.count * 8, [&](std::int64_t begin, std::int64_t end) {
    std::int64_t own = 0;
    if (!kernels_.checks.check_entries(rule, begin, end, own)) {
      good = false;
    }
    for (std::int64_t known = longest; known < own && !longest.compare_exchange_weak(known, own);) {
    }
  });
  if (!good) {
    fault = rule.first_fault();
    return std::nullopt;
  }
  return longest;
}

void CpuDevice::run(const ovl_index_op& op, const ovl_context& context) const {
  if (!check(numeric::IndexRule::of(op), *op.fault, context)) {
    return;
  }
  const std::int64_t traffic = traffic_of(op);
  const auto hash = [&] {
    return hash_of(op.row) + static_cast<std::uint64_t>(traffic) + op.op.kind;
  };
  choose_and_run(traffic, context, hash, [&](Way way) {
    if (!way.only_streams()) {
      return false;
    }
    copy_indexed_rows(kernels_, op, traffic, way.has(Way::kStreaming), context);
    return true;
  });
}

void CpuDevice::run(const ovl_reduce_op& op, const ovl_context& context) const {
  if (const auto longest = check(numeric::IndexRule::of(op), *op.fault, context)) {
    reduce_segments(kernels_.reduce.find(op), op, *longest, context);
  }
}

void CpuDevice::run(const ovl_compare_op& op, const ovl_context& context) const {
  // A thread sees another's difference within this many elements.
  constexpr std::int64_t kTurn = 16384;
  std::atomic<bool> differs = false;
  const std::int64_t bytes =
      2 * op.count * static_cast<std::int64_t>(numeric::type_of(op.actual).size());
  for_each_range(context, op.count, bytes, [&](std::int64_t begin, std::int64_t end) {
    for (; begin < end && !differs.load(std::memory_order_relaxed); begin += kTurn) {
      if (!kernels_.checks.are_close(op, begin, std::min(begin + kTurn, end))) {
        differs = true;
      }
    }
  });
  if (differs) {
    *numeric::first_element(op.differs) = std::byte{1};
  }
}

}  // namespace ovl::cpu
