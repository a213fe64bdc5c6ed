#include "support/random_layout.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "support/oracle.hpp"

namespace ovl::test {

Shape Random::shape(std::size_t most_elements) {
  const std::size_t rank = one_in(8) ? below(10) : 1 + below(4);
  Shape result(rank, 1);
  std::size_t room = most_elements;
  const std::size_t start = below(10);
  for (std::size_t turn = 0; turn < rank; ++turn) {
    std::size_t length = 1 + below(4);
    if (rank <= 4 && !one_in(3)) {
      length = one_in(2) ? (std::size_t{4} << below(7)) + below(3) - 1
                         : 1 + below(turn + 1 == rank ? room : 150);
    }
    length = std::min(length, room);
    result[(start + turn) % rank] = length;
    room /= length;
  }
  if (rank > 0 && one_in(60)) {
    result[below(rank)] = 0;
  }
  return result;
}

Shape Random::broadcastable(const Shape& shape) {
  Shape result(shape.begin() + (one_in(3) ? below(shape.size() + 1) : 0), shape.end());
  for (std::size_t& length : result) {
    length = one_in(2) ? 1 : length;
  }
  return result;
}

Layout Random::layout(const Shape& shape) {
  std::vector<std::size_t> fastest_first(shape.size());
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  for (std::size_t swaps = shape.empty() ? 0 : below(3); swaps > 0; --swaps) {
    const std::size_t one = below(shape.size());
    std::swap(fastest_first[one], fastest_first[below(shape.size())]);
  }
  const bool gaps = one_in(2);
  Layout result{shape, Strides(shape.size()), one_in(2) ? below(70) : 0, 0};
  std::size_t covered = 1;
  std::size_t step = gaps && one_in(3) ? 2 + below(4) : 1;
  const std::size_t leading = result.offset;
  for (const std::size_t axis : fastest_first) {
    const std::size_t distance = (std::max<std::size_t>(shape[axis], 1) - 1) * step;
    const bool reversed = one_in(8);
    result.strides[axis] = static_cast<std::int64_t>(step) * (reversed ? -1 : 1);
    result.offset += reversed ? distance : 0;
    covered += distance;
    step += distance + (gaps && one_in(2) && shape.size() < 6 ? step * (1 + below(2)) : 0);
  }
  result.buffer_elements = leading + covered;
  return result;
}

std::vector<std::byte> Random::elements(element::Type type, std::size_t count) {
  std::vector<std::byte> bytes(count * type.size());
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    const std::uint64_t word = bits();
    std::memcpy(&bytes[at], &word, std::min<std::size_t>(8, bytes.size() - at));
  }
  if (type.is_real() && count < 20000 && one_in(2)) {
    for (std::size_t at = 0; at < bytes.size(); at += type.size()) {
      oracle::write(type, static_cast<long double>(below(60000)) / 100 - 300, type, &bytes[at]);
    }
  }
  return bytes;
}

}  // namespace ovl::test
