#pragma once

// The right answers, worked out slowly and sharing no code with the library: every value becomes a
// long double, which holds it exactly, and is rounded by the definition of its type.

#include <cstddef>
#include <cstdint>
#include <openvino_like/openvino_like.hpp>
#include <vector>

namespace ovl::oracle {

inline const std::vector<element::Type> kRealTypes{
    element::boolean, element::i4,     element::u4,    element::i8,   element::u8,
    element::i16,     element::u16,    element::i32,   element::u32,  element::i64,
    element::u64,     element::f16,    element::f32,   element::bf16, element::f64,
    element::f8e4m3,  element::f8e5m2, element::f8e8m0};
/// The functions below take a value of these from the low nibble of a byte.
inline const std::vector<element::Type> kPackedTypes{element::i4_packed, element::u4_packed,
                                                     element::f4e2m1_packed};

long double read(element::Type type, const std::byte* address);

/// Writes a value that came from the type `from`.
void write(element::Type from, long double value, element::Type to, std::byte* address);

/// Copies one element's bits, or converts it.
void convert(element::Type from, const std::byte* source, element::Type to, std::byte* destination);

/// The same bits, or both NaN.
bool agree(element::Type type, const std::byte* left, const std::byte* right);

/// The byte offset of each element from the first, in row-major order, after broadcasting to
/// `shape`.
std::vector<std::int64_t> offsets(const Tensor& tensor, const Shape& shape);

}  // namespace ovl::oracle
