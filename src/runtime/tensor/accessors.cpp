#include <ostream>

#include "runtime/tensor/tensor_impl.hpp"

namespace ovl {

using namespace detail;

namespace {

/// The types with no C++ type of their own are also reached through the byte that holds them.
bool is_accessible_as(element::Type actual, element::Type requested) {
  return actual == requested || (actual == element::i4 && requested == element::i8) ||
         ((actual == element::u4 || actual == element::boolean) && requested == element::u8);
}

}  // namespace

void detail::fail_null_tensor(const char* call, const char* role) {
  fail(ErrorCode::null_tensor, call, "the ", role,
       " is null: it was default-constructed or moved from.");
}

void detail::fail_read_only(const char* call, const TensorImpl& tensor) {
  fail(ErrorCode::read_only, call, tensor,
       " is read-only. Read it through data<const T>(), or write to a clone.");
}

std::ostream& detail::operator<<(std::ostream& out, const TensorImpl& tensor) {
  return out << tensor.type << ' ' << tensor.shape;
}

element::Type Tensor::get_element_type() const {
  return impl_of(*this, "Tensor::get_element_type").type;
}

const Shape& Tensor::get_shape() const { return impl_of(*this, "Tensor::get_shape").shape; }

const Strides& Tensor::get_strides() const { return impl_of(*this, "Tensor::get_strides").strides; }

std::size_t Tensor::get_size() const { return impl_of(*this, "Tensor::get_size").size; }

std::size_t Tensor::get_byte_size() const {
  return impl_of(*this, "Tensor::get_byte_size").bytes();
}

Device Tensor::get_device() const {
  impl_of(*this, "Tensor::get_device");
  return {};
}

bool Tensor::is_contiguous() const { return impl_of(*this, "Tensor::is_contiguous").contiguous; }

bool Tensor::is_read_only() const { return impl_of(*this, "Tensor::is_read_only").read_only; }

bool Tensor::shares_storage_with(const Tensor& other) const {
  constexpr const char* kCall = "Tensor::shares_storage_with";
  return impl_of(*this, kCall).storage == impl_of(other, kCall, "other tensor").storage;
}

void* Tensor::address(bool writable) const {
  const TensorImpl& tensor = impl_of(*this, "Tensor::data");
  if (writable && tensor.read_only) {
    fail_read_only("Tensor::data", tensor);
  }
  return tensor.first_byte();
}

void* Tensor::address(element::Type type, bool writable) const {
  const TensorImpl& tensor = impl_of(*this, "Tensor::data");
  if (!is_accessible_as(tensor.type, type)) {
    fail(ErrorCode::type_mismatch, "Tensor::data", tensor, " cannot be accessed as ", type,
         ". Use astype to convert its values, or reinterpret to view its bits.");
  }
  return address(writable);
}

}  // namespace ovl
