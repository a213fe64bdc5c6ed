#include <array>
#include <charconv>
#include <cmath>
#include <complex>
#include <ostream>
#include <string>

#include "runtime/tensor/tensor_impl.hpp"

namespace ovl {
namespace {

constexpr std::size_t kMostValuesInFull = 1000;
constexpr std::int64_t kEdgeIndices = 3;

template <class T, class... Format>
std::string digits(T value, Format... format) {
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, format...).ptr};
}

/// The fewest digits that read back as `value` in the narrow type Half.
template <class Half>
std::string shortest_digits(float value) {
  for (int precision = 1; std::isfinite(value) && precision < 6; ++precision) {
    const std::string text = digits(value, std::chars_format::general, precision);
    double parsed = 0;
    std::from_chars(text.data(), text.data() + text.size(), parsed);
    if (static_cast<float>(Half(parsed)) == value) {
      return digits(parsed);
    }
  }
  return digits(value);
}

template <class T>
std::string complex_digits(std::complex<T> value) {
  return digits(value.real()) + (std::signbit(value.imag()) ? "" : "+") + digits(value.imag()) +
         "i";
}

template <class T>
T value_of(const Tensor& scalar) {
  return scalar.to_vector<T>().front();
}

std::string format_value(const Tensor& scalar) {
  const element::Type type = scalar.get_element_type();
  switch (type.id()) {
    case element::Id::boolean:
      return value_of<bool>(scalar) ? "true" : "false";
    case element::Id::f16:
      return shortest_digits<float16>(value_of<float>(scalar));
    case element::Id::bf16:
      return shortest_digits<bfloat16>(value_of<float>(scalar));
    case element::Id::f64:
      return digits(value_of<double>(scalar));
    case element::Id::c64:
      return complex_digits(value_of<std::complex<float>>(scalar));
    case element::Id::c128:
      return complex_digits(value_of<std::complex<double>>(scalar));
    case element::Id::u64:
      return digits(value_of<std::uint64_t>(scalar));
    default:
      return type.is_real() ? digits(value_of<float>(scalar))
                            : digits(value_of<std::int64_t>(scalar));
  }
}

class Printer {
 public:
  explicit Printer(const Tensor& tensor) : abridged_(tensor.get_size() > kMostValuesInFull) {
    append(abridged_ ? tensor : tensor.to(Device()), 0);
  }

  const std::string& text() const { return text_; }

 private:
  void append(const Tensor& tensor, std::size_t depth) {
    const Shape& shape = tensor.get_shape();
    if (shape.empty()) {
      text_ += format_value(tensor);
      ++printed_;
      return;
    }
    const std::string separator =
        shape.size() == 1 ? ", " : std::string(",\n").append(depth + 1, ' ');
    const auto length = static_cast<std::int64_t>(shape[0]);
    text_ += '[';
    for (std::int64_t index = 0; index < length; ++index) {
      text_ += index == 0 ? std::string_view() : separator;
      // Many short axes have no middle to leave out, so the total is limited as well.
      if (printed_ >= kMostValuesInFull) {
        text_ += "...";
        break;
      }
      if (abridged_ && index == kEdgeIndices && length > 2 * kEdgeIndices) {
        text_.append("...").append(separator);
        index = length - kEdgeIndices;
      }
      append(tensor[index], depth + 1);
    }
    text_ += ']';
  }

  bool abridged_;
  std::size_t printed_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor) {
    return "null tensor";
  }
  const detail::TensorImpl& impl = *detail::Access::impl(tensor);
  const std::string place = impl.storage->tracked ? detail::compose(" on ", impl.space()) : "";
  return detail::compose(impl, place, impl.shape.size() > 1 && impl.size > 0 ? '\n' : ' ',
                         impl.size == 0 ? "[]" : Printer(tensor).text());
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return out << to_string(tensor);
}

}  // namespace ovl
