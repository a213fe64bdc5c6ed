// Movers that work along rows: copy, fill, reverse, gather and scatter.

// clang-format off
#include "plugins/cpu/kernels/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/kernels/rows.cpp"
#include <hwy/foreach_target.h>
#include "plugins/cpu/kernels/lines-inl.hpp"
// clang-format on

#include "core/per_thread.hpp"
#include "core/short_copy.hpp"

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE void stream_row(std::byte* to, const std::byte* from, std::int64_t bytes) {
  std::int64_t at = bytes_to_next_line(to);
  copy_part(to, from, at);
  for (; at + kLineBytes <= bytes; at += kLineBytes) {
    copy_line<true>(to + at, from + at);
  }
  copy_part(to + at, from + at, bytes - at);
}

template <bool kStreaming>
void copy_rows(const Move& given, std::byte* to, const std::byte* from) {
  const Move move = given;
  const std::int64_t bytes = move.cols * move.width;
  if (bytes < kLineBytes) {
    move_elements(move, to, from);
    return;
  }
  for (std::int64_t row = 0; row < move.rows; ++row) {
    std::byte* to_row = to + row * move.to.row;
    const std::byte* from_row = from + row * move.from.row;
    if constexpr (kStreaming) {
      // The hardware finds its own way through longer rows.
      for (std::int64_t at = 0; move.ahead != 0 && bytes <= kShortRowBytes && at < bytes;
           at += kLineBytes) {
        prefetch(from_row, move.ahead + at);
      }
      stream_row(to_row, from_row, bytes);
    } else if (bytes <= kShortRowBytes) {
      copy_short_row(to_row, from_row, bytes);
    } else {
      copy_row(to_row, from_row, bytes);
    }
  }
}

/// Repeats each row's one source element.
template <class T, bool kStreaming>
void fill_rows(const Move& given, std::byte* to, const std::byte* from) {
  const Move move = given;
  const hn::ScalableTag<T> d;
  const hn::Full128<T> d128;
  const std::int64_t bytes = move.cols * kWidth<T>;
  if (bytes < 16) {
    move_elements(move, to, from);
    return;
  }
  for (std::int64_t row = 0; row < move.rows; ++row) {
    std::byte* start = to + row * move.to.row;
    const auto value = numeric::load<T>(from + row * move.from.row);
    const std::int64_t head = bytes_to_next_line(start);
    if (bytes >= kVectorBytes && ((bytes <= kShortRowBytes && !kStreaming) ||
                                  bytes < 2 * kLineBytes || head % kWidth<T> != 0)) {
      for (std::int64_t at = 0; at < bytes; at += kVectorBytes) {
        hn::StoreU(hn::Set(d, value), d, as<T>(start + std::min(at, bytes - kVectorBytes)));
      }
      continue;
    }
    if (bytes < kVectorBytes) {
      for (std::int64_t at = 0; at < bytes; at += 16) {
        hn::StoreU(hn::Set(d128, value), d128, as<T>(start + std::min(at, bytes - 16)));
      }
      continue;
    }
    alignas(kLineBytes) std::array<std::byte, kLineBytes> line;
    for (std::int64_t at = 0; at < kLineBytes; at += kVectorBytes) {
      hn::Store(hn::Set(d, value), d, as<T>(line.data() + at));
    }
    std::int64_t at = head;
    for (; at + kLineBytes <= bytes; at += kLineBytes) {
      for (std::int64_t part = 0; part < kLineBytes; part += kVectorBytes) {
        if constexpr (kStreaming) {
          hn::Stream(hn::Set(d, value), d, as<T>(start + at + part));
        } else {
          hn::Store(hn::Set(d, value), d, as<T>(start + at + part));
        }
      }
    }
    copy_part(start, line.data(), head);
    copy_part(start + at, line.data(), bytes - at);
  }
}

template <class T>
void reverse_rows(const Move& given, std::byte* to, const std::byte* from) {
  const Move move = given;
  for (std::int64_t row = 0; row < move.rows; ++row) {
    std::byte* HWY_RESTRICT to_row = to + row * move.to.row;
    const std::byte* HWY_RESTRICT from_row = from + row * move.from.row;
    for (std::int64_t col = 0; col < move.cols; ++col) {
      numeric::store(to_row + col * kWidth<T>, numeric::load<T>(from_row - col * kWidth<T>));
    }
  }
}

