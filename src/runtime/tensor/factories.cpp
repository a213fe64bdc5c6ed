#include "openvino_like/factories.hpp"

#include "runtime/ops/copy.hpp"
#include "runtime/tensor/tensor_impl.hpp"

namespace ovl {

using namespace detail;

namespace {

Tensor filled(const char* call, element::Type type, const Shape& shape, const Scalar& value,
              const Allocator& allocator, const Stream& stream) {
  Tensor tensor = allocate_tensor(call, type, shape, allocator, stream);
  fill(call, *Access::impl(tensor), value, stream);
  return tensor;
}

}  // namespace

Tensor full(element::Type type, const Shape& shape, const Scalar& value, const Allocator& allocator,
            const Stream& stream) {
  return filled("full", type, shape, value, allocator, stream);
}

Tensor zeros(element::Type type, const Shape& shape, const Allocator& allocator,
             const Stream& stream) {
  return filled("zeros", type, shape, 0, allocator, stream);
}

Tensor ones(element::Type type, const Shape& shape, const Allocator& allocator,
            const Stream& stream) {
  return filled("ones", type, shape, 1, allocator, stream);
}

Tensor detail::from_values(element::Type type, const Shape& shape, const void* values,
                           std::size_t count, const Allocator& allocator, const Stream& stream) {
  constexpr const char* kCall = "from_values";
  const std::size_t size = checked_size(kCall, shape);
  if (count != size) {
    fail(ErrorCode::invalid_argument, kCall, "shape ", shape, " needs ", size, " values, but got ",
         count, ".");
  }
  return Tensor::wrap(type, shape, values, count * type.size()).clone(allocator, stream);
}

}  // namespace ovl
