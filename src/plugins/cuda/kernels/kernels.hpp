#pragma once

// The copy primitive as GPU kernels. Each is a struct whose `run` does one thread's work in one
// phase; a block's threads meet at a barrier between phases. launch.cu runs them on a GPU, and the
// tests run the same code on the CPU.
//
// A conversion switches on its two types outside its loops, and all threads take the same branch.
// So there is a kernel for each hub, not for each pair of types.

#include <cstring>

#include "plugins/cuda/kernels/launch.hpp"

#ifdef __CUDA_ARCH__
#include <cuda_fp16.h>
#define OVL_UNROLL _Pragma("unroll")
#else
#define OVL_UNROLL
#endif

namespace ovl::cuda {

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

/// numeric::convert, with the GPU's own f16 instructions wherever they give the same bits.
template <class To, class From>
OVL_RULE To convert_value(From value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<To, numeric::F16> && std::is_same_v<From, float>) {
    if (value == value) {
      return {__half_as_ushort(__float2half_rn(value))};
    }
  } else if constexpr (std::is_same_v<To, float> && std::is_same_v<From, numeric::F16>) {
    const float wide = __half2float(__ushort_as_half(value.bits));
    if (wide == wide) {
      return wide;
    }
  }
#endif
  return numeric::convert<To>(value);
}

template <class Hub, std::size_t kOperands>
OVL_RULE Hub transformed(Hub value, const Position<kOperands>& position, const Launch& launch,
                         std::int64_t row, std::int64_t col) {
  if constexpr (kOperands == kOperandCount) {
    return numeric::apply(
        launch.transform, launch.grid, value,
        read<Hub>(position.at[kA] + row * launch.row_steps[kA] + col * launch.col_steps[kA]),
        read<Hub>(position.at[kB] + row * launch.row_steps[kB] + col * launch.col_steps[kB]));
  } else {
    return value;
  }
}

template <class T>
OVL_RULE T read_element(const char* address, bool packed) {
  if constexpr (numeric::kIsNibble<T>) {
    if (packed) {
      return {numeric::load_nibble(address)};
    }
  }
  return read<T>(address);
}

struct NoSharedMemory {};

/// Any same-type copy or fill, in units of Word. Dense rows arrive as 16-byte words.
template <class Word>
struct MoveKernel {
  /// Loads in flight for each thread.
  static constexpr std::uint32_t kItems = 4;
  static constexpr int kPhases = 1;
  using Shared = NoSharedMemory;

  static OVL_RULE void run(const Launch& launch, int /*phase*/, std::uint32_t block,
                           std::uint32_t thread, Shared& /*shared*/) {
    const std::uint32_t first = block * kItems * kBlockThreads + thread;
    Word words[kItems]{};
    char* targets[kItems]{};
    OVL_UNROLL
    for (std::uint32_t k = 0; k < kItems; ++k) {
      if (first + k * kBlockThreads < launch.items) {
        const Position<2> position(launch, first + k * kBlockThreads);
        targets[k] = position.at[kDst];
        words[k] = launch.fills ? read<Word>(reinterpret_cast<const char*>(&launch.value))
                                : read<Word>(position.at[kSrc]);
      }
    }
    OVL_UNROLL
    for (std::uint32_t k = 0; k < kItems; ++k) {
      if (first + k * kBlockThreads < launch.items) {
        write(targets[k], words[k]);
      }
    }
  }
};

inline constexpr std::uint32_t kGroup = 4;

/// Consecutive elements that one instruction loads or stores.
template <class T>
struct alignas(kGroup * sizeof(T) < 16 ? kGroup * sizeof(T) : 16) Group {
  T values[kGroup];
};

/// Reads the first `count` of a group from the source.
template <class T>
OVL_RULE Group<T> read_group(const Launch& launch, const char* first, std::uint32_t count) {
  const bool whole = launch.vectors[kSrc] && count == kGroup;
  Group<T> group{};
  if constexpr (numeric::kIsNibble<T>) {
    if (whole && launch.packed[kSrc]) {
      const auto nibbles =
          read<std::uint16_t>(reinterpret_cast<const char*>(numeric::byte_of(first)));
      OVL_UNROLL
      for (std::uint32_t col = 0; col < kGroup; ++col) {
        group.values[col].bits = static_cast<std::uint8_t>(nibbles >> 4 * col);
      }
      return group;
    }
  }
  if (whole) {
    return read<Group<T>>(first);
  }
  OVL_UNROLL
  for (std::uint32_t col = 0; col < kGroup; ++col) {
    if (col < count) {
      group.values[col] =
          read_element<T>(first + col * launch.col_steps[kSrc], launch.packed[kSrc]);
    }
  }
  return group;
}

