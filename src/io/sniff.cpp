#include "io/sniff.hpp"

#include "io/npy_header.hpp"

namespace ovl::io {
namespace {

/// The format has no magic number, so this looks for a length and a brace.
bool looks_like_safetensors(std::string_view start) {
  const std::size_t first = start.find_first_not_of(" \t\r\n", 8);
  return start.size() >= 8 && start[7] == '\0' &&
         (first == std::string_view::npos || start[first] == '{');
}

}  // namespace

FileFormat format_of(const InputFile& file) {
  const std::string start = file.read_some(0, 64);
  const std::size_t first = start.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  const char letter = first == std::string::npos ? '\0' : start[first];
  if (start.starts_with(kNpyMagic)) {
    return FileFormat::npy;
  }
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) {
    return FileFormat::npz;
  }
  if (looks_like_safetensors(start)) {
    return FileFormat::safetensors;
  }
  if (start.empty()) {
    refuse(ErrorCode::bad_file, "the file is empty.");
  }
  if (start.size() < 8) {
    refuse(ErrorCode::bad_file, "the file is truncated, or is no tensor file: it holds only ",
           printable(start), ".");
  }
  if (letter == '{') {
    return FileFormat::sharded_safetensors;
  }
  if (start.starts_with("version https://git-lfs")) {
    refuse(ErrorCode::bad_file, "it is a Git LFS pointer, not the data. Run `git lfs pull`.");
  }
  if (start[0] == '\x80' && start[1] >= 2 && start[1] <= 5) {
    refuse(ErrorCode::bad_file,
           "it is a pickle, such as an older PyTorch checkpoint, and those are never loaded. Save "
           "it as safetensors.");
  }
  if (letter == '<') {
    refuse(ErrorCode::bad_file,
           "it is an HTML or XML page, not the data. Download it again from the raw link.");
  }
  refuse(ErrorCode::bad_file, "it is not an npy, npz or safetensors file: it begins with ",
         printable(start), ".");
}

}  // namespace ovl::io
