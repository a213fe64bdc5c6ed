#pragma once

// Operations that select, repeat, join and reduce the rows of tensors. Each gives a new row-major
// tensor on its input's device, or writes into a destination of the result's type and shape, which
// may have any layout and may overlap the inputs.
//
// Bad input throws before anything is written. The exception is indices or splits that lie on the
// device that does the work: a bad one touches nothing out of bounds, and the next wait throws.

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "openvino_like/export.hpp"
#include "openvino_like/factories.hpp"
#include "openvino_like/tensor.hpp"

namespace ovl {

/// Replaces `axis` by the shape of `indices`, which are integers from 0 up to its length.
OVL_API Tensor gather(const Tensor& source, const Tensor& indices, int axis = 0,
                      const Allocator& allocator = {}, const Stream& stream = {});
OVL_API void gather(const Tensor& source, const Tensor& indices, const Tensor& destination,
                    int axis = 0, const Stream& stream = {});

/// The reverse of `gather`: writes the rows of `source` to those that `indices` names in
/// `destination`. Of equal indices, the last wins.
OVL_API void scatter(const Tensor& source, const Tensor& indices, const Tensor& destination,
                     int axis = 0, const Stream& stream = {});

/// One count for every index, or one for each: `2`, `{1, 0, 3}`, a vector or an integer tensor.
class Counts {
 public:
  template <std::integral T>
  Counts(T count) : counts_(from_values<T>({}, {count})) {}
  Counts(std::initializer_list<std::int64_t> counts)
      : counts_(from_values({counts.size()}, counts)) {}
  template <std::integral T>
  Counts(std::initializer_list<T> counts) : counts_(from_values({counts.size()}, counts)) {}
  template <std::integral T>
  Counts(const std::vector<T>& counts) : counts_(from_values({counts.size()}, counts)) {}
  /// The host reads it, so one on a device is waited for.
  Counts(Tensor counts) : counts_(std::move(counts)) {}

  const Tensor& tensor() const { return counts_; }

 private:
  Tensor counts_;
};

/// Repeats each index of `axis`, or with no axis each element of the flattened source.
OVL_API Tensor repeat(const Tensor& source, const Counts& counts, std::optional<int> axis = {},
                      const Allocator& allocator = {}, const Stream& stream = {});
OVL_API void repeat(const Tensor& source, const Counts& counts, const Tensor& destination,
                    std::optional<int> axis = {}, const Stream& stream = {});

/// Joins tensors of one type whose shapes differ only along `axis`.
OVL_API Tensor concat(const std::vector<Tensor>& tensors, int axis = 0,
                      const Allocator& allocator = {}, const Stream& stream = {});
OVL_API void concat(const std::vector<Tensor>& tensors, const Tensor& destination, int axis = 0,
                    const Stream& stream = {});

/// Joins tensors of one type and shape along a new axis.
OVL_API Tensor stack(const std::vector<Tensor>& tensors, int axis = 0,
                     const Allocator& allocator = {}, const Stream& stream = {});
OVL_API void stack(const std::vector<Tensor>& tensors, const Tensor& destination, int axis = 0,
                   const Stream& stream = {});

enum class Reduction { sum, mean, min, max };

/// Row i of the result reduces rows [splits[i], splits[i + 1]) of `values`, along its first axis.
///
/// An empty segment gives 0, NaN, the highest value and the lowest, in the order of Reduction.
/// Integer sums wrap, a mean needs floats, and NaN spreads. The thread count never changes a
/// result.
OVL_API Tensor segment_reduce(const Tensor& values, const Tensor& splits, Reduction reduction,
                              const Allocator& allocator = {}, const Stream& stream = {});
OVL_API void segment_reduce(const Tensor& values, const Tensor& splits, const Tensor& destination,
                            Reduction reduction, const Stream& stream = {});

/// `segment_reduce` with a sum, under Open3D-ML's name and with its one difference: if there are no
/// values, yet the splits describe some, the result is empty.
OVL_API Tensor reduce_subarrays_sum(const Tensor& values, const Tensor& splits,
                                    const Allocator& allocator = {}, const Stream& stream = {});

}  // namespace ovl
