#pragma once

#include "io/file.hpp"
#include "openvino_like/io.hpp"

namespace ovl::io {

/// Goes by the first bytes. For any other file it throws what that is instead, since the usual
/// cause is a download that went wrong.
FileFormat format_of(const InputFile& file);

}  // namespace ovl::io
