#include <algorithm>
#include <list>

#include "openvino_like/rows.hpp"
#include "runtime/devices/dispatch.hpp"
#include "runtime/ops/submit.hpp"

namespace ovl {
namespace {

using namespace detail;

/// Copies into parts of one tensor, which a plugin may share among its threads or launches as a
/// whole.
class Batch {
 public:
  static bool pays(const TensorImpl& whole, std::size_t copies) {
    // On the host, below these sizes, planning ahead costs more than a second thread could save.
    return whole.storage->tracked
               ? device_of(whole) != nullptr
               : whole.bytes() >= std::max<std::size_t>(128 << 10, 2048 * copies);
  }

  Batch(const char* call, const TensorImpl& whole, const Stream& stream)
      : call_(call), stream_(stream), device_(device_of(whole)), tensors_{&whole} {}

  bool takes(const TensorImpl& source) const {
    return source.size != 0 &&
           (device_ != nullptr ? device_of(source) == device_ : !source.storage->tracked);
  }

  void add(const TensorImpl& source, const TensorImpl& part) {
    const std::array operands{placed(part), placed(source)};
    ops_.push_back(&plans_.emplace_back(operands, OVL_TRANSFORM_NONE).descriptor().op);
    tensors_.push_back(&source);
    elements_ += part.size;
    if (ops_.size() == kMostCopies) {
      run();
    }
  }

  /// False if a device has declined any of the copies.
  bool run() {
    if (!ops_.empty() && device_ == nullptr) {
      dispatch(call_, ops_, std::exchange(elements_, 0), Access::impl(stream_));
    } else if (!ops_.empty()) {
      accepted_ = accepted_ && submit_batch(call_, *device_, tensors_, ops_, stream_);
    }
    ops_.clear();
    plans_.clear();
    tensors_.resize(1);
    return accepted_;
  }

 private:
  // A plan takes some kibibytes. This many fill two launches of the CUDA plugin.
  static constexpr std::size_t kMostCopies = 104;

  const char* call_;
  const Stream& stream_;
  const DeviceImpl* device_;
  std::vector<const TensorImpl*> tensors_;
  bool accepted_ = true;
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

  void write(const std::vector<Tensor>& inputs, const TensorImpl& destination,
             const Stream& stream) const {
    if (destination.size == 0) {
      return;
    }
    const auto copy_alone = [&](const TensorImpl& input, const TensorImpl& part) {
      copy(call_, input, part, stream);
    };
    if (!Batch::pays(destination, inputs.size())) {
      for_each_input(inputs, destination, copy_alone);
      return;
    }
    Batch batch(call_, destination, stream);
    for_each_input(inputs, destination, [&](const TensorImpl& input, const TensorImpl& part) {
      batch.takes(input) ? batch.add(input, part) : copy_alone(input, part);
    });
    if (!batch.run()) {
      for_each_input(inputs, destination, copy_alone);
    }
  }

  /// Calls `visit(input, part)`. One view slides along the destination.
  template <class Visit>
  void for_each_input(const std::vector<Tensor>& inputs, const TensorImpl& destination,
                      const Visit& visit) const {
    Tensor window = begin_view(destination);
    if (stacks_) {
      const auto axis = static_cast<int>(axis_);
      window = window.slice(axis, 0, 1).squeeze(axis);
    }
    TensorImpl& part = *Access::impl(window);
    for (const Tensor& input : inputs) {
      if (!stacks_) {
        part.shape[axis_] = impl(input).shape[axis_];
        finish_view(part);
      }
      visit(impl(input), part);
      part.offset +=
          destination.strides[axis_] * static_cast<std::int64_t>(stacks_ ? 1 : part.shape[axis_]);
    }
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
