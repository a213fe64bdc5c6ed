#include "runtime/allocators/occupancy.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "runtime/allocators/requests.hpp"

namespace ovl::detail {
namespace {

/// Keeps `spans` sorted, with a gap between neighbours.
void insert(std::vector<Span>& spans, Span span) {
  const auto first = std::partition_point(spans.begin(), spans.end(),
                                          [&](Span other) { return other.end < span.begin; });
  auto last = first;
  for (; last != spans.end() && last->begin <= span.end; ++last) {
    span = {std::min(span.begin, last->begin), std::max(span.end, last->end)};
  }
  if (first == last) {
    spans.insert(first, span);
  } else {
    *first = span;
    spans.erase(first + 1, last);
  }
}

void unite(const std::vector<Span>& left, const std::vector<Span>& right,
           std::vector<Span>& result) {
  result.clear();
  for (auto one = left.begin(), other = right.begin(); one != left.end() || other != right.end();) {
    const Span next = other == right.end() || (one != left.end() && one->begin < other->begin)
                          ? *one++
                          : *other++;
    if (!result.empty() && next.begin <= result.back().end) {
      result.back().end = std::max(result.back().end, next.end);
    } else {
      result.push_back(next);
    }
  }
}

bool contains(Span outer, Span inner) {
  return outer.begin <= inner.begin && inner.end <= outer.end;
}

bool meet(Span left, Span right) { return left.begin < right.end && right.begin < left.end; }

}  // namespace

Occupancy::Occupancy(std::size_t steps) : leaves_(std::bit_ceil(steps)), nodes_(2 * leaves_) {}

void Occupancy::add(Span steps, Span bytes) { add(1, {0, leaves_}, steps, bytes); }

void Occupancy::add(std::size_t node, Span covers, Span steps, Span bytes) {
  if (!meet(covers, steps)) {
    return;
  }
  insert(nodes_[node].within, bytes);
  if (!contains(steps, covers)) {
    const std::size_t middle = (covers.begin + covers.end) / 2;
    add(2 * node, {covers.begin, middle}, steps, bytes);
    add(2 * node + 1, {middle, covers.end}, steps, bytes);
  } else if (node < leaves_) {
    insert(nodes_[node].throughout, bytes);
  }
}

void Occupancy::gather(std::size_t node, Span covers, Span steps) {
  if (!meet(covers, steps) || nodes_[node].within.empty()) {
    return;
  }
  if (contains(steps, covers)) {
    gathered_.push_back(&nodes_[node].within);
    return;
  }
  if (!nodes_[node].throughout.empty()) {
    gathered_.push_back(&nodes_[node].throughout);
  }
  const std::size_t middle = (covers.begin + covers.end) / 2;
  gather(2 * node, {covers.begin, middle}, steps);
  gather(2 * node + 1, {middle, covers.end}, steps);
}

std::size_t Occupancy::find_gap(Span steps, std::size_t bytes, std::size_t alignment,
                                bool tightest) {
  gathered_.clear();
  gather(1, {0, leaves_}, steps);
  std::sort(gathered_.begin(), gathered_.end(),
            [](const Spans* left, const Spans* right) { return left->size() < right->size(); });
  taken_.clear();
  for (const Spans* spans : gathered_) {
    unite(taken_, *spans, merged_);
    taken_.swap(merged_);
  }

  std::size_t best = 0;
  std::size_t best_room = std::numeric_limits<std::size_t>::max();
  std::size_t offset = 0;
  for (const Span span : taken_) {
    if (offset + bytes <= span.begin && span.begin - offset < best_room) {
      if (!tightest) {
        return offset;
      }
      best = offset;
      best_room = span.begin - offset;
    }
    offset = align_up(span.end, alignment);
  }
  return best_room != std::numeric_limits<std::size_t>::max() ? best : offset;
}

}  // namespace ovl::detail
