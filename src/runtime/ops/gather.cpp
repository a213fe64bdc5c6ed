// A gather and a scatter both copy between a table, whose rows the indices name, and a list of
// rows, which has one for each index.

#include "runtime/ops/gather.hpp"

#include <array>

#include "openvino_like/rows.hpp"
#include "runtime/ops/site.hpp"
#include "runtime/ops/submit.hpp"

namespace ovl {
namespace detail {
namespace {

/// `shape` with `axis` replaced by `lengths`.
Shape with_axes(const char* call, const Shape& shape, std::size_t axis, const Shape& lengths) {
  if (shape.size() - 1 + lengths.size() > kMaxRank) {
    fail(ErrorCode::overflow, call, "the result would have more than ", kMaxRank, " axes.");
  }
  Shape result(shape.size() - 1 + lengths.size());
  std::size_t* next = std::copy_n(shape.begin(), axis, result.begin());
  std::copy(shape.begin() + axis + 1, shape.end(), std::copy(lengths.begin(), lengths.end(), next));
  return result;
}

class RowCopy {
 public:
  RowCopy(const char* call, std::uint32_t kind, Tensor source, Tensor indices, Tensor destination,
          std::size_t axis, const Stream& stream)
      : call_(call),
        gathers_(kind == OVL_OP_GATHER),
        kind_(kind),
        source_(std::move(source)),
        indices_(std::move(indices)),
        destination_(std::move(destination)),
        axis_(axis),
        stream_(stream),
        row_(impl(gathers_ ? source_ : destination_).shape),
        limit_(static_cast<std::int64_t>(std::exchange(row_[axis], 1))),
        list_(row_) {
    list_[axis] = impl(indices_).size;
  }

  void run() const {
    if (impl(source_).size == 0 || impl(destination_).size == 0) {
      check_entries(call_, indices_, kind_, limit_ - 1, stream_);
      return;
    }
    run_at(call_, device_of(impl(gathers_ ? source_ : destination_)), stream_,
           [&](const Site& site) { return try_at(site); });
  }

 private:
  /// Whether the axes of the indices can be viewed as one.
  bool is_list(const Tensor& rows) const {
    return impl(rows).contiguous || reshaped_strides(impl(rows).shape, impl(rows).strides, list_);
  }

  bool try_at(const Site& site) const {
    const element::Type type = impl(source_).type;
    const Tensor indices = site.bring_entries(indices_, kind_, limit_ - 1);
    const Tensor from =
        gathers_ || is_list(source_) ? site.bring(source_, type) : site.bring_dense(source_, type);
    const Tensor to = !gathers_ ? site.bring(destination_, type)
                      : site.holds(destination_) && is_list(destination_)
                          ? destination_
                          : site.allocate(type, impl(destination_).shape);
    if (!submit(site, gathers_ ? from : from.reshape(list_), indices,
                gathers_ ? to.reshape(list_) : to)) {
      return false;
    }
    if (!to.shares_storage_with(destination_)) {
      copy(call_, impl(to), impl(destination_), stream_);
    }
    return true;
  }

  bool submit(const Site& site, const Tensor& source, const Tensor& indices,
              const Tensor& destination) const {
    const TensorImpl& from = impl(source);
    const TensorImpl& to = impl(destination);
    std::array operands{placed(to), placed(from)};
    operands[0].shape = operands[1].shape = &row_;
    const auto step_of = [&](const TensorImpl& tensor) {
      return tensor.shape[axis_] == 1 ? 0 : tensor.strides[axis_];
    };
    const bool whole_steps = (step_of(to) | step_of(from)) % 2 == 0;
    const CopyPlan plan(operands, OVL_TRANSFORM_NONE, whole_steps);
    ovl_index_op op{{sizeof op, kind_},
                    plan.descriptor(),
                    step_of(to),
                    step_of(from),
                    static_cast<std::int64_t>(list_[axis_]),
                    limit_,
                    describe_dense(indices),
                    nullptr,
                    0};
    const std::array tensors{&to, &from, &impl(indices)};
    if (!from.type.is_packed()) {
      return site.run_checking(op, tensors);
    }
    if (op.row.src.type == OVL_U8) {
      op.dst_step /= 2;
      op.src_step /= 2;
      return site.run_checking(op, tensors);
    }
    // The portable executor moves single nibbles, at about this many times the cost of unpacking
    // one.
    constexpr std::size_t kNibbleCost = 32;
    if (site.is_host() && (!gathers_ || to.size < from.size / kNibbleCost)) {
      return Site(call_, nullptr, Stream({.backend = Backend::portable})).run_checking(op, tensors);
    }
    return submit_unpacked(site, source, indices, destination);
  }