template <bool kStreaming>
Mover find_along_rows(const Move& move) {
  if (move.to.col != move.width) {
    return nullptr;
  }
  if (move.from.col == move.width) {
    return copy_rows<kStreaming>;
  }
  if (move.from.col == 0) {
    return visit_width(move.width, []<class T>(T) -> Mover { return fill_rows<T, kStreaming>; });
  }
  if (move.from.col == -move.width && move.cols * move.width >= 16 && !kStreaming) {
    return visit_width(move.width, []<class T>(T) -> Mover { return reverse_rows<T>; });
  }
  return nullptr;
}

Mover find(const Move& move) {
  const Mover mover = find_along_rows<false>(move);
  return mover != nullptr ? mover : move_elements;
}

template <class Index, class Copier>
HWY_INLINE void move_pieces(const IndexedMove& given, std::byte* to, const std::byte* from,
                            std::int64_t begin, std::int64_t end, const Copier& copy_piece) {
  // A store of bytes might change the original, so it would be read again after each.
  const IndexedMove move = given;
  const auto index_at = [&](std::int64_t position) -> std::int64_t {
    return numeric::load<Index>(move.indices.first + position * kWidth<Index>);
  };
  // The hardware cannot guess where the next rows start, and finds a row's end by itself.
  const std::int64_t fetched = move.bytes < 32 ? 0 : std::min<std::int64_t>(move.bytes, 512);
  const std::int64_t ahead = move.bytes > 512 ? 1 : 8;
  for (std::int64_t line = 0; line < move.lines; ++line) {
    std::byte* const to_line = to + line * move.to.row;
    const std::byte* const from_line = from + line * move.from.row;
    if (move.gathers && fetched == 0) {
#pragma GCC unroll 4
      for (std::int64_t position = begin; position < end; ++position) {
        copy_piece(to_line + position * move.to.col,
                   from_line + index_at(position) * move.from.col);
      }
      continue;
    }
    if (move.gathers) {
      for (std::int64_t position = begin; position < end; ++position) {
        for (std::int64_t at = 0; at < fetched && position + ahead < end; at += kLineBytes) {
          prefetch(from_line, index_at(position + ahead) * move.from.col + at);
        }
        copy_piece(to_line + position * move.to.col,
                   from_line + index_at(position) * move.from.col);
      }
      continue;
    }
    for (std::int64_t position = begin; position < end; ++position) {
      const std::int64_t index = index_at(position);
      if (move.shares == 1 || (detail::spread<24>(static_cast<std::uint64_t>(index)) &
                               (move.shares - 1)) == move.share) {
        copy_piece(to_line + index * move.to.col, from_line + position * move.from.col);
      }
    }
  }
}

void move_indexed(const IndexedMove& move, std::byte* to, const std::byte* from, std::int64_t begin,
                  std::int64_t end) {
  const auto run = [&](const auto& copy_piece) HWY_ATTR {
    move.indices.wide ? move_pieces<std::int64_t>(move, to, from, begin, end, copy_piece)
                      : move_pieces<std::int32_t>(move, to, from, begin, end, copy_piece);
  };
  if (move.bytes > 0 && move.bytes < kLineBytes) {
    detail::with_piece_copier(move.bytes, run);
  } else if (move.streaming) {
    run([bytes = move.bytes](std::byte* row, const std::byte* source)
            HWY_ATTR { stream_row(row, source, bytes); });
  } else if (move.bytes <= kShortRowBytes) {
    run([bytes = move.bytes](std::byte* row, const std::byte* source)
            HWY_ATTR { copy_short_row(row, source, bytes); });
  } else {
    run([bytes = move.bytes](std::byte* row, const std::byte* source)
            HWY_ATTR { copy_row(row, source, bytes); });
  }
}

RowKernels kernels() { return {find, find_along_rows<true>, move_indexed}; }

}  // namespace
}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace ovl::cpu {

RowKernels row_kernels(InstructionSet isa) { return OVL_CALL_FOR(isa, kernels, RowKernels); }

void finish_streaming() { hwy::FlushStream(); }

}  // namespace ovl::cpu
#endif
