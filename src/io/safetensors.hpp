#pragma once

#include <array>
#include <bit>
#include <string_view>
#include <utility>

#include "io/stored_tensor.hpp"
#include "io/write_elements.hpp"

namespace ovl::io {

static_assert(std::endian::native == std::endian::little,
              "safetensors is written as it lies in memory");

inline constexpr std::array<std::pair<element::Type, std::string_view>, 18> kSafetensorsTypes{{
    {element::boolean, "BOOL"},
    {element::u8, "U8"},
    {element::i8, "I8"},
    {element::u16, "U16"},
    {element::i16, "I16"},
    {element::u32, "U32"},
    {element::i32, "I32"},
    {element::u64, "U64"},
    {element::i64, "I64"},
    {element::f16, "F16"},
    {element::bf16, "BF16"},
    {element::f32, "F32"},
    {element::f64, "F64"},
    {element::c64, "C64"},
    {element::f8e4m3, "F8_E4M3"},
    {element::f8e5m2, "F8_E5M2"},
    {element::f8e8m0, "F8_E8M0"},
    {element::f4e2m1_packed, "F4"},
}};

inline constexpr std::string_view kMetadataKey = "__metadata__";
inline constexpr std::string_view kIndexExtension = ".safetensors.index.json";
/// The format's own limit, which serves for an index too.
inline constexpr std::uint64_t kMostJsonBytes = 100'000'000;

Contents open_safetensors(const std::shared_ptr<const InputFile>& file);

/// From each tensor's name to its shard's, which lies within the index's folder.
std::map<std::string, std::string> read_weight_map(const InputFile& index);
Contents open_shards(const InputFile& index, const std::filesystem::path& folder);

void write_safetensors(const std::filesystem::path& path, std::span<const TensorInfo> entries,
                       const Producer& produce, const Metadata& metadata, const Stream& stream);
void write_shards(const std::filesystem::path& path, std::span<const TensorInfo> entries,
                  const Producer& produce, const SaveOptions& options, const Stream& stream);

}  // namespace ovl::io
