#include "runtime/devices/portable.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

#include "core/float_mode.hpp"
#include "core/short_copy.hpp"
#include "core/transforms.hpp"

namespace ovl::detail {
namespace {

using numeric::type_of;

constexpr std::int64_t kBlockElements = 256;

/// A position in one operand.
struct Cursor {
  Cursor() = default;
  explicit Cursor(const ovl_operand& operand)
      : width(static_cast<std::int64_t>(type_of(operand).size())),
        at(numeric::first_element(operand)),
        strides(operand.strides) {}

  std::int64_t step(std::size_t axis) const { return strides[axis] * width; }

  std::int64_t width = 0;
  std::byte* at = nullptr;
  const std::int64_t* strides = nullptr;
};

/// Calls `row` with the start of each run along the last axis, in each operand.
template <std::size_t kCount, class Row>
void for_each_row(const ovl_copy_op& copy, const std::array<Cursor, kCount>& cursors,
                  std::array<std::byte*, kCount> starts, std::size_t axis, const Row& row) {
  if (axis + 1 == copy.rank) {
    row(starts);
    return;
  }
  std::array<std::int64_t, kCount> steps;
  for (std::size_t k = 0; k < kCount; ++k) {
    steps[k] = cursors[k].step(axis);
  }
  const bool above_rows = axis + 2 == copy.rank;
  for (std::int64_t index = 0, extent = copy.extents[axis]; index < extent; ++index) {
    std::array<std::byte*, kCount> inner;
    for (std::size_t k = 0; k < kCount; ++k) {
      inner[k] = starts[k] + index * steps[k];
    }
    if (above_rows) {
      row(inner);
    } else {
      for_each_row(copy, cursors, inner, axis + 1, row);
    }
  }
}

template <std::size_t kCount, class Row>
void for_each_row(const ovl_copy_op& copy, const std::array<Cursor, kCount>& cursors,
                  const Row& row) {
  std::array<std::byte*, kCount> starts;
  for (std::size_t k = 0; k < kCount; ++k) {
    starts[k] = cursors[k].at;
  }
  for_each_row(copy, cursors, starts, 0, row);
}

void copy_bits(const ovl_copy_op& copy) {
  const std::array cursors{Cursor(copy.dst), Cursor(copy.src)};
  const std::size_t last = copy.rank - 1U;
  const std::int64_t length = copy.extents[last];
  const std::int64_t width = cursors[0].width;
  const std::int64_t to_step = cursors[0].step(last);
  const std::int64_t from_step = cursors[1].step(last);
  if (type_of(copy.dst).is_packed()) {
    for_each_row(copy, cursors, [=](const std::array<std::byte*, 2>& row) {
      for (std::int64_t index = 0; index < length; ++index) {
        numeric::store_nibble(row[0] + index * to_step,
                              numeric::load_nibble(row[1] + index * from_step));
      }
    });
    return;
  }
  // A dense row moves as one piece, any other as a piece for each element.
  const bool dense = to_step == width && from_step == width;
  const std::int64_t pieces = dense ? 1 : length;
  with_piece_copier(dense ? length * width : width, [&](auto copy_piece) {
    for_each_row(copy, cursors, [=](const std::array<std::byte*, 2>& row) {
      for (std::int64_t index = 0; index < pieces; ++index) {
        copy_piece(row[0] + index * to_step, row[1] + index * from_step);
      }
    });
  });
}

using ConvertRun = void (*)(std::byte* to, std::int64_t to_step, const std::byte* from,
                            std::int64_t from_step, std::int64_t count);

template <class To, class From>
void convert_run(std::byte* to, std::int64_t to_step, const std::byte* from, std::int64_t from_step,
                 std::int64_t count) {
  for (std::int64_t index = 0; index < count; ++index) {
    numeric::store(to + index * to_step,
                   numeric::convert<To>(numeric::load<From>(from + index * from_step)));
  }
}

template <class To, class From>
void unpack_run(std::byte* to, std::int64_t to_step, const std::byte* from, std::int64_t from_step,
                std::int64_t count) {
  for (std::int64_t index = 0; index < count; ++index) {
    numeric::store(to + index * to_step,
                   numeric::convert<To>(From{numeric::load_nibble(from + index * from_step)}));
  }
}

template <class To, class From>
void pack_run(std::byte* to, std::int64_t to_step, const std::byte* from, std::int64_t from_step,
              std::int64_t count) {
  for (std::int64_t index = 0; index < count; ++index) {
    numeric::store_nibble(to + index * to_step,
                          numeric::convert<To>(numeric::load<From>(from + index * from_step)).bits);
  }
}

template <class Hub, std::size_t kCount>
void convert_through(const ovl_copy_op& copy, const std::array<Cursor, kCount>& cursors) {
  const ConvertRun widen =
      numeric::visit(type_of(copy.src), [&]<class T>(numeric::Tag<T>) -> ConvertRun {
        if constexpr (numeric::kIsNibble<T>) {
          return type_of(copy.src).is_packed() ? unpack_run<Hub, T> : convert_run<Hub, T>;
        } else {
          return convert_run<Hub, T>;
        }
      });
  const ConvertRun narrow =
      numeric::visit(type_of(copy.dst), [&]<class T>(numeric::Tag<T>) -> ConvertRun {
        if constexpr (numeric::kIsNibble<T>) {
          return type_of(copy.dst).is_packed() ? pack_run<T, Hub> : convert_run<T, Hub>;
        } else {
          return convert_run<T, Hub>;
        }
      });
  const std::size_t last = copy.rank - 1U;
  const std::int64_t length = copy.extents[last];
  std::array<Hub, kBlockElements> block;
  auto* const block_bytes = reinterpret_cast<std::byte*>(block.data());

  for_each_row(copy, cursors, [&](const std::array<std::byte*, kCount>& row) {
    const auto address = [&](std::size_t k, std::int64_t index) {
      return row[k] + index * cursors[k].step(last);
    };
    for (std::int64_t first = 0; first < length; first += kBlockElements) {
      const std::int64_t count = std::min(kBlockElements, length - first);
      widen(block_bytes, sizeof(Hub), address(1, first), cursors[1].step(last), count);
      if constexpr (kCount == 4) {
        for (std::int64_t index = 0; index < count; ++index) {
          Hub& value = block[static_cast<std::size_t>(index)];
          value = numeric::apply(copy.transform, numeric::grid_of(type_of(copy.dst)), value,
                                 numeric::load<Hub>(address(2, first + index)),
                                 numeric::load<Hub>(address(3, first + index)));
        }
      }
      narrow(address(0, first), cursors[0].step(last), block_bytes, sizeof(Hub), count);
    }
  });
}

}  // namespace

void run_portable(const ovl_copy_op& copy) {
  if (numeric::is_plain(copy)) {
    copy_bits(copy);
    return;
  }
  const numeric::StandardFloatMode mode;
  numeric::visit(numeric::hub_of(copy), [&]<class Hub>(numeric::Tag<Hub>) {
    if (copy.transform == OVL_TRANSFORM_NONE) {
      convert_through<Hub>(copy, std::array{Cursor(copy.dst), Cursor(copy.src)});
    } else if constexpr (std::is_floating_point_v<Hub>) {
      convert_through<Hub>(
          copy, std::array{Cursor(copy.dst), Cursor(copy.src), Cursor(copy.a), Cursor(copy.b)});
    }
  });
}

}  // namespace ovl::detail
