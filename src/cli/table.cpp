#include "cli/table.hpp"

#include <algorithm>
#include <array>
#include <iomanip>
#include <iostream>

#include "core/error.hpp"
#include "io/escape.hpp"

namespace ovl::cli {
namespace {

std::size_t letters_in(const std::string& text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

}  // namespace

void print(const Table& table) {
  // One long cell must not pad every row.
  constexpr std::size_t kWidestColumn = 100;
  std::vector<std::size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      widths[column] = std::clamp(letters_in(row[column]), widths[column], kWidestColumn);
    }
  }
  for (const auto& row : table) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::size_t padding =
          widths[column] - std::min(widths[column], letters_in(row[column]));
      std::cout << row[column] << (column + 1 < row.size() ? std::string(padding + 2, ' ') : "\n");
    }
  }
}

std::string size_in_words(std::uint64_t bytes) {
  constexpr std::array kUnits{" B", " KiB", " MiB", " GiB", " TiB"};
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) {
    size /= 1024;
  }
  return detail::compose(std::fixed, std::setprecision(unit == 0 ? 0 : 1), size, kUnits[unit]);
}

std::string name_to_print(const std::string& name) {
  return name.empty() ? "\"\"" : io::escaped(name);
}

}  // namespace ovl::cli
