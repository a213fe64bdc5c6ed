#pragma once

#include <cstddef>
#include <vector>

namespace ovl::detail {

/// The half-open interval [begin, end) of steps or of bytes.
struct Span {
  std::size_t begin;
  std::size_t end;
};

/// Which bytes of a slab are taken during which steps. It is a segment tree over the steps, whose
/// nodes hold merged spans of bytes, so that many buffers side by side cost as much as one.
class Occupancy {
 public:
  explicit Occupancy(std::size_t steps);

  void add(Span steps, Span bytes);
  /// An offset that is free throughout `steps`: the lowest, or that of the tightest gap.
  std::size_t find_gap(Span steps, std::size_t bytes, std::size_t alignment, bool tightest);

 private:
  using Spans = std::vector<Span>;

  struct Node {
    /// Taken for all of the node's steps.
    Spans throughout;
    /// Taken by buffers that were added at or below the node.
    Spans within;
  };

  void add(std::size_t node, Span covers, Span steps, Span bytes);
  void gather(std::size_t node, Span covers, Span steps);

  std::size_t leaves_;
  std::vector<Node> nodes_;
  std::vector<const Spans*> gathered_;
  Spans taken_;
  Spans merged_;
};

}  // namespace ovl::detail
