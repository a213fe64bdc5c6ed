#include "plugins/cpu/block_copier.hpp"

#include <limits>

#include "plugins/cpu/threads.hpp"
#include "plugins/cpu/tiling.hpp"

namespace ovl::cpu {
namespace {

// A shorter run costs more to call a converter for than to gather.
constexpr std::int64_t kShortRunElements = 64;
// In a shorter run, too many lines are ragged for streaming to pay.
constexpr std::int64_t kShortRunBytes = 256;
// Enough for a line to come from memory meanwhile.
constexpr std::size_t kRunsAhead = 4;

/// Whether the two fastest axes are long enough for a tile's kernels.
bool has_good_tiles(const Kernels& kernels, const ovl_copy_op& copy, bool streaming) {
  const Geometry geometry(copy);
  const std::int64_t width = geometry.widths[kSrc];
  const std::int64_t rows = geometry.row.extent;
  const std::int64_t cols = geometry.col.extent;
  const Move gather{width, rows, cols, {cols * width, width}, geometry.steps(kSrc)};
  // Blocks prefetch what they gather, which pays where elements are wide.
  const bool waits_for_memory = streaming && numeric::type_of(copy.src).size() >= 4;
  if (is_transpose(gather) && std::min(rows, cols) * width >= 2 * kLineBytes) {
    return geometry.plain || !waits_for_memory;
  }
  if (gather.from.col == width) {
    // Blocks hide the start of each row, which costs most where it streams, and then where it
    // converts.
    const std::int64_t cached_lines = geometry.plain ? 4 : 16;
    const std::int64_t least_lines = rows == 1 ? 4 : streaming ? 32 : cached_lines;
    return cols * width >= least_lines * kLineBytes && rows * cols * width >= 2048;
  }
  return !waits_for_memory && (geometry.transposing || kernels.wide.find == nullptr) &&
         kernels.interleave.find(gather) != nullptr &&
         std::max(rows, cols) * width >= 4 * kLineBytes && rows * cols * width >= 2048;
}

/// Whether a block has runs long enough to be worth it, and offsets that fit its tables.
bool has_good_blocks(const Blocks& blocks, bool converts) {
  std::int64_t reach = 0;
  for (const BlockAxis& axis : blocks.axes()) {
    reach += (axis.taken - 1) * std::max(axis.to, std::abs(axis.from));
  }
  const auto [rank, length] = blocks.run();
  return rank != 0 && reach < std::numeric_limits<std::int32_t>::max() / 2 &&
         (length == blocks.elements() || (converts ? length >= kShortRunElements / 2
                                                   : length * blocks.to_width() >= kShuffleBytes));
}

}  // namespace

void BlockCopier::plan(const Kernels& kernels, const ovl_copy_op& copy, Way way) {
  suits_ = false;
  blocks_ = Blocks(copy);
  const BlockAxis fastest = blocks_.axes()[0];
  const std::int64_t width = blocks_.from_width();
  // Tiles have a kernel for filling.
  if (fastest.from == 0 && fastest.extent * width >= kLineBytes) {
    return;
  }
  converts_ = !numeric::is_plain(copy);
  traffic_ = blocks_.elements() * (width + blocks_.to_width());
  streaming_ = way.has(Way::kStreaming);
  const bool needs_no_buffer =
      !streaming_ && fastest.from == width && fastest.extent >= kShortRunElements;
  if (streaming_ || (blocks_.elements() * width > kMostBufferedBytes &&
                     (!is_for_one_thread(traffic_) || !needs_no_buffer))) {
    if ((!way.has(Way::kOtherCopier) && has_good_tiles(kernels, copy, streaming_)) ||
        !blocks_.cut(way)) {
      return;
    }
  }
  if (!has_good_blocks(blocks_, converts_)) {
    return;
  }
  is_one_block_ = blocks_.count() == 1 && !streaming_;
  source_reach_ = width;
  for (const BlockAxis& axis : blocks_.axes()) {
    source_reach_ += (axis.extent - 1) * std::max<std::int64_t>(axis.from, 0);
  }
  TabledStage convert_runs = nullptr;
  if (converts_) {
    const Conversion conversion{
        numeric::type_of(copy.src), numeric::type_of(copy.dst), numeric::hub_of(copy),
        Operands::none, streaming_ && blocks_.run().length * blocks_.to_width() >= kShortRunBytes};
    converter_ = Converter(kernels, conversion);
    convert_runs = streaming_ ? nullptr : kernels.fused.find_tabled(conversion);
  }
  // What a plain copy would read and write in the time of one cycle.
  constexpr double kBytesPerCycle = 21;
  const double gather_cycles = plan_steps(kernels, convert_runs) *
                               static_cast<double>(blocks_.count() * blocks_.elements() * width) /
                               kLineBytes;
  effort_ = std::max(traffic_, static_cast<std::int64_t>(gather_cycles * kBytesPerCycle) +
                                   (converts_ ? traffic_ / 2 : 0));
  if (streaming_) {
    plan_prefetching();
  }
  suits_ = true;
}

double BlockCopier::plan_steps(const Kernels& kernels, TabledStage convert_runs) {
  const std::int64_t width = blocks_.from_width();
  const std::span<const BlockAxis> axes = blocks_.axes();
  Blocks::Run run = blocks_.run();
  if (!converts_ && (!streaming_ || run.length * width < kShortRunBytes)) {
    run_length_ = 0;
    return gather_.plan(kernels, axes, run.rank, width, streaming_);
  }

  // The second step reads the source itself if that has long runs, and otherwise the buffer.
  const std::int64_t line = kLineBytes / blocks_.to_width();
  const std::int64_t least_tabled =
      std::max(kernels.transpose.vector_bytes, kLineBytes / 2) / blocks_.to_width();
  const std::int64_t worth_a_call = converts_ ? kShortRunElements : 4 * kShortRunBytes / width;
  gathers_ = axes[0].from != width ||
             axes[0].taken < (convert_runs != nullptr ? least_tabled : worth_a_call);
  run = gathers_ ? run : Blocks::Run{1, axes[0].taken};
  run_length_ = run.length;
  constexpr std::int64_t kFewLines = 16;
  convert_runs_ =
      run.length >= least_tabled && run.length <= kFewLines * line ? convert_runs : nullptr;
  std::array<BlockAxis, OVL_MAX_RANK> into_buffer;
  std::int64_t pitch = width;
  runs_.reset();
  for (std::size_t index = 0; index < axes.size(); pitch *= axes[index++].taken) {
    const BlockAxis& axis = axes[index];
    into_buffer[index] = {axis.extent, axis.taken, pitch, axis.from};
    if (index >= run.rank) {
      runs_.add({axis.extent, axis.taken, axis.to, gathers_ ? pitch : axis.from});
    }
  }
  stream_ = kernels.rows.find_streaming(byte_run(1));
  return gathers_ ? gather_.plan(kernels, {into_buffer.data(), axes.size()}, axes.size(), width,
                                 streaming_)
                  : 0;
}

void BlockCopier::plan_prefetching() {
  const auto [rank, lowest, span] = blocks_.source_run();
  // More would push the block itself out of the cache.
  constexpr std::int64_t kMostLines = 2048;
  lines_.reset({0, static_cast<std::int32_t>(lowest)});
  lines_.add({0, std::min(numeric::divide_up(span, kLineBytes) + 1, kMostLines), 0, kLineBytes});
  for (const std::uint8_t index : blocks_.source_order().subspan(rank)) {
    if (std::ssize(lines_.entries()) * blocks_.axes()[index].taken <= kMostLines) {
      lines_.add(blocks_.axes()[index]);
    }
  }
}

void BlockCopier::copy_blocks(std::byte* to, const std::byte* from,
                              const ovl_context& context) const {
  share_among(context, workers_for(context, effort_), blocks_.count(), traffic_,
              [this, to, from](const auto& drain) {
                drain([&](std::int64_t begin, std::int64_t end) {
                  // Each block waits until the place of the next is known.
                  std::byte* waiting_to = nullptr;
                  const std::byte* waiting_from = nullptr;
                  blocks_.for_each(begin, end,
                                   [&](std::int64_t to_offset, std::int64_t from_offset) {
                                     if (waiting_to != nullptr) {
                                       copy_block(waiting_to, waiting_from, from + source_reach_,
                                                  streaming_ ? from + from_offset : nullptr);
                                     }
                                     waiting_to = to + to_offset;
                                     waiting_from = from + from_offset;
                                   });
                  copy_block(waiting_to, waiting_from, from + source_reach_, nullptr);
                });
                if (streaming_) {
                  finish_streaming();
                }
              });
}

void BlockCopier::copy_in_two_steps(std::byte* to, const std::byte* from,
                                    const std::byte* source_end, const std::byte* next) const {
  alignas(kLineBytes) std::array<std::byte, kMostBufferedBytes> buffer;
  for (std::size_t run = 0; streaming_ && run < kRunsAhead; ++run) {
    prefetch_ragged_ends(to, run);
  }
  if (gathers_) {
    gather_(buffer.data(), from, source_end);
    from = buffer.data();
  }
  if (streaming_) {
    stream_runs(to, from, next);
  } else if (convert_runs_ != nullptr) {
    convert_runs_(to, from, run_length_, runs_.entries());
  } else {
    for (const Offset run : runs_.entries()) {
      converter_(to + run.to, from + run.from, run_length_, nullptr, nullptr);
    }
  }
}

void BlockCopier::prefetch_ragged_ends(const std::byte* to, std::size_t run) const {
  if (run >= runs_.entries().size()) {
    return;
  }
  const std::byte* const first = to + runs_.entries()[run].to;
  for (const std::byte* end : {first, first + run_length_ * blocks_.to_width()}) {
    if (bytes_to_next_line(end) != 0) {
      prefetch(end, 0);
    }
  }
}

void BlockCopier::stream_runs(std::byte* to, const std::byte* from, const std::byte* next) const {
  // Asking for the next block's lines between the stores keeps reads and writes in flight together.
  constexpr std::int64_t kTurnBytes = 1024;
  const std::int64_t to_width = blocks_.to_width();
  std::span<const Offset> lines = next != nullptr ? lines_.entries() : std::span<const Offset>();
  const auto per_turn =
      static_cast<std::size_t>(std::ssize(lines) * std::min(kTurnBytes, run_length_ * to_width) /
                                   (blocks_.elements() * to_width) +
                               1);
  std::size_t run_ahead = kRunsAhead;
  for (const Offset run : runs_.entries()) {
    prefetch_ragged_ends(to, run_ahead++);
    for (std::int64_t done = 0, count = 0; done < run_length_; done += count) {
      const std::size_t asked = std::min(per_turn, lines.size());
      for (const Offset line : lines.first(asked)) {
        prefetch(next, line.from);
      }
      lines = lines.subspan(asked);
      // Turns end on lines.
      std::byte* const start = to + run.to + done * to_width;
      count = (kTurnBytes + bytes_to_next_line(start)) / to_width;
      count = run_length_ - done < 2 * count ? run_length_ - done : count;
      const std::byte* const values = from + run.from + done * blocks_.from_width();
      if (converts_) {
        converter_(start, values, count, nullptr, nullptr);
      } else {
        stream_(byte_run(count * to_width), start, values);
      }
    }
  }
}

}  // namespace ovl::cpu
