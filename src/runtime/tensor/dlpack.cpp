#include "openvino_like/dlpack.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "core/dlpack_abi.hpp"
#include "core/unwinding.hpp"
#include "openvino_like/core.hpp"
#include "runtime/devices/registry.hpp"
#include "runtime/streams/stream_impl.hpp"
#include "runtime/tensor/tensor_impl.hpp"

namespace ovl {
namespace {

using namespace detail;

constexpr const char* kImport = "from_dlpack";
constexpr const char* kCuda = "CUDA";

/// With a type's bit width, and whether that is padded, this names it.
constexpr std::uint8_t code_of(element::Type type) {
  switch (type.id()) {
    case element::Id::boolean:
      return dl::kBool;
    case element::Id::bf16:
      return dl::kBfloat;
    case element::Id::f8e4m3:
      return dl::kFloat8E4m3fn;
    case element::Id::f8e5m2:
      return dl::kFloat8E5m2;
    case element::Id::f8e8m0:
      return dl::kFloat8E8m0fnu;
    case element::Id::f4e2m1_packed:
      return dl::kFloat4E2m1fn;
    default:
      return type.is_complex()  ? dl::kComplex
             : type.is_real()   ? dl::kFloat
             : type.is_signed() ? dl::kInt
                                : dl::kUint;
  }
}

constexpr std::uint32_t key_of(std::size_t code, std::size_t bits, bool padded) {
  return static_cast<std::uint32_t>(code << 9 | bits << 1 | (padded ? 1 : 0));
}

constexpr auto kKeys = [] {
  std::array<std::uint32_t, element::kAll.size()> keys{};
  std::ranges::transform(element::kAll, keys.begin(), [](element::Type type) {
    return key_of(code_of(type), type.bitwidth(), is_padded_nibble(type));
  });
  return keys;
}();

element::Type imported_type(dl::DataType type, std::uint64_t flags) {
  const bool padded = type.bits < 8 && (flags & dl::kPadded) != 0;
  const auto* key = std::ranges::find(kKeys, key_of(type.code, type.bits, padded));
  // Two lanes of 4 bits are how PyTorch spells a packed byte.
  if (key == kKeys.end() || (type.lanes != 1 && (type.lanes != 2 || type.bits != 4 || padded))) {
    fail(ErrorCode::unsupported, kImport, "no element type matches DLPack's code ", +type.code,
         " with ", +type.bits, padded ? " padded" : "", " bits and ", type.lanes,
         type.lanes == 1 ? " lane" : " lanes", ". Convert it, or view it as integers, first.");
  }
  return element::kAll[static_cast<std::size_t>(key - kKeys.begin())];
}

[[gnu::noinline]] MemorySpace imported_space(DlpackDevice device, const Stream& stream) {
  // Managed memory belongs to no one GPU.
  if (device.type == dl::kCudaManaged && !stream.device().is_host()) {
    device.id = dlpack_device(stream.device()).id;
  }
  const std::string name = compose(kCuda, ':', device.id);
  if (device.type == dl::kCuda || device.type == dl::kCudaManaged) {
    return Core().get_device(name);
  }
  if (device.type == dl::kCudaHost) {
    const std::vector<std::string> names = Core().get_available_devices();
    return std::ranges::count(names, name) != 0 ? pinned(Core().get_device(name)) : MemorySpace();
  }
  if (device.type != dl::kRocmHost) {
    fail(ErrorCode::unsupported, kImport, "DLPack's device type ", device.type,
         " is neither the CPU nor CUDA. Move the tensor to one of them first.");
  }
  return {};
}

Tensor wrap_imported(const dl::Tensor& given, std::uint64_t flags, const Stream& stream,
                     std::shared_ptr<const void> owner) {
  const element::Type type = imported_type(given.type, flags);
  if (given.rank < 0 || (given.rank > 0 && given.shape == nullptr)) {
    fail(ErrorCode::invalid_argument, kImport, "the tensor has rank ", given.rank,
         given.rank < 0 ? "." : ", but no shape.");
  }
  const Shape shape(given.shape, given.shape + given.rank);
  const WrapOptions options{
      .strides =
          given.strides != nullptr ? Strides(given.strides, given.strides + given.rank) : Strides(),
      .owner = std::move(owner),
      .space =
          given.device.type == dl::kCpu ? MemorySpace() : imported_space(given.device, stream)};
  const bool paired = given.type.lanes == 2;
  const auto first = reinterpret_cast<std::uintptr_t>(given.data);
  Tensor tensor = wrap_around(
      kImport, paired ? element::u8 : type, shape,
      // NOLINTNEXTLINE(performance-no-int-to-ptr): a wild offset must not be pointer arithmetic.
      first == 0 ? nullptr : reinterpret_cast<void*>(first + given.byte_offset), options);
  TensorImpl& impl = *Access::impl(tensor);
  impl.read_only = (flags & dl::kReadOnly) != 0;
  if (const TrackedMemory* memory = impl.tracked(); memory && !options.space.is_host()) {
    memory->note_use(queue_for(*Access::impl(options.space.device()), stream), true);
  }
  if (paired) {
    return (shape.empty() ? tensor.unsqueeze(0) : tensor).reinterpret(type);
  }
  return tensor;
}

template <class Managed>
std::shared_ptr<const void> take_over(Managed* managed) {
  if (managed == nullptr) {
    fail(ErrorCode::invalid_argument, kImport, "the pointer is null.");
  }
  // If this throws, it has called the deleter.
  return std::shared_ptr<Managed>(managed, [](Managed* self) {
    if (self->deleter != nullptr) {
      call_or_sleep([self] { self->deleter(self); });
    }
  });
}

/// Whether a packed tensor is also one of whole bytes.
bool has_whole_bytes(const TensorImpl& tensor) {
  const std::size_t rank = tensor.shape.size();
  bool whole = rank != 0 && tensor.shape.back() % 2 == 0 && tensor.strides.back() == 1;
  for (std::size_t axis = 0; axis + 1 < rank; ++axis) {
    whole &= tensor.shape[axis] == 1 || tensor.strides[axis] % 2 == 0;
  }
  return whole;
}

/// The struct, and a view that holds the memory, the shape and the strides whatever set_shape does.
template <class Managed>
struct Exported {
  Managed managed{};
  Tensor view;
};

template <class Managed>
Managed* share(const char* call, const Tensor& tensor, const Stream& stream) {
  const TensorImpl& source = impl_of(tensor, call);
  const element::Type type = source.type;
  const DlpackDevice device = dlpack_device(source.space());
  const bool paired = type == element::f4e2m1_packed && has_whole_bytes(source);
  void* data =
      hand_over(call, tensor, device.type == dl::kCpu ? nullptr : &stream, !source.read_only);

  auto exported = std::make_unique<Exported<Managed>>();
  exported->view = paired ? tensor.reinterpret(element::u8) : begin_view(source);
  TensorImpl& view = *Access::impl(exported->view);
  Managed& managed = exported->managed;
  managed.tensor = {.data = view.size != 0 ? data : nullptr,
                    .device = device,
                    .rank = static_cast<std::int32_t>(view.shape.size()),
                    .type = {code_of(type), static_cast<std::uint8_t>(type.bitwidth()),
                             static_cast<std::uint16_t>(paired ? 2 : 1)},
                    .shape = reinterpret_cast<std::int64_t*>(view.shape.data()),
                    .strides = view.strides.data(),
                    .byte_offset = 0};
  managed.deleter = [](Managed* self) { delete static_cast<Exported<Managed>*>(self->context); };
  managed.context = exported.release();
  return &managed;
}

}  // namespace

Tensor from_dlpack(DLManagedTensorVersioned* managed, const Stream& stream) {
  std::shared_ptr<const void> owner = take_over(managed);
  if (managed->version.major != dl::kVersion.major) {
    fail(ErrorCode::unsupported, kImport, "the tensor is of DLPack version ",
         managed->version.major, ".", managed->version.minor, ", and only 1.x can be read.");
  }
  return wrap_imported(managed->tensor, managed->flags, stream, std::move(owner));
}

Tensor from_dlpack(DLManagedTensor* managed, const Stream& stream) {
  std::shared_ptr<const void> owner = take_over(managed);
  return wrap_imported(managed->tensor, 0, stream, std::move(owner));
}

DLManagedTensorVersioned* to_dlpack(const Tensor& tensor, const Stream& stream) {
  auto* managed = share<DLManagedTensorVersioned>("to_dlpack", tensor, stream);
  const TensorImpl& source = *Access::impl(tensor);
  managed->version = dl::kVersion;
  managed->flags =
      (source.read_only ? dl::kReadOnly : 0) | (is_padded_nibble(source.type) ? dl::kPadded : 0);
  return managed;
}

DLManagedTensor* to_legacy_dlpack(const Tensor& tensor, const Stream& stream) {
  constexpr const char* kCall = "to_legacy_dlpack";
  const TensorImpl& source = impl_of(tensor, kCall);
  if (source.read_only || is_padded_nibble(source.type)) {
    fail(ErrorCode::unsupported, kCall, "DLPack before 1.0 cannot say that ", source,
         source.read_only ? " is read-only. Export a clone"
                          : " takes a byte per value. Export it as a packed type",
         ", or use the versioned struct.");
  }
  return share<DLManagedTensor>(kCall, tensor, stream);
}

DlpackDevice dlpack_device(const MemorySpace& space) {
  if (space.is_host()) {
    return {dl::kCpu, 0};
  }
  const DeviceImpl& device = *Access::impl(space.device());
  if (device.name != device_name(kCuda, device.index)) {
    fail(ErrorCode::unsupported, "dlpack_device", "DLPack has no device type for ", device.name,
         ". Move the tensor to the CPU first.");
  }
  return {dl::kCuda, static_cast<std::int32_t>(device.index)};
}

}  // namespace ovl
