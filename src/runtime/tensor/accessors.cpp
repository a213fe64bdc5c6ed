#include <ostream>

#include "runtime/streams/stream_impl.hpp"
#include "runtime/tensor/tensor_impl.hpp"

namespace ovl {

using namespace detail;

namespace {

/// The types with no C++ type of their own are also reached through the byte that holds them.
bool is_accessible_as(element::Type actual, element::Type requested) {
  const bool signed_byte = actual == element::i4 || actual == element::i8;
  return actual == requested ||
         (actual.size() == 1 && requested == (signed_byte ? element::i8 : element::u8));
}

}  // namespace

void* detail::hand_over(const char* call, const Tensor& handle, const Stream* stream,
                        bool writable) {
  const TensorImpl& tensor = impl_of(handle, call);
  if (writable && tensor.read_only) {
    fail_read_only(call, tensor);
  }
  if (tensor.offset % 2 != 0 && tensor.type.is_packed() && tensor.size != 0) {
    fail(ErrorCode::invalid_argument, call, tensor,
         " starts in the middle of a byte, so no pointer can name it. Clone it first.");
  }
  const TrackedMemory* memory = tensor.tracked();
  if (stream != nullptr) {
    if (memory == nullptr) {
      fail(ErrorCode::invalid_argument, call, tensor,
           " is in ordinary host memory. Use data, or move it with to.");
    }
    const Device device = stream->device().is_host() ? memory->space().device() : stream->device();
    Queue& queue = queue_for(*Access::impl(device), *stream);
    memory->order_before(call, &queue, writable);
    memory->note_coming_use(queue, writable);
  } else if (memory != nullptr) {
    if (!memory->space().is_host()) {
      fail(ErrorCode::not_on_host, call, tensor, " is on ", memory->space(),
           ". Copy it with to(Device()) or to_vector, or get its device pointer with device_data.");
    }
    memory->order_before(call, nullptr, writable);
  }
  return tensor.first_byte();
}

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

const Shape& Tensor::get_shape() const& { return impl_of(*this, "Tensor::get_shape").shape; }

const Strides& Tensor::get_strides() const& {
  return impl_of(*this, "Tensor::get_strides").strides;
}

std::size_t Tensor::get_size() const { return impl_of(*this, "Tensor::get_size").size; }

std::size_t Tensor::get_byte_size() const {
  return impl_of(*this, "Tensor::get_byte_size").bytes();
}

Device Tensor::get_device() const {
  const MemorySpace space = impl_of(*this, "Tensor::get_device").space();
  return space.is_host() ? Device() : space.device();
}

MemorySpace Tensor::get_memory_space() const {
  return impl_of(*this, "Tensor::get_memory_space").space();
}

bool Tensor::is_contiguous() const { return impl_of(*this, "Tensor::is_contiguous").contiguous; }

bool Tensor::is_read_only() const { return impl_of(*this, "Tensor::is_read_only").read_only; }

bool Tensor::shares_storage_with(const Tensor& other) const {
  constexpr const char* kCall = "Tensor::shares_storage_with";
  return impl_of(*this, kCall).storage == impl_of(other, kCall, "other tensor").storage;
}

void Tensor::check_access(const char* call, element::Type type) const {
  const TensorImpl& tensor = impl_of(*this, call);
  if (!is_accessible_as(tensor.type, type)) {
    fail(ErrorCode::type_mismatch, call, tensor, " cannot be accessed as ", type,
         ". Use astype to convert its values, or reinterpret to view its bits.");
  }
}

void* Tensor::address(bool writable) const {
  return hand_over("Tensor::data", *this, nullptr, writable);
}

void* Tensor::address(element::Type type, bool writable) const {
  check_access("Tensor::data", type);
  return address(writable);
}

void* Tensor::device_address(const Stream& stream, bool writable) const {
  return hand_over("Tensor::device_data", *this, &stream, writable);
}

}  // namespace ovl
