#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "io/npy_descr.hpp"
#include "openvino_like/shape.hpp"

namespace ovl::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
/// The magic, the version and the header's length fit in this.
inline constexpr std::size_t kNpyPrefixBytes = 12;

/// Where the header's text lies. The data follows it.
struct NpyPrefix {
  std::size_t header_offset;
  std::size_t header_bytes;
};

struct NpyHeader {
  NpyType stored;
  bool fortran_order;
  Shape shape;
};

/// `start` begins with kNpyMagic.
NpyPrefix parse_npy_prefix(std::string_view start);

NpyHeader parse_npy_header(std::string_view text);

/// All that comes before the data of a row-major array, byte for byte as NumPy writes it.
std::string format_npy_header(element::Type type, const Shape& shape);

}  // namespace ovl::io
