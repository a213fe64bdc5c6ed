#pragma once

#include <unistd.h>

#include "core/error.hpp"

namespace ovl::io {

/// How the names of this process's unfinished files start.
inline std::string temporary_prefix() { return detail::compose(".ovl-", getpid(), "-"); }

}  // namespace ovl::io
