#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ovl::cli {

using Table = std::vector<std::vector<std::string>>;

/// Prints the rows to standard output, with their columns lined up.
void print(const Table& table);

/// Such as "1.5 MiB".
std::string size_in_words(std::uint64_t bytes);

/// Escaped, and visible even if it is empty.
std::string name_to_print(const std::string& name);

}  // namespace ovl::cli