  /// Rows that split bytes move with a byte for each value.
  bool submit_unpacked(const Site& site, const Tensor& source, const Tensor& indices,
                       const Tensor& destination) const {
    const Tensor bits = destination.reinterpret(element::u4_packed);
    const Tensor wide =
        gathers_ ? site.allocate(element::u4, impl(bits).shape) : site.bring(bits, element::u4);
    if (!submit(site, site.bring(source.reinterpret(element::u4_packed), element::u4), indices,
                wide)) {
      return false;
    }
    copy(call_, impl(wide), impl(bits), stream_);
    return true;
  }

  const char* call_;
  bool gathers_;
  std::uint32_t kind_;
  Tensor source_;
  Tensor indices_;
  Tensor destination_;
  std::size_t axis_;
  const Stream& stream_;
  /// The table's shape with one row, and with one for each index.
  Shape row_;
  std::int64_t limit_;
  Shape list_;
};

}  // namespace

void copy_rows(const char* call, std::uint32_t kind, const Tensor& source, const Tensor& indices,
               const Tensor& destination, std::size_t axis, const Stream& stream) {
  RowCopy(call, kind, apart_from(call, source, impl(destination), stream),
          apart_from(call, indices, impl(destination), stream), destination, axis, stream)
      .run();
}

}  // namespace detail

using namespace detail;

namespace {

constexpr const char* kGather = "gather";

Shape gathered_shape(const char* call, const TensorImpl& table, const Tensor& indices, int axis) {
  return with_axes(call, table.shape, checked_axis(call, table, axis),
                   entries_of(indices, call, "tensor of indices").shape);
}

}  // namespace

Tensor gather(const Tensor& source, const Tensor& indices, int axis, const Allocator& allocator,
              const Stream& stream) {
  const TensorImpl& table = impl_of(source, kGather, "source");
  Tensor result = allocate_near(kGather, table, table.type,
                                gathered_shape(kGather, table, indices, axis), allocator, stream);
  copy_rows(kGather, OVL_OP_GATHER, source, indices, result, checked_axis(kGather, table, axis),
            stream);
  return result;
}

void gather(const Tensor& source, const Tensor& indices, const Tensor& destination, int axis,
            const Stream& stream) {
  const TensorImpl& table = impl_of(source, kGather, "source");
  check_result(kGather, impl_of(destination, kGather, "destination"), table.type,
               gathered_shape(kGather, table, indices, axis));
  copy_rows(kGather, OVL_OP_GATHER, source, indices, destination,
            checked_axis(kGather, table, axis), stream);
}

void scatter(const Tensor& source, const Tensor& indices, const Tensor& destination, int axis,
             const Stream& stream) {
  constexpr const char* kCall = "scatter";
  const TensorImpl& table = impl_of(destination, kCall, "destination");
  const TensorImpl& rows = impl_of(source, kCall, "source");
  const Shape shape = gathered_shape(kCall, table, indices, axis);
  if (rows.type != table.type || rows.shape != shape) {
    fail(rows.type != table.type ? ErrorCode::type_mismatch : ErrorCode::invalid_argument, kCall,
         "indices of shape ", impl(indices).shape, " into axis ", axis, " of ", table,
         " need a source of ", table.type, " ", shape, ", but it is ", rows, ".");
  }
  check_writable(kCall, table);
  copy_rows(kCall, OVL_OP_SCATTER, source, indices, destination, checked_axis(kCall, table, axis),
            stream);
}

}  // namespace ovl
