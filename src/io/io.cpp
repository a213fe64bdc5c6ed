// Tells formats apart: by content when reading, by extension when writing.

#include "openvino_like/io.hpp"

#include <strings.h>

#include <iomanip>
#include <typeinfo>

#include "io/npy.hpp"
#include "io/npy_header.hpp"

namespace ovl {
namespace {

using io::refuse;

/// Says what a file is instead, since the usual cause is a download that went wrong.
[[noreturn]] void refuse_other_content(std::string_view start) {
  const std::size_t first = start.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  std::string cause = "it is not an npy file: it begins with " + io::printable(start) + ".";
  if (start.empty()) {
    cause = "the file is empty.";
  } else if (io::kNpyMagic.starts_with(start)) {
    cause = "the file is truncated: it ends before its npy header.";
  } else if (start.starts_with("PK")) {
    cause = "it is a zip archive, such as npz, not an npy file. Unzip it and load a member.";
  } else if (start.starts_with("version https://git-lfs")) {
    cause = "it is a Git LFS pointer, not the data. Run `git lfs pull`.";
  } else if (first != std::string_view::npos && start[first] == '<') {
    cause = "it is an HTML or XML page, not the data. Download it again from the raw link.";
  }
  refuse(ErrorCode::bad_file, cause);
}

template <class Body>
auto naming_the_file(const char* call, const std::filesystem::path& path, const Body& body) {
  try {
    if (path.native().find('\0') != std::string::npos) {
      refuse(ErrorCode::invalid_argument, "the path holds a NUL character.");
    }
    return body();
  } catch (const Exception& error) {
    // A subclass comes from the user's own code.
    if (typeid(error) != typeid(Exception)) {
      throw;
    }
    detail::fail(error.code(), call, std::quoted(path.c_str()), ": ", error.what());
  }
}

}  // namespace

Tensor load(const std::filesystem::path& path, const Allocator& allocator, const Stream& stream) {
  return naming_the_file("load", path, [&] {
    const io::InputFile file(path);
    const std::string start = file.read_some(0, 64);
    if (!start.starts_with(io::kNpyMagic)) {
      refuse_other_content(start);
    }
    return io::read_npy(file, allocator, stream);
  });
}

void save(const std::filesystem::path& path, const Tensor& tensor, const Stream& stream) {
  naming_the_file("save", path, [&] {
    if (strcasecmp(path.extension().c_str(), ".npy") != 0) {
      refuse(ErrorCode::unsupported, "the name must end in .npy, which chooses the format.");
    }
    io::write_npy(path, tensor, stream);
  });
}

}  // namespace ovl
