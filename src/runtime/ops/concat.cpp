#include <algorithm>
#include <list>

#include "openvino_like/rows.hpp"
#include "runtime/devices/dispatch.hpp"
#include "runtime/ops/copy.hpp"

namespace ovl {
namespace {

using namespace detail;

/// Copies between ordinary host memory, which the plugin may share among its threads as a whole.
class Batch {
 public:
  Batch(const char* call, const Stream& stream) : call_(call), stream_(stream) {}

  void add(const TensorImpl& source, const TensorImpl& destination) {
    const std::array operands{operand_of(destination), operand_of(source)};
    ops_.push_back(&plans_.emplace_back(operands, OVL_TRANSFORM_NONE).descriptor().op);
    elements_ += destination.size;
    // A plan takes some kibibytes.
    if (ops_.size() == 64) {
      run();
    }
  }

  void run() {
    if (!ops_.empty()) {
      dispatch(call_, ops_, std::exchange(elements_, 0), Access::impl(stream_));
    }
    ops_.clear();
    plans_.clear();
  }

 private:
  const char* call_;
  const Stream& stream_;
  std::list<CopyPlan> plans_;
  std::vector<const ovl_op*> ops_;
  std::size_t elements_ = 0;
};

class Joining {
 public:
  Joining(bool stacks, const std::vector<Tensor>& tensors, int axis)
      : call_(stacks ? "stack" : "concat"), stacks_(stacks), tensors_(tensors) {
    if (tensors.empty()) {
      fail(ErrorCode::invalid_argument, call_,
           "there are no tensors, so the result has no type or shape.");
    }
    for (std::size_t position = 0; position < tensors.size(); ++position) {
      if (!tensors[position]) {
        fail_null_tensor(call_, compose("tensor at position ", position).c_str());
      }
    }
    const TensorImpl& first = impl(tensors.front());
    axis_ = checked_axis(call_, first, axis, stacks ? 1 : 0);
    std::size_t length = 0;
    for (std::size_t position = 0; position < tensors.size(); ++position) {
      const TensorImpl& next = impl(tensors[position]);
      if (next.type != first.type || !fits(next.shape, first.shape)) {
        fail(next.type != first.type ? ErrorCode::type_mismatch : ErrorCode::invalid_argument,
             call_, "tensor ", position, " is ", next, ", but tensor 0 is ", first,
             stacks ? "." : compose(". Only the length of axis ", axis_, " may differ."));
      }
      // Held just past the limit, where it cannot wrap.
      length = std::min<std::size_t>(length + (stacks ? 1 : next.shape[axis_]), kMaxElements + 1);
    }
    shape_ = stacks ? tensors.front().unsqueeze(axis).get_shape() : first.shape;
    shape_[axis_] = length;
  }

  Tensor to_new(const Allocator& allocator, const Stream& stream) const {
    const TensorImpl& first = impl(tensors_.front());
    Tensor result = allocate_near(call_, first, first.type, shape_, allocator, stream);
    write(tensors_, impl(result), stream);
    return result;
  }

  void into(const Tensor& destination, const Stream& stream) const {
    const TensorImpl& to = impl_of(destination, call_, "destination");
    check_result(call_, to, impl(tensors_.front()).type, shape_);
    std::vector<Tensor> inputs(tensors_.size());
    std::transform(tensors_.begin(), tensors_.end(), inputs.begin(),
                   [&](const Tensor& input) { return apart_from(call_, input, to, stream); });
    write(inputs, to, stream);
  }

 private:
  bool fits(const Shape& shape, const Shape& model) const {
    bool same = shape.size() == model.size();
    for (std::size_t axis = 0; same && axis < shape.size(); ++axis) {
      same = shape[axis] == model[axis] || (axis == axis_ && !stacks_);
    }
    return same;
  }

  /// One view slides along the destination.
  void write(const std::vector<Tensor>& inputs, const TensorImpl& destination,
             const Stream& stream) const {
    if (destination.size == 0) {
      return;
    }
    Tensor window = begin_view(destination);
    if (stacks_) {
      const auto axis = static_cast<int>(axis_);
      window = window.slice(axis, 0, 1).squeeze(axis);
    }
    TensorImpl& part = *Access::impl(window);
    Batch batch(call_, stream);
    // Below these sizes, planning ahead costs more than a second thread could save.
    const bool batches =
        destination.bytes() >= std::max<std::size_t>(128 << 10, 2048 * inputs.size()) &&
        !destination.storage->tracked;
    for (const Tensor& input : inputs) {
      if (!stacks_) {
        part.shape[axis_] = impl(input).shape[axis_];
        finish_view(part);
      }
      if (batches && part.size != 0 && !impl(input).storage->tracked) {
        batch.add(impl(input), part);
      } else {
        copy(call_, impl(input), part, stream);
      }
      part.offset +=
          destination.strides[axis_] * static_cast<std::int64_t>(stacks_ ? 1 : part.shape[axis_]);
    }
    batch.run();
  }

  const char* call_;
  bool stacks_;
  const std::vector<Tensor>& tensors_;
  std::size_t axis_ = 0;
  Shape shape_;
};

}  // namespace

Tensor concat(const std::vector<Tensor>& tensors, int axis, const Allocator& allocator,
              const Stream& stream) {
  return Joining(false, tensors, axis).to_new(allocator, stream);
}

void concat(const std::vector<Tensor>& tensors, const Tensor& destination, int axis,
            const Stream& stream) {
  Joining(false, tensors, axis).into(destination, stream);
}

Tensor stack(const std::vector<Tensor>& tensors, int axis, const Allocator& allocator,
             const Stream& stream) {
  return Joining(true, tensors, axis).to_new(allocator, stream);
}

void stack(const std::vector<Tensor>& tensors, const Tensor& destination, int axis,
           const Stream& stream) {
  Joining(true, tensors, axis).into(destination, stream);
}

}  // namespace ovl
