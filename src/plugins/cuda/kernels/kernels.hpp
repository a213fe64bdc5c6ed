#pragma once

// Each visit_kernel calls `visitor(Tag<K>{})` for the kernel K that a launch names.

#include "plugins/cuda/kernels/compare.hpp"
#include "plugins/cuda/kernels/convert.hpp"
#include "plugins/cuda/kernels/index.hpp"
#include "plugins/cuda/kernels/move.hpp"
#include "plugins/cuda/kernels/reduce.hpp"
#include "plugins/cuda/kernels/tile.hpp"

namespace ovl::cuda {

template <class Visitor>
void visit_kernel(const MoveLaunch& launch, const Visitor& visitor) {
  visit_word(launch.move.width,
             [&](auto word) { visitor(numeric::Tag<MoveKernel<decltype(word)>>{}); });
}

template <std::size_t kMostMoves, class Visitor>
void visit_kernel(const BatchLaunch<kMostMoves>& /*launch*/, const Visitor& visitor) {
  visitor(numeric::Tag<BatchKernel>{});
}

template <class Visitor>
void visit_kernel(const RunLaunch& /*launch*/, const Visitor& visitor) {
  visitor(numeric::Tag<RunKernel>{});
}

template <class Visitor>
void visit_kernel(const ConvertLaunch& launch, const Visitor& visitor) {
  visit_hub(launch.conversion, [&](auto hub, auto transforms) {
    visitor(
        numeric::Tag<ConvertKernel<typename decltype(hub)::type, decltype(transforms)::value>>{});
  });
}

template <class Visitor>
void visit_kernel(const TileLaunch& launch, const Visitor& visitor) {
  if (launch.width != 0) {
    visit_word(launch.width, [&](auto word) {
      visitor(numeric::Tag<TileKernel<decltype(word), false, false>>{});
    });
    return;
  }
  visit_hub(launch.conversion, [&](auto hub, auto transforms) {
    visitor(numeric::Tag<
            TileKernel<typename decltype(hub)::type, true, decltype(transforms)::value>>{});
  });
}

template <class Visitor>
void visit_kernel(const IndexLaunch& launch, const Visitor& visitor) {
  visit_word(launch.width,
             [&](auto word) { visitor(numeric::Tag<IndexKernel<decltype(word)>>{}); });
}

template <class Visitor>
void visit_kernel(const WinnerLaunch& /*launch*/, const Visitor& visitor) {
  visitor(numeric::Tag<WinnerKernel>{});
}

template <class Visitor>
void visit_kernel(const ReduceLaunch& launch, const Visitor& visitor) {
  numeric::visit_reducer(launch.type, launch.reduction, [&](auto reducer) {
    visitor(numeric::Tag<ReduceKernel<typename decltype(reducer)::type>>{});
  });
}

template <class Visitor>
void visit_kernel(const CompareLaunch& /*launch*/, const Visitor& visitor) {
  visitor(numeric::Tag<CompareKernel>{});
}

}  // namespace ovl::cuda
