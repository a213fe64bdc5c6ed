#pragma once

#include <string>
#include <string_view>

namespace ovl::io {

/// A name from a file, safe to print: as in a JSON string, without the quotes. Letters of any
/// script stay as they are, and what could steer a terminal is escaped.
std::string escaped(std::string_view text);

/// The same in quotes, and shortened, for a message.
std::string quoted_name(std::string_view name);

/// Bytes from a file that need not be text: quoted, shortened, and with all but ASCII escaped.
std::string printable(std::string_view text);

/// Escapes what JSON text may hold as it is, but a terminal should not be sent.
std::string without_controls(std::string_view json);

}  // namespace ovl::io
