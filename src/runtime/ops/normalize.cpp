#include "core/conversion_route.hpp"
#include "openvino_like/operations.hpp"
#include "runtime/ops/copy.hpp"

namespace ovl {
namespace {

using namespace detail;

constexpr const char* kCall = "normalize";

Tensor as_operand(const Tensor& tensor, const char* role, const TensorImpl& destination,
                  element::Type type, const Stream& stream) {
  const TensorImpl& impl = impl_of(tensor, kCall, role);
  check_broadcasts(kCall, role, impl, destination);
  return impl.type == type ? tensor : copy_as(kCall, impl, type, {}, stream);
}

void check_result_type(element::Type type) {
  if (!type.is_real()) {
    fail(ErrorCode::type_mismatch, kCall, "the result must be floating point, not ", type, ".");
  }
}

}  // namespace

void normalize(const Tensor& source, const Tensor& mean, const Tensor& scale,
               const Tensor& destination, const Stream& stream) {
  const TensorImpl& from = impl_of(source, kCall, "source");
  const TensorImpl& to = impl_of(destination, kCall, "destination");
  check_result_type(to.type);
  const element::Type arithmetic =
      numeric::is_exact_in_f32(from.type) && to.type != element::f64 ? element::f32 : element::f64;
  const Tensor a = as_operand(mean, "mean", to, arithmetic, stream);
  const Tensor b = as_operand(scale, "scale", to, arithmetic, stream);
  copy(kCall, from, to, stream, {OVL_TRANSFORM_NORMALIZE, Access::impl(a), Access::impl(b)});
}

Tensor normalize(const Tensor& source, const Tensor& mean, const Tensor& scale, element::Type type,
                 const Allocator& allocator, const Stream& stream) {
  check_result_type(type);
  Tensor result = allocate_result(kCall, impl_of(source, kCall, "source"), type, allocator, stream);
  normalize(source, mean, scale, result, stream);
  return result;
}

}  // namespace ovl
