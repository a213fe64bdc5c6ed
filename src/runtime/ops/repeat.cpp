// One count is a copy from a broadcast view. A count for each index is a gather.

#include <algorithm>
#include <limits>
#include <span>

#include "openvino_like/rows.hpp"
#include "runtime/ops/gather.hpp"
#include "runtime/ops/site.hpp"

namespace ovl {
namespace {

using namespace detail;

constexpr const char* kCall = "repeat";

class Repetition {
 public:
  Repetition(const Tensor& source, const Counts& counts, std::optional<int> axis,
             const Stream& stream)
      : source_(source), stream_(stream), flattens_(!axis) {
    const TensorImpl& from = impl_of(source, kCall, "source");
    axis_ = axis ? checked_axis(kCall, from, *axis) : 0;
    shape_ = axis ? from.shape : Shape{from.size};
    const TensorImpl& given = entries_of(counts.tensor(), kCall, "tensor of counts");
    if (given.shape.size() > 1 || (given.size != 1 && given.size != shape_[axis_])) {
      fail(ErrorCode::invalid_argument, kCall, "it needs one count or ", shape_[axis_],
           ", but the counts have shape ", given.shape, ".");
    }
    counts_ = Site(kCall, nullptr, stream).bring_dense(counts.tensor(), element::i64);
    shape_[axis_] = checked_total();
  }

  const Shape& shape() const { return shape_; }

  void write(const Tensor& destination) {
    if (impl(destination).size == 0) {
      return;
    }
    if (impl(counts_).size == 1) {
      broadcast_into(destination);
      return;
    }
    counts_ = apart_from(kCall, counts_, impl(destination), stream_);
    Tensor rows = apart_from(kCall, source_, impl(destination), stream_);
    rows = flattens_ ? rows.contiguous({}, stream_).reshape({impl(rows).size}) : rows;
    if (impl(counts_).size <= std::numeric_limits<std::int32_t>::max()) {
      gather_into<std::int32_t>(rows, destination);
    } else {
      gather_into<std::int64_t>(rows, destination);
    }
  }

 private:
  std::span<const std::int64_t> counts() const {
    return {counts_.data<const std::int64_t>(), impl(counts_).size};
  }

  std::size_t checked_total() const {
    // While no count has one of its upper bits, it is not negative, and the sum cannot overflow.
    std::uint64_t total = 0;
    std::uint64_t bits = 0;
    for (const std::int64_t count : counts()) {
      total += static_cast<std::uint64_t>(count);
      bits |= static_cast<std::uint64_t>(count);
    }
    const std::size_t times = counts().size() == 1 ? shape_[axis_] : 1;
    std::uint64_t bound = 0;
    if (bits <= kMaxElements && !__builtin_mul_overflow(bits, shape_[axis_], &bound)) {
      return total * times;
    }
    total = 0;
    for (std::size_t position = 0; position < counts().size(); ++position) {
      const std::int64_t count = counts()[position];
      if (count < 0) {
        fail(ErrorCode::invalid_argument, kCall, "counts[", position, "] is ", count,
             ", which is negative.");
      }
      if (__builtin_mul_overflow(count, times, &bound) || bound > kMaxElements ||
          (total += bound) > kMaxElements) {
        fail(ErrorCode::overflow, kCall, "the result's size overflows at counts[", position,
             "], which is ", count, ".");
      }
    }
    return total;
  }

  void broadcast_into(const Tensor& destination) const {
    const auto after = static_cast<int>(flattens_ ? impl(source_).shape.size() : axis_ + 1);
    const Tensor once = source_.unsqueeze(after);
    Shape shape = impl(once).shape;
    shape[static_cast<std::size_t>(after)] = static_cast<std::size_t>(counts().front());
    copy(kCall, impl(once), impl(destination.reshape(shape)), stream_);
  }

  /// Makes the indices in batches, so that they stay in the cache and take little memory.
  template <class Index>
  void gather_into(const Tensor& rows, const Tensor& destination) const {
    // Most counts are small, so this many are always written, and the next index overwrites the
    // rest.
    constexpr std::int64_t kAtOnce = 8;
    const auto total = static_cast<std::int64_t>(shape_[axis_]);
    // Each gather of packed values may unpack them all.
    const std::int64_t batch =
        impl(rows).type.is_packed()
            ? total
            : std::min<std::int64_t>(total, 1 << (device_of(impl(rows)) == nullptr ? 16 : 20));
    const Tensor indices(element::from<Index>(), {static_cast<std::size_t>(batch + kAtOnce)});
    auto* const first = indices.data<Index>();
    const std::int64_t* count = counts().data();
    Index index = -1;
    std::int64_t owed = 0;
    for (std::int64_t done = 0; done < total; done += batch) {
      const std::int64_t length = std::min(batch, total - done);
      std::int64_t filled = owed;
      std::fill_n(first, std::min(owed, length), index);
      for (; filled < length; filled += *count++) {
        std::fill_n(first + filled, kAtOnce, ++index);
        if (*count > kAtOnce) {
          std::fill_n(first + filled, std::min(*count, length - filled), index);
        }
      }
      owed = filled - length;
      copy_rows(kCall, OVL_OP_GATHER, rows, indices.slice(0, 0, length),
                destination.slice(static_cast<int>(axis_), done, done + length), axis_, stream_);
    }
  }

  const Tensor& source_;
  const Stream& stream_;
  bool flattens_;
  std::size_t axis_ = 0;
  /// Of the result.
  Shape shape_;
  Tensor counts_;
};

}  // namespace

Tensor repeat(const Tensor& source, const Counts& counts, std::optional<int> axis,
              const Allocator& allocator, const Stream& stream) {
  Repetition repetition(source, counts, axis, stream);
  Tensor result =
      allocate_near(kCall, impl(source), impl(source).type, repetition.shape(), allocator, stream);
  repetition.write(result);
  return result;
}

void repeat(const Tensor& source, const Counts& counts, const Tensor& destination,
            std::optional<int> axis, const Stream& stream) {
  Repetition repetition(source, counts, axis, stream);
  check_result(kCall, impl_of(destination, kCall, "destination"), impl(source).type,
               repetition.shape());
  repetition.write(destination);
}

}  // namespace ovl
