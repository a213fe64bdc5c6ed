// The portable executor's descriptors other than the copy.

#include "core/float_mode.hpp"
#include "core/indices.hpp"
#include "runtime/devices/portable.hpp"

namespace ovl::detail {
namespace {

using numeric::IndexRule;

template <class Op>
bool passes_check(const Op& op) {
  *op.fault = IndexRule::of(op).first_fault();
  return op.fault->state == OVL_FAULT_CLEAR;
}

template <class R>
void reduce(const ovl_reduce_op& op) {
  using T = typename R::Value;
  constexpr auto kWidth = std::int64_t{sizeof(T)};
  const auto splits = numeric::Indices::of(op.splits);
  const std::byte* values = numeric::first_element(op.src);
  std::byte* result = numeric::first_element(op.dst);
  for (std::int64_t segment = 0; segment < op.segments; ++segment) {
    const std::int64_t begin = splits[segment];
    const std::int64_t end = splits[segment + 1];
    for (std::int64_t column = 0; column < op.width; ++column, result += kWidth) {
      auto total = R::template identity<typename R::Total>();
      for (std::int64_t row = begin; row < end; ++row) {
        const auto value = numeric::load<T>(values + (row * op.width + column) * kWidth);
        total = R::fold(total, numeric::convert<typename R::Total>(value));
      }
      numeric::store(result, R::finish(total, op.reduction == OVL_REDUCE_MEAN, end - begin));
    }
  }
}

}  // namespace

void run_portable(const ovl_index_op& op) {
  if (!passes_check(op)) {
    return;
  }
  const auto indices = numeric::Indices::of(op.indices);
  const bool gathers = op.op.kind == OVL_OP_GATHER;
  ovl_copy_op row = op.row;
  for (std::int64_t position = 0; position < op.count; ++position) {
    const std::int64_t index = indices[position];
    row.dst.offset = op.row.dst.offset + (gathers ? position : index) * op.dst_step;
    row.src.offset = op.row.src.offset + (gathers ? index : position) * op.src_step;
    run_portable(row);
  }
}

void run_portable(const ovl_reduce_op& op) {
  if (passes_check(op)) {
    const numeric::StandardFloatMode mode;
    numeric::visit_reducer(numeric::type_of(op.src).id(), op.reduction,
                           [&]<class R>(numeric::Tag<R>) { reduce<R>(op); });
  }
}

void run_portable(const ovl_compare_op& op) {
  const numeric::StandardFloatMode mode;
  const auto is_close = numeric::Closeness::of(op);
  const std::byte* actual = numeric::first_element(op.actual);
  const std::byte* expected = numeric::first_element(op.expected);
  numeric::visit(numeric::type_of(op.actual), [&]<class T>(numeric::Tag<T>) {
    for (std::size_t at = 0; at < static_cast<std::size_t>(op.count) * sizeof(T); at += sizeof(T)) {
      if (!is_close(numeric::load<T>(actual + at), numeric::load<T>(expected + at))) {
        *numeric::first_element(op.differs) = std::byte{1};
        return;
      }
    }
  });
}

}  // namespace ovl::detail
