#include "io/npy.hpp"

#include <utility>

#include "io/npy_header.hpp"
#include "io/write_elements.hpp"

namespace ovl::io {

void describe_npy(const ReadNext& read_next, std::uint64_t bytes, StoredTensor& stored) {
  std::string start = std::string(kNpyMagic) + read_next(kNpyPrefixBytes - kNpyMagic.size());
  const NpyPrefix prefix = parse_npy_prefix(start);
  stored.offset = prefix.header_offset + prefix.header_bytes;
  if (stored.offset > bytes) {
    refuse(ErrorCode::bad_file, "the file is truncated: it ends inside its npy header.");
  }
  start += read_next(stored.offset - std::min(stored.offset, start.size()));
  const NpyHeader header =
      parse_npy_header(std::string_view(start).substr(prefix.header_offset, prefix.header_bytes));
  stored.info.type = header.stored.type;
  stored.info.shape = header.shape;
  stored.swapped = header.stored.swapped;
  stored.fortran_order = header.fortran_order;
  if (const std::uint64_t needed = stored.info.byte_size(); needed > bytes - stored.offset) {
    refuse(ErrorCode::bad_file, "the file is truncated: ", header.stored.type, " ", header.shape,
           " needs ", needed, " bytes of data, but it has ", bytes - stored.offset, ".");
  }
}

Contents open_npy(const std::shared_ptr<const InputFile>& file) {
  StoredTensor stored{.info = {}, .file = file};
  std::uint64_t position = kNpyMagic.size();
  const auto read_next = [&](std::size_t bytes) {
    return file->read_some(std::exchange(position, position + bytes), bytes);
  };
  describe_npy(read_next, file->size(), stored);
  return {{stored}};
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor, const Stream& stream) {
  const std::string header = format_npy_header(tensor.get_element_type(), tensor.get_shape());
  ReplacingFile file(path, header.size() + tensor.get_byte_size());
  file.write(header.data(), header.size());
  write_elements(tensor, stream,
                 [&](const void* data, std::size_t bytes) { file.write(data, bytes); });
  file.commit();
}

}  // namespace ovl::io
