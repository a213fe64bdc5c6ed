#include "plugins/cpu/offset_table.hpp"

namespace ovl::cpu {

void OffsetTable::add(const BlockAxis& axis, std::int64_t unit) {
  const std::size_t size = entries_.size();
  const std::int64_t count = numeric::divide_up(axis.taken, unit);
  entries_.resize(size * static_cast<std::size_t>(count));
  Offset* const table = entries_.data();
  Offset* next = table + size;
  for (std::int64_t step = 1; step < count; ++step) {
    const std::int64_t index = std::min(step * unit, axis.taken - unit);
    const auto to = static_cast<std::int32_t>(index * axis.to);
    const auto from = static_cast<std::int32_t>(index * axis.from);
    for (std::size_t k = 0; k < size; ++k) {
      *next++ = {table[k].to + to, table[k].from + from};
    }
  }
}

}  // namespace ovl::cpu