template <class T>
OVL_RULE void write_packed_group(const Launch& launch, char* first, std::uint32_t count,
                                 const Group<T>& group) {
  std::uint32_t nibbles = 0;
  OVL_UNROLL
  for (std::uint32_t col = 0; col < kGroup; ++col) {
    nibbles |= (group.values[col].bits & 15U) << 4 * col;
  }
  if (launch.vectors[kDst] && count == kGroup) {
    write(reinterpret_cast<char*>(numeric::byte_of(first)), static_cast<std::uint16_t>(nibbles));
    return;
  }
  for (std::uint32_t col = 0; col < count; ++col) {
    char* const at = first + col * launch.col_steps[kDst];
    const auto bits = static_cast<std::uint8_t>(nibbles >> 4 * col);
    if (launch.col_steps[kDst] == 1 && !numeric::is_high(at) && col + 1 < count) {
      *numeric::byte_of(at) = bits;
      ++col;
    } else {
      numeric::store_nibble(at, bits);
    }
  }
}

template <class T>
OVL_RULE void write_group(const Launch& launch, char* first, std::uint32_t count,
                          const Group<T>& group) {
  if constexpr (numeric::kIsNibble<T>) {
    if (launch.packed[kDst]) {
      write_packed_group(launch, first, count, group);
      return;
    }
  }
  if (launch.vectors[kDst] && count == kGroup) {
    write(first, group);
    return;
  }
  OVL_UNROLL
  for (std::uint32_t col = 0; col < kGroup; ++col) {
    if (col < count) {
      write(first + col * launch.col_steps[kDst], group.values[col]);
    }
  }
}

/// Any conversion, in groups along the columns. With four operands it has a transform.
template <class Hub, std::size_t kOperands>
struct ConvertKernel {
  static constexpr std::uint32_t kItems = 2;
  static constexpr int kPhases = 1;
  using Shared = NoSharedMemory;

  static OVL_RULE void run(const Launch& launch, int /*phase*/, std::uint32_t block,
                           std::uint32_t thread, Shared& /*shared*/) {
    Position<kOperands> positions[kItems]{};
    std::uint32_t counts[kItems]{};
    Hub values[kItems][kGroup]{};
    OVL_UNROLL
    for (std::uint32_t k = 0; k < kItems; ++k) {
      const std::uint32_t item = (block * kItems + k) * kBlockThreads + thread;
      if (item < launch.items) {
        positions[k] = Position<kOperands>(launch, item);
        const std::uint32_t rest = launch.cols - positions[k].col_turn * kGroup;
        counts[k] = rest < kGroup ? rest : std::uint32_t{kGroup};
      }
    }

    numeric::visit(launch.from, [&](auto tag) {
      using From = typename decltype(tag)::type;
      Group<From> groups[kItems]{};
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kItems; ++k) {
        groups[k] = read_group<From>(launch, positions[k].at[kSrc], counts[k]);
      }
      OVL_UNROLL
      for (std::uint32_t index = 0; index < kItems * kGroup; ++index) {
        values[index / kGroup][index % kGroup] =
            convert_value<Hub>(groups[index / kGroup].values[index % kGroup]);
      }
    });

    OVL_UNROLL
    for (std::uint32_t index = 0; index < kItems * kGroup; ++index) {
      if (index % kGroup < counts[index / kGroup]) {
        Hub& value = values[index / kGroup][index % kGroup];
        value = transformed(value, positions[index / kGroup], launch, 0, index % kGroup);
      }
    }

    numeric::visit(launch.to, [&](auto tag) {
      using To = typename decltype(tag)::type;
      OVL_UNROLL
      for (std::uint32_t k = 0; k < kItems; ++k) {
        Group<To> group;
        OVL_UNROLL
        for (std::uint32_t col = 0; col < kGroup; ++col) {
          group.values[col] = convert_value<To>(numeric::decode(values[k][col]));
        }
        write_group(launch, positions[k].at[kDst], counts[k], group);
      }
    });
  }
};

/// The side of a transpose's tile. Wider elements get a smaller one, to leave room for many blocks.
constexpr std::uint32_t tile_side(std::size_t width) { return width <= 4 ? 64 : 32; }

