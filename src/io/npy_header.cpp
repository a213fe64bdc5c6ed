#include "io/npy_header.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "io/errors.hpp"

namespace ovl::io {
namespace {

// A plain array of the highest rank needs 1.5 KiB. The rest lets a structured one be named as such.
constexpr std::size_t kMostHeaderBytes = std::size_t{1} << 20;

/// Reads the subset of Python's literals that a header is written in.
class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  NpyHeader header() {
    std::optional<NpyType> stored;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    expect("{");
    while (!take("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        stored = descr();
      } else if (key == "fortran_order") {
        fortran_order = boolean();
      } else if (key == "shape") {
        shape = tuple();
      } else {
        refuse(ErrorCode::bad_file, "the npy header has the unknown key ", printable(key), ".");
      }
      if (!take(",")) {
        expect("}");
        break;
      }
    }
    skip_space();
    if (!rest_.empty()) {
      unexpected("only spaces after the closing brace");
    }
    if (!stored || !fortran_order || !shape) {
      refuse(ErrorCode::bad_file, "the npy header lacks the key '",
             !stored  ? "descr"
             : !shape ? "shape"
                      : "fortran_order",
             "'.");
    }
    return {*stored, *fortran_order, *shape};
  }

 private:
  [[noreturn]] void unexpected(std::string_view wanted) const {
    refuse(ErrorCode::bad_file, "the npy header is damaged: expected ", wanted, ", but found ",
           rest_.empty() ? "its end" : printable(rest_), ".");
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n\f"), rest_.size()));
  }

  bool take(std::string_view token) {
    skip_space();
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) {
    if (!take(token)) {
      unexpected(printable(token));
    }
  }

  std::string_view string() {
    take("u");
    const std::size_t end =
        rest_.find_first_of("'\"") == 0 ? rest_.find(rest_[0], 1) : std::string_view::npos;
    if (end == std::string_view::npos) {
      unexpected("a quoted string");
    }
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  NpyType descr() {
    if (take("[") || take("(") || take("{")) {
      refuse(ErrorCode::unsupported,
             "it holds a structured array. Save each field as its own array.");
    }
    return parse_descr(string());
  }

  bool boolean() {
    if (take("True")) {
      return true;
    }
    if (!take("False")) {
      unexpected("True or False");
    }
    return false;
  }

  std::size_t length() {
    skip_space();
    std::size_t value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc{}) {
      unexpected("a length from 0 to 2^64 - 1");
    }
    rest_ = {end, rest_.end()};
    // Python 2's mark for a long integer.
    take("L");
    return value;
  }

  Shape tuple() {
    Shape shape;
    expect("(");
    while (!take(")")) {
      if (shape.size() == kMaxRank) {
        refuse(ErrorCode::bad_file, "its rank is above the limit of ", kMaxRank, ".");
      }
      shape.push_back(length());
      if (shape.size() == 1) {
        expect(",");
      } else if (!take(",")) {
        expect(")");
        break;
      }
    }
    return shape;
  }

  std::string_view rest_;
};

}  // namespace

NpyPrefix parse_npy_prefix(std::string_view start) {
  const auto byte = [&](std::size_t index) -> std::size_t {
    if (index >= start.size()) {
      refuse(ErrorCode::bad_file, "the file is truncated: it ends before its npy header.");
    }
    return static_cast<unsigned char>(start[index]);
  };
  const std::size_t major = byte(6);
  if (major < 1 || major > 3 || byte(7) != 0) {
    refuse(ErrorCode::unsupported, "npy version ", major, ".", byte(7),
           " is none of 1.0, 2.0 and 3.0.");
  }
  NpyPrefix prefix{major == 1 ? std::size_t{10} : std::size_t{12}, 0};
  for (std::size_t index = prefix.header_offset; index-- > 8;) {
    prefix.header_bytes = prefix.header_bytes << 8 | byte(index);
  }
  if (prefix.header_bytes > kMostHeaderBytes) {
    refuse(ErrorCode::bad_file, "its npy header of ", prefix.header_bytes,
           " bytes is above the limit of ", kMostHeaderBytes, ".");
  }
  return prefix;
}

NpyHeader parse_npy_header(std::string_view text) { return Parser(text).header(); }

std::string format_npy_header(element::Type type, const Shape& shape) {
  std::string lengths;
  for (const std::size_t length : shape) {
    lengths += detail::compose(lengths.empty() ? "" : ", ", length);
  }
  std::string text =
      detail::compose("{'descr': '", format_descr(type), "', 'fortran_order': False, 'shape': (",
                      lengths, shape.size() == 1 ? "," : "", "), }");
  // NumPy leaves room for the first axis to grow in place, then pads the data to a cache line.
  constexpr std::size_t kGrowthDigits = 21;
  constexpr std::size_t kAlignment = 64;
  constexpr std::size_t kPrefixBytes = 10;
  text.append(shape.empty() ? 0 : kGrowthDigits - std::to_string(shape[0]).size(), ' ');
  text.append(kAlignment - (kPrefixBytes + text.size() + 1) % kAlignment, ' ');
  text += '\n';
  return detail::compose(kNpyMagic, '\1', '\0', static_cast<char>(text.size() & 0xFF),
                         static_cast<char>(text.size() >> 8), text);
}

}  // namespace ovl::io
