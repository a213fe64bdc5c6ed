// The ways in for memory that the SDK does not own.

#include <cstdint>

#include "runtime/tensor/tensor_impl.hpp"

namespace ovl {
namespace {

using namespace detail;

void check_pointer(const char* call, element::Type type, const Shape& shape, std::size_t size,
                   const void* data) {
  check_defined(call, type);
  if (data == nullptr && size != 0) {
    fail(ErrorCode::invalid_argument, call, "the pointer for ", type, " ", shape, " is null.");
  }
  if ((reinterpret_cast<std::uintptr_t>(data) & (type.alignment() - 1)) != 0) {
    fail(ErrorCode::invalid_argument, call, "the pointer ", data, " is not aligned to the ",
         type.alignment(), " bytes that ", type,
         " needs. Wrap it as u8, then clone and reinterpret it.");
  }
}

/// The positions that the tensor reaches from its first element.
Range checked_reach(const char* call, const Shape& shape, std::size_t size,
                    const Strides& strides) {
  if (strides.empty()) {
    return {0, static_cast<std::int64_t>(size)};
  }
  if (strides.size() != shape.size()) {
    fail(ErrorCode::invalid_argument, call, "shape ", shape, " needs ", shape.size(),
         " strides, but got ", strides, ".");
  }
  const std::optional<Range> range = size == 0 ? Range{} : reach(shape, strides);
  if (!range) {
    fail(ErrorCode::overflow, call, "the extent of shape ", shape, " with strides ", strides,
         " overflows.");
  }
  return *range;
}

/// For memory of unknown length, the only bound is the address space.
void check_addresses(const char* call, const void* first, Range bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  if ((bytes.begin < 0 && address <= static_cast<std::uintptr_t>(-bytes.begin)) ||
      static_cast<std::uintptr_t>(bytes.end) > ~address) {
    fail(ErrorCode::out_of_range, call, "the bytes from ", bytes.begin, " to ", bytes.end,
         " of the pointer ", first, " leave the address space.");
  }
}

void set_strides(TensorImpl& tensor, const Strides& strides) {
  if (!strides.empty()) {
    tensor.strides = strides;
    finish_view(tensor);
  }
}

Tensor borrow_pointer(element::Type type, const Shape& shape, void* data, const Strides& strides) {
  constexpr const char* kCall = "Tensor";
  const std::size_t size = checked_size(kCall, shape);
  if (is_padded_nibble(type)) {
    fail(ErrorCode::type_mismatch, kCall, type,
         " takes a byte per value, and a bare pointer may hold two. Use Tensor::wrap, which checks "
         "the length.");
  }
  check_pointer(kCall, type, shape, size, data);
  const Range range = checked_reach(kCall, shape, size, strides);
  if (size != 0 && !strides.empty() && !is_nested(shape, strides)) {
    fail(ErrorCode::invalid_argument, kCall, "strides ", strides, " are not row-major for shape ",
         shape, ": each must step over all that the later axes cover, as ",
         row_major_strides(shape),
         " do. Strides count elements. For other layouts use Tensor::wrap.");
  }
  const auto bytes = static_cast<std::size_t>(to_bytes(range, type.storage_bits()).end);
  check_addresses(kCall, data, {0, static_cast<std::int64_t>(bytes)});
  Tensor tensor = borrow_memory(type, shape, size, data, bytes);
  set_strides(*Access::impl(tensor), strides);
  return tensor;
}

[[noreturn, gnu::noinline]] void fail_short_buffer(element::Type type, const Shape& shape,
                                                   std::size_t needed, std::size_t bytes,
                                                   const WrapOptions& options) {
  const bool strided = !options.strides.empty();
  std::string remedy = strided ? " Strides and the offset count elements, not bytes." : "";
  if (is_padded_nibble(type)) {
    remedy += compose(" For two values per byte use element::", type, "_packed.");
  }
  fail(ErrorCode::out_of_range, "Tensor::wrap", type, " ", shape,
       strided ? compose(" with strides ", options.strides) : "",
       options.offset != 0 ? compose(" at offset ", options.offset) : "", " needs ", needed,
       " bytes, but the buffer has ", bytes, ".", remedy);
}

[[gnu::noinline]] void track(Storage& storage, const WrapOptions& options) {
  storage.owner = std::make_shared<TrackedMemory>(options.space, options.owner);
  storage.tracked = true;
}

/// Gives a tensor from borrow_memory its layout and owner.
void adopt(TensorImpl& tensor, std::int64_t offset, const WrapOptions& options) {
  set_strides(tensor, options.strides);
  tensor.offset = offset;
  if (options.space == MemorySpace()) {
    tensor.storage->owner = options.owner;
  } else {
    track(*tensor.storage, options);
  }
}

/// The elements from the start of the buffer to past the tensor's highest.
std::size_t checked_end(const char* call, const Shape& shape, std::size_t size,
                        const WrapOptions& options) {
  if (options.offset > kMaxElements) {
    fail(ErrorCode::overflow, call, "offset ", options.offset, " overflows.");
  }
  const auto offset = static_cast<std::int64_t>(options.offset);
  const Range range = checked_reach(call, shape, size, options.strides);
  if (offset + range.begin < 0) {
    fail(ErrorCode::out_of_range, call, "shape ", shape, " with strides ", options.strides,
         " starts before the buffer. It needs an offset of at least ", -range.begin, ", but got ",
         offset, ".");
  }
  return static_cast<std::size_t>(offset + range.end);
}

/// Without options, most of this folds away.
Tensor wrap_buffer(element::Type type, const Shape& shape, void* data, std::size_t bytes,
                   const WrapOptions* options) {
  constexpr const char* kCall = "Tensor::wrap";
  const std::size_t size = checked_size(kCall, shape);
  check_pointer(kCall, type, shape, size, data);
  if (data == nullptr && bytes != 0) {
    fail(ErrorCode::invalid_argument, kCall, "the pointer to ", bytes, " bytes is null.");
  }
  const std::size_t end = options != nullptr ? checked_end(kCall, shape, size, *options) : size;
  if (const std::size_t needed = byte_size(end, type.storage_bits()); needed > bytes) {
    fail_short_buffer(type, shape, needed, bytes, options != nullptr ? *options : WrapOptions());
  }
  if (options != nullptr && end > kMaxElements) {
    fail(ErrorCode::overflow, kCall, "shape ", shape, " at offset ", options->offset,
         " overflows.");
  }
  Tensor tensor = borrow_memory(type, shape, size, data, bytes);
  if (options != nullptr) {
    adopt(*Access::impl(tensor), static_cast<std::int64_t>(options->offset), *options);
  }
  return tensor;
}

Tensor read_only(Tensor tensor) {
  Access::impl(tensor)->read_only = true;
  return tensor;
}

}  // namespace

Tensor detail::wrap_around(const char* call, element::Type type, const Shape& shape, void* first,
                           const WrapOptions& options) {
  const std::size_t size = checked_size(call, shape);
  check_pointer(call, type, shape, size, first);
  const Range bytes =
      to_bytes(checked_reach(call, shape, size, options.strides), type.storage_bits());
  check_addresses(call, first, bytes);
  Tensor tensor = borrow_memory(type, shape, size, static_cast<std::byte*>(first) + bytes.begin,
                                static_cast<std::size_t>(bytes.end - bytes.begin));
  adopt(*Access::impl(tensor), -bytes.begin * 8 / static_cast<std::int64_t>(type.storage_bits()),
        options);
  return tensor;
}

Tensor::Tensor(element::Type type, const Shape& shape, void* data, const Strides& strides)
    : Tensor(borrow_pointer(type, shape, data, strides)) {}

[[gnu::flatten]] Tensor Tensor::wrap(element::Type type, const Shape& shape, void* data,
                                     std::size_t bytes) {
  return wrap_buffer(type, shape, data, bytes, nullptr);
}

[[gnu::flatten]] Tensor Tensor::wrap(element::Type type, const Shape& shape, void* data,
                                     std::size_t bytes, const WrapOptions& options) {
  return wrap_buffer(type, shape, data, bytes, &options);
}

Tensor Tensor::wrap(element::Type type, const Shape& shape, const void* data, std::size_t bytes) {
  return read_only(wrap(type, shape, const_cast<void*>(data), bytes));
}

Tensor Tensor::wrap(element::Type type, const Shape& shape, const void* data, std::size_t bytes,
                    const WrapOptions& options) {
  return read_only(wrap(type, shape, const_cast<void*>(data), bytes, options));
}

}  // namespace ovl
