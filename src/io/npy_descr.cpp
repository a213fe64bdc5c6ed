#include "io/npy_descr.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "io/errors.hpp"

namespace ovl::io {
namespace {

constexpr bool kLittleEndian = std::endian::native == std::endian::little;

struct Spellings {
  element::Type type;
  /// The first is the one that NumPy writes.
  std::array<std::string_view, 5> names;
};

// `l` and `L` are missing on purpose: their size depends on the machine that wrote the file.
constexpr std::array<Spellings, 14> kSpellings{{
    {element::boolean, {"b1", "?", "bool", "bool_"}},
    {element::i8, {"i1", "b", "int8", "byte"}},
    {element::i16, {"i2", "h", "int16", "short"}},
    {element::i32, {"i4", "i", "int32", "intc"}},
    {element::i64, {"i8", "q", "int64", "longlong"}},
    {element::u8, {"u1", "B", "uint8", "ubyte"}},
    {element::u16, {"u2", "H", "uint16", "ushort"}},
    {element::u32, {"u4", "I", "uint32", "uintc"}},
    {element::u64, {"u8", "Q", "uint64", "ulonglong"}},
    {element::f16, {"f2", "e", "float16", "half"}},
    {element::f32, {"f4", "f", "float32", "single"}},
    {element::f64, {"f8", "d", "float64", "double", "float"}},
    {element::c64, {"c8", "F", "complex64", "csingle"}},
    {element::c128, {"c16", "D", "complex128", "cdouble", "complex"}},
}};

const char* reason_to_refuse(std::string_view name) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  if (is_one_of({"f12", "f16", "c24", "c32", "g", "G", "longdouble", "clongdouble"})) {
    return "long double data, whose layout depends on the machine that wrote it. Save it as "
           "float64";
  }
  if (is_one_of({"f1", "bfloat16"})) {
    return "a type that npy has no standard name for. Save it as float32";
  }
  if (name.starts_with('O') || name == "object") {
    return "Python objects, which are pickled and never loaded. Save a numeric array";
  }
  if (name.starts_with('S') || name.starts_with('U') || name.starts_with('a') || name == "str") {
    return "strings, not numbers";
  }
  if (name.starts_with('M') || name.starts_with('m') || name.starts_with("datetime") ||
      name.starts_with("timedelta")) {
    return "datetime or timedelta data. Save it as int64";
  }
  if (name.starts_with('V')) {
    return "raw void data. NumPy saves bfloat16, float8 and int4 this way and loses the type: save "
           "it as float32, or as an integer view to reinterpret";
  }
  return "an unknown type";
}

}  // namespace

NpyType parse_descr(std::string_view descr) {
  const bool has_order = descr.find_first_of("<>|=") == 0;
  const std::string_view name = descr.substr(has_order ? 1 : 0);
  for (const auto& [type, names] : kSpellings) {
    if (!name.empty() && std::find(names.begin(), names.end(), name) != names.end()) {
      return {type, descr.starts_with(kLittleEndian ? '>' : '<') && type.size() > 1};
    }
  }
  refuse(ErrorCode::unsupported, "descr ", printable(descr), " means ", reason_to_refuse(name),
         ".");
}

std::string format_descr(element::Type type) {
  for (const auto& [named, names] : kSpellings) {
    if (named == type) {
      return detail::compose(type.size() == 1 ? '|' : kLittleEndian ? '<' : '>', names[0]);
    }
  }
  const element::Type holder = type.is_real()     ? element::f32
                               : type.is_signed() ? element::i8
                                                  : element::u8;
  refuse(ErrorCode::unsupported, "npy has no name for ", type, ". Save astype(element::", holder,
         "), which keeps every value", type.is_real() ? ", or use safetensors." : ".");
}

}  // namespace ovl::io
