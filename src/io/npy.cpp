#include "io/npy.hpp"

#include <algorithm>
#include <cstdint>

#include "core/parts.hpp"
#include "io/npy_header.hpp"

namespace ovl::io {
namespace {

// A tensor that cannot go straight to or from the file passes through a buffer of this size.
constexpr std::size_t kStagingBytes = std::size_t{4} << 20;

template <class Visit>
void for_each_part(const Tensor& tensor, const Visit& visit) {
  detail::for_each_part(kStagingBytes / tensor.get_element_type().size(), visit, tensor);
}

bool is_dense_on_host(const Tensor& tensor) {
  return tensor.is_contiguous() && tensor.get_device().is_host();
}

/// Makes `staging` a row-major tensor shaped like `part`, reusing its memory.
const Tensor& stage_for(Tensor& staging, const Tensor& part) {
  if (!staging) {
    staging = Tensor(part.get_element_type(), part.get_shape());
  }
  staging.set_shape(part.get_shape());
  return staging;
}

/// Turns the bytes of a contiguous tensor, as they lay in the file, into values.
void decode_in_place(const Tensor& tensor, bool swapped, const Stream& stream) {
  const element::Type type = tensor.get_element_type();
  if (type == element::boolean) {
    // Any byte but 0 is true, and C++ may read only 0 and 1 as bool.
    tensor.reinterpret(element::u8).copy_to(tensor, stream);
  } else if (swapped) {
    // The halves of a complex number are swapped one by one.
    const std::size_t word = type.alignment();
    const Tensor words = Tensor::wrap(element::u8, {tensor.get_byte_size() / word, word},
                                      tensor.data(), tensor.get_byte_size());
    for_each_part(words,
                  [&](const Tensor& part) { part.slice(1, -1, kToEnd, -1).copy_to(part, stream); });
  }
}

}  // namespace

Tensor read_npy(const InputFile& file, const Allocator& allocator, const Stream& stream) {
  const NpyPrefix prefix = parse_npy_prefix(file.read_some(0, kNpyPrefixBytes));
  std::uint64_t offset = prefix.header_offset + prefix.header_bytes;
  if (offset > file.size()) {
    refuse(ErrorCode::bad_file, "the file is truncated: it ends inside its npy header.");
  }
  const NpyHeader header =
      parse_npy_header(file.read_some(prefix.header_offset, prefix.header_bytes));
  const element::Type type = header.stored.type;
  const std::uint64_t bytes = shape_size(header.shape) * type.size();
  if (bytes > file.size() - offset) {
    refuse(ErrorCode::bad_file, "the file is truncated: ", type, " ", header.shape, " needs ",
           bytes, " bytes of data, but it has ", file.size() - offset, ".");
  }

  Tensor tensor(type, header.shape, allocator, stream);
  const Tensor in_file_order = header.fortran_order ? tensor.transpose() : tensor;
  const auto read_into = [&](const Tensor& dense) {
    file.read(offset, dense.data(), dense.get_byte_size());
    offset += dense.get_byte_size();
    decode_in_place(dense, header.stored.swapped, stream);
  };
  if (is_dense_on_host(in_file_order)) {
    read_into(in_file_order);
  } else {
    Tensor staging;
    for_each_part(in_file_order, [&](const Tensor& part) {
      read_into(stage_for(staging, part));
      staging.copy_to(part, stream);
    });
  }
  return tensor;
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor, const Stream& stream) {
  const std::string header = format_npy_header(tensor.get_element_type(), tensor.get_shape());
  ReplacingFile file(path, header.size() + tensor.get_byte_size());
  file.write(header.data(), header.size());
  if (is_dense_on_host(tensor)) {
    file.write(tensor.data<const void>(), tensor.get_byte_size());
  } else {
    Tensor staging;
    for_each_part(tensor, [&](const Tensor& part) {
      part.copy_to(stage_for(staging, part), stream);
      file.write(staging.data(), staging.get_byte_size());
    });
  }
  file.commit();
}

}  // namespace ovl::io
