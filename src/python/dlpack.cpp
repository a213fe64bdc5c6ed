// DLPack's Python protocol: capsules, keywords and stream numbers.

#include "python/dlpack.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>

#include <array>
#include <optional>

#include "core/dlpack_abi.hpp"
#include "python/arguments.hpp"
#include "python/element_types.hpp"
#include "python/gil.hpp"

namespace ovl::python {
namespace {

constexpr const char* kImport = "from_dlpack";
constexpr const char* kExport = "Tensor.__dlpack__";
constexpr std::intptr_t kLegacyStream = 1;
constexpr std::intptr_t kPerThreadStream = 2;

using Pair = std::pair<std::int32_t, std::int32_t>;

template <class Managed>
constexpr bool kIsLegacy = std::is_same_v<Managed, DLManagedTensor>;
template <class Managed>
constexpr const char* kUsedName = kIsLegacy<Managed> ? "used_dltensor" : "used_dltensor_versioned";
template <class Managed>
constexpr const char* kName = kIsLegacy<Managed> ? "dltensor" : "dltensor_versioned";

/// Made once, since a whole import takes less time than making them.
struct Constants {
  static nb::handle intern(const char* text) { return PyUnicode_InternFromString(text); }

  nb::handle method = intern("__dlpack__");
  nb::handle exchange_api = intern("__dlpack_c_exchange_api__");
  nb::handle requires_grad = intern("requires_grad");
  nb::handle is_neg = intern("is_neg");
  nb::handle detach = intern("detach");
  nb::handle keywords = nb::make_tuple(intern("stream"), intern("max_version")).release();
  nb::handle version = nb::make_tuple(dl::kVersion.major, dl::kVersion.minor).release();
};
const Constants* constants = nullptr;

template <class Managed>
Managed* unused_in(PyObject* capsule) {
  return PyCapsule_IsValid(capsule, kName<Managed>) != 0
             ? static_cast<Managed*>(PyCapsule_GetPointer(capsule, kName<Managed>))
             : nullptr;
}

template <class Managed>
nb::capsule capsule_of(Managed* managed) {
  PyObject* capsule = PyCapsule_New(managed, kName<Managed>, [](PyObject* self) {
    if (Managed* unused = unused_in<Managed>(self)) {
      unused->deleter(unused);
    }
  });
  if (capsule == nullptr) {
    managed->deleter(managed);
    throw nb::python_error();
  }
  return nb::steal<nb::capsule>(capsule);
}

Tensor consume(nb::handle capsule, const Stream& stream, bool must_share) {
  if (auto* managed = unused_in<DLManagedTensorVersioned>(capsule.ptr())) {
    PyCapsule_SetName(capsule.ptr(), kUsedName<DLManagedTensorVersioned>);
    Tensor tensor = from_dlpack(managed, stream);
    if (must_share && (managed->flags & dl::kIsCopied) != 0) {
      fail(ErrorCode::unsupported, kImport, "the output gave a copy, so a write would be lost.");
    }
    return tensor;
  }
  if (auto* managed = unused_in<DLManagedTensor>(capsule.ptr())) {
    PyCapsule_SetName(capsule.ptr(), kUsedName<DLManagedTensor>);
    return from_dlpack(managed, stream);
  }
  const char* name =
      PyCapsule_CheckExact(capsule.ptr()) ? PyCapsule_GetName(capsule.ptr()) : nullptr;
  fail(ErrorCode::invalid_argument, kImport,
       name != nullptr && std::string_view(name).starts_with(kUsedName<DLManagedTensor>)
           ? "the capsule was already used. Each one can be imported once."
           : "this is not a DLPack capsule.");
}

bool tracks_gradients(nb::handle object) {
  return static_cast<bool>(nb::bool_(nb::getattr(object, constants->requires_grad, Py_False)));
}

/// What to import in place of `object`. PyTorch's exports hold the tensor, whose memory `.half()`
/// on its module frees, and give a lazily negated view the wrong sign.
nb::object steady(nb::handle object) {
  if (!nb::type_lookup(object.type(), constants->is_neg).is_valid() || tracks_gradients(object)) {
    return nb::borrow(object);
  }
  if (nb::bool_(object.attr(constants->is_neg)())) {
    fail(ErrorCode::unsupported, kImport, "the tensor is negated lazily. Call resolve_neg first.");
  }
  return object.attr(constants->detach)();
}

/// Whether a subclass has a `__dlpack__` of its own, which the table that it inherits would bypass.
bool overrides_the_table(nb::handle type, nb::handle table) {
  const nb::object method = nb::type_lookup(type, constants->method);
  for (;;) {
    type = static_cast<PyObject*>(
        PyType_GetSlot(reinterpret_cast<PyTypeObject*>(type.ptr()), Py_tp_base));
    if (!type.is_valid() || !nb::type_lookup(type, constants->exchange_api).is(table)) {
      return false;
    }
    if (!nb::type_lookup(type, constants->method).is(method)) {
      return true;
    }
  }
}

/// A host tensor through the C table of PyTorch and others, many times as fast as `__dlpack__`.
/// Null where that must decide.
Tensor import_directly(nb::handle object) {
  const nb::object offer = nb::type_lookup(object.type(), constants->exchange_api);
  if (!offer.is_valid() || PyCapsule_IsValid(offer.ptr(), "dlpack_exchange_api") == 0 ||
      overrides_the_table(object.type(), offer)) {
    return {};
  }
  const auto* api =
      static_cast<const dl::ExchangeApi*>(PyCapsule_GetPointer(offer.ptr(), "dlpack_exchange_api"));
  DLManagedTensorVersioned* managed = nullptr;
  if (api->version.major != dl::kVersion.major || tracks_gradients(object)) {
    return {};
  }
  if (api->from_object(object.ptr(), &managed) != 0) {
    PyErr_Clear();
    return {};
  }
  // The table orders no streams, and does not refuse a lazily conjugated view.
  if (managed->tensor.device.type != dl::kCpu || managed->tensor.type.code == dl::kComplex) {
    if (managed->deleter != nullptr) {
      managed->deleter(managed);
    }
    return {};
  }
  return from_dlpack(managed);
}

/// The number by which a producer is to know `stream`. None stands for the default.
nb::object stream_number(nb::handle producer, const Stream& stream) {
  if (stream.device().is_host()) {
    return nb::none();
  }
  const auto [type, id] = nb::cast<Pair>(producer.attr("__dlpack_device__")());
  if (type != dl::kCudaManaged &&
      (type != dl::kCuda || DlpackDevice{type, id} != dlpack_device(stream.device()))) {
    return nb::none();
  }
  return nb::int_(std::max(reinterpret_cast<std::intptr_t>(stream.native_handle()), kLegacyStream));
}

/// Null, with an error pending, if the producer refuses.
nb::object ask_for_capsule(nb::handle producer, nb::handle stream) {
  const std::array arguments{producer.ptr(), stream.ptr(), constants->version.ptr()};
  nb::object capsule = nb::steal(PyObject_VectorcallMethod(
      constants->method.ptr(), arguments.data(), 1, constants->keywords.ptr()));
  if (capsule.is_valid() || PyErr_ExceptionMatches(PyExc_TypeError) == 0) {
    return capsule;
  }
  // A producer from before DLPack 1.0.
  PyErr_Clear();
  const nb::object method = producer.attr(constants->method);
  return stream.is_none() ? method() : method("stream"_a = stream);
}

/// NumPy exports no array of an ml_dtypes type, but does export its bits.
Tensor import_refused(nb::handle producer) {
  nb::python_error refusal;
  if (!refusal.matches(PyExc_BufferError)) {
    throw std::move(refusal);
  }
  const element::Type type = type_of_dtype(nb::getattr(producer, "dtype", nb::none()));
  if (type != element::Type() && spelling_of(type).kind == '\0') {
    return import_tensor(producer.attr("view")(spelling_of(carrier_of(type)).name))
        .reinterpret(type);
  }
  const std::string message = compose(kImport, ": ", Py_TYPE(producer.ptr())->tp_name,
                                      " refused: ", nb::str(refusal.value()).c_str());
  refusal.restore();
  raise("ExchangeError", message);
}

Stream consumer_stream(const Device& device, std::optional<std::intptr_t> number) {
  if (number && (device.is_host() ? *number != -1 : *number == 0 || *number < -1)) {
    fail(ErrorCode::invalid_argument, kExport, *number, " is not a stream of ", device, ".");
  }
  // Our streams are ordered with CUDA's legacy stream by the driver. So is the per-thread stream,
  // which cannot be borrowed, so its wait is put into the legacy one.
  if (number.value_or(-1) <= kLegacyStream) {
    return {};
  }
  const std::intptr_t handle = *number == kPerThreadStream ? kLegacyStream : *number;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the protocol passes handles as numbers.
  return Stream::borrow(device, reinterpret_cast<void*>(handle));
}

/// torch.from_dlpack aborts the process on a negative stride, where other consumers share it.
void protect_pytorch(const Tensor& tensor) {
  if (std::ranges::equal(
          tensor.get_shape(), tensor.get_strides(),
          [](std::size_t length, std::int64_t stride) { return stride >= 0 || length == 1; })) {
    return;
  }
  PyObject* caller = PyEval_GetGlobals();
  std::string_view name;
  if (caller != nullptr &&
      nb::try_cast(nb::borrow<nb::dict>(caller).get("__name__", nb::none()), name) &&
      name.starts_with("torch.")) {
    fail(ErrorCode::unsupported, kExport, "PyTorch cannot take the negative strides ",
         tensor.get_strides(), ". Clone the tensor first.");
  }
}

nb::capsule export_tensor(Tensor tensor, std::optional<std::intptr_t> stream_number,
                          std::optional<Pair> max_version, std::optional<Pair> wanted,
                          std::optional<bool> copy) {
  const DlpackDevice own = dlpack_device(tensor.get_memory_space());
  const bool moves = wanted && DlpackDevice{wanted->first, wanted->second} != own;
  if (moves && (wanted->first != dl::kCpu || copy == false)) {
    fail(ErrorCode::unsupported, kExport, "the tensor is on ", tensor.get_device(),
         ", not on DLPack's device (", wanted->first, ", ", wanted->second, "). Move it with to.");
  }
  const Stream stream = consumer_stream(moves ? Device() : tensor.get_device(), stream_number);
  const bool copied = moves || copy == true;
  if (copied) {
    const Unlocked unlocked(tensor);
    tensor = moves ? tensor.to(Device()) : tensor.clone();
  }
  protect_pytorch(tensor);
  if (!max_version || max_version->first < 1) {
    return capsule_of(to_legacy_dlpack(tensor, stream));
  }
  DLManagedTensorVersioned* managed = to_dlpack(tensor, stream);
  managed->flags |= copied ? dl::kIsCopied : 0;
  return capsule_of(managed);
}

}  // namespace

bool is_producer(nb::handle object) {
  return nb::type_lookup(object.type(), constants->method).is_valid() ||
         PyCapsule_CheckExact(object.ptr()) || nb::hasattr(object, constants->method);
}

Tensor import_tensor(nb::handle object, const Stream& stream, bool must_share) {
  if (!is_producer(object)) {
    refuse(object, "a tensor or another object with __dlpack__",
           PyObject_CheckBuffer(object.ptr()) != 0 ? "For bytes, use Tensor.wrap." : "");
  }
  return as_exchange([&] {
    if (PyCapsule_CheckExact(object.ptr())) {
      return consume(object, stream, must_share);
    }
    const nb::object producer = steady(object);
    if (Tensor tensor = import_directly(producer)) {
      return tensor;
    }
    const nb::object capsule = ask_for_capsule(producer, stream_number(producer, stream));
    return capsule.is_valid() ? consume(capsule, stream, must_share) : import_refused(producer);
  });
}

void bind_dlpack(nb::module_& module, nb::class_<Tensor>& tensor) {
  constants = new Constants;
  module.def(
      kImport,
      [](nb::handle producer, const StreamLike& stream) {
        const Tensor* own = tensor_in(producer);
        return own != nullptr
                   ? own->view()
                   : detail::call_or_sleep([&] { return import_tensor(producer, stream); });
      },
      "producer"_a, nb::kw_only(), OVL_STREAM_ARG,
      nb::sig("def from_dlpack(producer: openvino_like.typing.SupportsDLPack | "
              "typing_extensions.CapsuleType, *, stream: Stream | None = None) -> Tensor"),
      "Shares the memory of an array, a tensor or a capsule, and keeps it alive. A CUDA producer "
      "makes its data ready on `stream`.");
  tensor
      .def(
          "__dlpack__",
          [](const Tensor& self, std::optional<std::intptr_t> stream, std::optional<Pair> version,
             std::optional<Pair> device, std::optional<bool> copy) {
            return as_exchange([&] { return export_tensor(self, stream, version, device, copy); });
          },
          nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
          "dl_device"_a = nb::none(), "copy"_a = nb::none(),
          "A DLPack capsule, as the array API standard defines it.")
      .def(
          "__dlpack_device__",
          [](const Tensor& self) {
            const auto [type, id] =
                as_exchange([&] { return dlpack_device(self.get_memory_space()); });
            return Pair(type, id);
          },
          "DLPack's device type and index.");
}

}  // namespace ovl::python