/// Reads a tile down its columns and writes it along its rows, so that a warp's accesses are
/// adjacent on both sides. Held is the word of a move, or the hub of a conversion.
template <class Held, bool kConverts, std::size_t kOperands>
struct TransposeKernel {
  static constexpr std::uint32_t kSide = tile_side(sizeof(Held));
  static constexpr std::uint32_t kLinesAtOnce = kBlockThreads / kSide;
  static constexpr int kPhases = 2;

  struct Shared {
    /// A bank of padding puts the elements of a row in different banks.
    Held tile[kSide][kSide + (sizeof(Held) < 4 ? 4 / sizeof(Held) : 1)];
  };

  static OVL_RULE void run(const Launch& launch, int phase, std::uint32_t block,
                           std::uint32_t thread, Shared& shared) {
    const Position<kOperands> corner(launch, block);
    const std::uint32_t cols = launch.cols - corner.col_turn * kSide;
    const std::uint32_t rows = launch.rows - corner.row_turn * kSide;
    const std::uint32_t along = thread % kSide;
    const std::uint32_t first_line = thread / kSide;

    const auto load = [&](auto tag) {
      using From = typename decltype(tag)::type;
      OVL_UNROLL
      for (std::uint32_t turn = 0; turn < kSide / kLinesAtOnce; ++turn) {
        const std::uint32_t col = first_line + turn * kLinesAtOnce;
        if (along < rows && col < cols) {
          const auto value = read_element<From>(
              corner.at[kSrc] + along * launch.row_steps[kSrc] + col * launch.col_steps[kSrc],
              launch.packed[kSrc]);
          shared.tile[col][along] = change<Held>(value);
        }
      }
    };
    const auto store = [&](auto tag) {
      using To = typename decltype(tag)::type;
      for (std::uint32_t row = first_line; row < kSide && row < rows && along < cols;
           row += kLinesAtOnce) {
        write(corner.at[kDst] + row * launch.row_steps[kDst] + along * launch.col_steps[kDst],
              change<To>(transformed(shared.tile[along][row], corner, launch, row, along)));
      }
    };
    if constexpr (kConverts) {
      phase == 0 ? numeric::visit(launch.from, load) : numeric::visit(launch.to, store);
    } else {
      phase == 0 ? load(numeric::Tag<Held>{}) : store(numeric::Tag<Held>{});
    }
  }

 private:
  template <class To, class From>
  static OVL_RULE To change(From value) {
    if constexpr (kConverts) {
      return convert_value<To>(value);
    } else {
      return value;
    }
  }
};

template <class Visitor>
void visit_word(std::uint8_t width, const Visitor& visitor) {
  width == 1   ? visitor(std::uint8_t{})
  : width == 2 ? visitor(std::uint16_t{})
  : width == 4 ? visitor(std::uint32_t{})
  : width == 8 ? visitor(std::uint64_t{})
               : visitor(Bits128{});
}

/// Calls `visitor(Tag<K>{})` for the kernel K that a launch names.
template <class Visitor>
void visit_kernel(const Launch& launch, const Visitor& visitor) {
  using numeric::Tag;
  const auto move = [&](auto word) {
    using Word = decltype(word);
    launch.kernel == Kernel::move ? visitor(Tag<MoveKernel<Word>>{})
                                  : visitor(Tag<TransposeKernel<Word, false, 2>>{});
  };
  const auto convert_through = [&](auto hub, auto operands) {
    using Hub = typename decltype(hub)::type;
    constexpr std::size_t kOperands = decltype(operands)::value;
    launch.kernel == Kernel::convert ? visitor(Tag<ConvertKernel<Hub, kOperands>>{})
                                     : visitor(Tag<TransposeKernel<Hub, true, kOperands>>{});
  };
  if (launch.kernel == Kernel::move || launch.kernel == Kernel::transposing_move) {
    visit_word(launch.width, move);
  } else if (launch.transform != OVL_TRANSFORM_NONE) {
    constexpr std::integral_constant<std::size_t, kOperandCount> kAll;
    launch.hub == numeric::Hub::f64 ? convert_through(Tag<double>{}, kAll)
                                    : convert_through(Tag<float>{}, kAll);
  } else {
    numeric::visit(launch.hub, [&](auto hub) {
      convert_through(hub, std::integral_constant<std::size_t, 2>{});
    });
  }
}

}  // namespace ovl::cuda
