#include "runtime/ops/copy.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/copy_plan.hpp"
#include "runtime/devices/device_impl.hpp"
#include "runtime/devices/dispatch.hpp"
#include "runtime/ops/device_copy.hpp"
#include "runtime/ops/prepared_copy.hpp"

namespace ovl {
namespace detail {
namespace {

// Up to here memmove is as fast as any kernel, and spares the call to one.
constexpr std::size_t kMostBytesByMemmove = 16 * 1024;

/// The addresses from the lowest byte of a non-empty tensor to past its highest.
Range addresses_of(const TensorImpl& tensor) {
  const Range bytes = tensor.byte_range();
  const auto base = reinterpret_cast<std::intptr_t>(tensor.storage->base);
  return {base + bytes.begin, base + bytes.end};
}

bool overlaps(const TensorImpl& input, const TensorImpl& destination, Range written) {
  if (device_of(input) != device_of(destination)) {
    return false;
  }
  const Range read = addresses_of(input);
  return read.begin < written.end && written.begin < read.end;
}

/// A test that is far quicker than `overlaps`, and nearly always enough.
bool are_apart(const Storage& left, const Storage& right) {
  const auto distance = [](const Storage& from, const Storage& to) {
    return reinterpret_cast<std::uintptr_t>(to.base) - reinterpret_cast<std::uintptr_t>(from.base);
  };
  return distance(left, right) >= left.capacity && distance(right, left) >= right.capacity;
}

/// Whether each index names the same bytes in both.
bool are_same_elements(const TensorImpl& source, const TensorImpl& destination) {
  // A device's bases may be handles, which cannot be compared after adding an offset.
  const bool comparable =
      device_of(source) == nullptr || source.storage->base == destination.storage->base;
  if (!comparable || source.first_byte() != destination.first_byte() ||
      source.type.storage_bits() != destination.type.storage_bits() ||
      (source.type.is_packed() && source.offset % 2 != destination.offset % 2)) {
    return false;
  }
  for (std::size_t from_end = 0; from_end < destination.shape.size(); ++from_end) {
    if (broadcast_stride(source.shape, source.strides, from_end) !=
        broadcast_stride(destination.shape, destination.strides, from_end)) {
      return false;
    }
  }
  return true;
}

void check_convertible(const char* call, element::Type from, element::Type to) {
  if (from != to && (from.is_complex() || to.is_complex())) {
    fail(ErrorCode::type_mismatch, call, "cannot convert ", from, " to ", to,
         ": complex types are never converted. Use reinterpret to reach their parts.");
  }
}

/// The common case of a plain copy between dense tensors of one shape. False if they overlap in a
/// way that needs more care.
[[gnu::always_inline]] inline bool try_flat_copy(const char* call, const TensorImpl& source,
                                                 const TensorImpl& destination,
                                                 StreamImpl* stream) {
  std::byte* to = destination.first_byte();
  const std::byte* from = source.first_byte();
  const std::size_t bytes = destination.bytes();
  if (source.type == destination.type && bytes <= kMostBytesByMemmove &&
      wanted_backend(stream) != Backend::plugin) {
    std::memmove(to, from, bytes);
    record_backend(stream, Backend::portable);
    return true;
  }
  if (std::less<>{}(from, to + bytes) && std::less<>{}(to, from + source.bytes())) {
    return false;
  }
  const auto count = static_cast<std::int64_t>(destination.size);
  dispatch(call, describe_flat_copy(operand_of(destination), operand_of(source), count),
           destination.size, stream);
  return true;
}

/// Fills a small dense tensor sooner than a copy could be planned.
bool try_short_fill(const TensorImpl& destination, const std::byte* element, StreamImpl* stream) {
  constexpr std::size_t kMostBytes = 4096;
  constexpr std::size_t kPatternBytes = element::c128.size();
  const std::size_t bytes = destination.bytes();
  if (bytes > kMostBytes || bytes < kPatternBytes || !destination.contiguous ||
      destination.read_only || destination.storage->tracked || destination.type.is_packed() ||
      wanted_backend(stream) == Backend::plugin) {
    return false;
  }
  std::array<std::uint64_t, 2> pattern{};
  std::memcpy(pattern.data(), element, kPatternBytes);
  for (std::size_t bits = destination.type.storage_bits(); bits < 64; bits *= 2) {
    pattern[0] |= pattern[0] << bits;
  }
  pattern[1] = destination.type.size() == kPatternBytes ? pattern[1] : pattern[0];
  std::byte* const first = destination.first_byte();
#pragma GCC unroll 4
  for (std::size_t at = 0; at + kPatternBytes < bytes; at += kPatternBytes) {
    std::memcpy(first + at, pattern.data(), kPatternBytes);
  }
  std::memcpy(first + bytes - kPatternBytes, pattern.data(), kPatternBytes);
  record_backend(stream, Backend::portable);
  return true;
}

[[gnu::always_inline]] inline bool try_prepared_copy(const char* call, const TensorImpl& source,
                                                     const TensorImpl& destination,
                                                     StreamImpl* stream) {
  PreparedCopy* const prepared =
      is_for_plugin(destination.size, source.type == destination.type, stream)
          ? PreparedCopy::place_for(source, destination)
          : nullptr;
  if (prepared == nullptr) {
    return false;
  }
  if (!prepared->is_for(source, destination)) [[unlikely]] {
    prepared->prepare(call, source, destination);
  }
  if (!prepared->try_run(source, destination)) {
    return false;
  }
  record_backend(stream, Backend::plugin);
  return true;
}

[[gnu::noinline]] void general_copy(const char* call, const TensorImpl& source,
                                    const TensorImpl& destination, const Stream& stream,
                                    const Transform& transform) {
  const bool plain = transform.kind == OVL_TRANSFORM_NONE;
  check_broadcasts(call, "source", source, destination);
  if (destination.size == 0) {
    return;
  }
  check_writable(call, destination);

  if (plain && are_apart(*source.storage, *destination.storage)) {
    execute(call, source, destination, stream);
    return;
  }
  const Range written = addresses_of(destination);
  std::array inputs{&source, transform.a, transform.b};
  std::array<Tensor, 3> snapshots;
  for (std::size_t k = 0; k < (plain ? 1U : 3U); ++k) {
    const TensorImpl& input = *inputs[k];
    if (!overlaps(input, destination, written)) {
      continue;
    }
    if (k != 0 || !are_same_elements(source, destination)) {
      snapshots[k] = copy_as(call, input, input.type, {}, stream);
      inputs[k] = Access::impl(snapshots[k]);
    } else if (plain && source.type == destination.type) {
      return;
    }
  }
  execute(call, *inputs[0], destination, stream, {transform.kind, inputs[1], inputs[2]});
}

[[gnu::always_inline]] inline void checked_copy(const char* call, const TensorImpl& source,
                                                const TensorImpl& destination, const Stream& stream,
                                                const Transform& transform) {
  if (destination.read_only) {
    fail_read_only(call, destination);
  }
  check_convertible(call, source.type, destination.type);
  const bool plain = transform.kind == OVL_TRANSFORM_NONE;
  const bool flat = plain && !source.storage->tracked && !destination.storage->tracked &&
                    source.contiguous && destination.contiguous && !source.type.is_packed() &&
                    !destination.type.is_packed() && destination.size != 0 &&
                    source.shape == destination.shape;
  const bool done =
      flat ? try_flat_copy(call, source, destination, Access::impl(stream))
           : plain && try_prepared_copy(call, source, destination, Access::impl(stream));
  if (!done) {
    general_copy(call, source, destination, stream, transform);
  }
}

}  // namespace

void check_writable(const char* call, const TensorImpl& destination) {
  if (destination.read_only) {
    fail_read_only(call, destination);
  }
  if (!destination.contiguous && overlaps_itself(destination.shape, destination.strides)) {
    fail(ErrorCode::invalid_argument, call, "the destination, ", destination, " with strides ",
         destination.strides,
         ", overlaps itself, so the result would depend on the order of writes.");
  }
}

void check_result(const char* call, const TensorImpl& destination, element::Type type,
                  const Shape& shape) {
  if (destination.type != type || destination.shape != shape) {
    fail(destination.type != type ? ErrorCode::type_mismatch : ErrorCode::invalid_argument, call,
         "the result is ", type, " ", shape, ", but the destination is ", destination, ".");
  }
  check_writable(call, destination);
}

Tensor apart_from(const char* call, const Tensor& input, const TensorImpl& destination,
                  const Stream& stream) {
  const TensorImpl& read = impl(input);
  const bool shared = read.size != 0 && destination.size != 0 &&
                      overlaps(read, destination, addresses_of(destination));
  return shared ? copy_as(call, read, read.type, {}, stream) : input;
}

void order_before(const char* call, CopyTensors tensors, Queue* queue) {
  for (std::size_t k = 0; k < tensors.size(); ++k) {
    if (const TrackedMemory* memory = tensors[k]->tracked()) {
      memory->order_before(call, queue, k == 0);
    }
  }
}

void check_broadcasts(const char* call, const char* role, const TensorImpl& input,
                      const TensorImpl& destination) {
  if (!broadcasts_to(input.shape, destination.shape)) {
    fail(ErrorCode::invalid_argument, call, "the ", role, ", ", input,
         ", does not broadcast to the destination, ", destination,
         ". Counted from the last, each of its axes must match or have length 1.");
  }
}

void copy(const char* call, const TensorImpl& source, const TensorImpl& destination,
          const Stream& stream, const Transform& transform) {
  checked_copy(call, source, destination, stream, transform);
}

void execute(const char* call, const TensorImpl& source, const TensorImpl& destination,
             const Stream& stream, const Transform& transform) {
  const bool plain = transform.kind == OVL_TRANSFORM_NONE;
  const std::array all{&destination, &source, plain ? &source : transform.a,
                       plain ? &source : transform.b};
  const std::span tensors(all.data(), plain ? 2 : 4);
  if (std::any_of(tensors.begin(), tensors.end(),
                  [](const TensorImpl* t) { return t->storage->tracked; })) {
    if (std::any_of(tensors.begin(), tensors.end(),
                    [](const TensorImpl* t) { return device_of(*t) != nullptr; })) {
      device_copy(call, tensors, transform.kind, stream);
      return;
    }
    order_before(call, tensors, nullptr);
  }
  const std::array operands{operand_of(*all[0]), operand_of(*all[1]), operand_of(*all[2]),
                            operand_of(*all[3])};
  const CopyPlan plan({operands.data(), tensors.size()}, transform.kind);
  dispatch(call, plan.descriptor(), destination.size, Access::impl(stream));
}

Tensor allocate_near(const char* call, const TensorImpl& source, element::Type type,
                     const Shape& shape, const Allocator& allocator, const Stream& stream) {
  return allocate_tensor(call, type, shape, allocator_near(source, allocator), stream);
}

Tensor copy_as(const char* call, const TensorImpl& source, element::Type type,
               const Allocator& allocator, const Stream& stream) {
  check_convertible(call, source.type, type);
  Tensor result = allocate_result(call, source, type, allocator, stream);
  if (device_of(source) == nullptr) {
    copy(call, source, *Access::impl(result), stream);
  } else if (source.size != 0) {
    execute(call, source, *Access::impl(result), stream);
  }
  return result;
}

void fill(const char* call, const TensorImpl& destination, const Scalar& value,
          const Stream& stream) {
  // Converting the one value first leaves the back end a same-type copy.
  const element::Type given = value.get_element_type();
  const element::Type type = destination.type;
  const auto part_of = [](element::Type whole) {
    return !whole.is_complex() ? whole : whole == element::c64 ? element::f32 : element::f64;
  };
  if (!type.is_complex()) {
    check_convertible(call, given, type);
  }
  alignas(double) std::array<std::byte, element::c128.size()> element{};
  const std::int64_t parts = given.is_complex() ? 2 : 1;
  run_portable(describe_flat_copy(
      {element.data(), 0, part_of(type), nullptr, nullptr},
      {const_cast<void*>(value.data()), 0, part_of(given), nullptr, nullptr}, parts));
  if (!try_short_fill(destination, element.data(), Access::impl(stream))) {
    const Tensor source = borrow_memory(type, {}, 1, element.data(), element.size());
    copy(call, *Access::impl(source), destination, stream);
  }
}

}  // namespace detail

using namespace detail;

void Tensor::copy_to(const Tensor& destination, const Stream& stream) const {
  constexpr const char* kCall = "Tensor::copy_to";
  static constexpr Transform kPlain;
  checked_copy(kCall, impl_of(*this, kCall, "source"), impl_of(destination, kCall, "destination"),
               stream, kPlain);
}

Tensor Tensor::clone(const Allocator& allocator, const Stream& stream) const {
  const TensorImpl& source = impl_of(*this, "Tensor::clone");
  return copy_as("Tensor::clone", source, source.type, allocator, stream);
}

Tensor Tensor::contiguous(const Allocator& allocator, const Stream& stream) const {
  const TensorImpl& source = impl_of(*this, "Tensor::contiguous");
  return source.contiguous ? *this
                           : copy_as("Tensor::contiguous", source, source.type, allocator, stream);
}

Tensor Tensor::astype(element::Type type, const Allocator& allocator, const Stream& stream) const {
  return copy_as("Tensor::astype", impl_of(*this, "Tensor::astype"), type, allocator, stream);
}

Tensor Tensor::to(const MemorySpace& space, const Stream& stream) const {
  const TensorImpl& source = impl_of(*this, "Tensor::to");
  return source.space() == space ? *this
                                 : copy_as("Tensor::to", source, source.type, space, stream);
}

void Tensor::fill(const Scalar& value, const Stream& stream) const {
  detail::fill("Tensor::fill", impl_of(*this, "Tensor::fill"), value, stream);
}

}  // namespace ovl
