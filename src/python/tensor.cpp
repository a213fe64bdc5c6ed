// The Tensor class: making, describing and copying.

#include "openvino_like/factories.hpp"
#include "python/arguments.hpp"
#include "python/gil.hpp"

namespace ovl::python {
namespace {

void bind_description(nb::class_<Tensor>& tensor) {
  tensor
      .def_prop_ro("element_type",
                   [](const Tensor& self) { return to_object(self.get_element_type()); })
      .def_prop_ro("shape", [](const Tensor& self) { return to_tuple(self.get_shape()); })
      .def_prop_ro(
          "strides", [](const Tensor& self) { return to_tuple(self.get_strides()); },
          "In elements, where NumPy's count bytes.")
      .def_prop_ro("ndim", [](const Tensor& self) { return self.get_shape().size(); })
      .def_prop_ro("size", &Tensor::get_size, "The number of elements.")
      .def_prop_ro("byte_size", &Tensor::get_byte_size, "What the elements fill with no gaps.")
      .def_prop_ro("device", &Tensor::get_device, "The CPU for pinned memory too.")
      .def_prop_ro("memory_space", &Tensor::get_memory_space)
      .def("is_contiguous", &Tensor::is_contiguous, "Whether it is row-major with no gaps.")
      .def("is_read_only", &Tensor::is_read_only, "Whether it refuses writes.")
      .def("shares_storage_with", &Tensor::shares_storage_with, "other"_a,
           "Whether both come from one allocation, one wrap or one import.")
      .def(
          "data",
          [](const Tensor& self) {
            const Tensor view = self.view();
            const Unlocked unlocked(view.get_memory_space());
            return reinterpret_cast<std::uintptr_t>(view.data<const void>());
          },
          "The address of the first element, in host memory.")
      .def(
          "device_data",
          [](const Tensor& self, const StreamLike& stream) {
            return reinterpret_cast<std::uintptr_t>(self.is_read_only()
                                                        ? self.device_data<const void>(stream)
                                                        : self.device_data(stream));
          },
          OVL_STREAM_ARG,
          "The address of the first element, for work that is about to be queued on `stream`.");
}

/// `self` itself where `is_ready`, or else what `copy` makes of it.
template <class Copy>
Result unless(bool is_ready, Output self, const MemorySpace& space, const Copy& copy) {
  if (is_ready) {
    return self;
  }
  const Unlocked unlocked(self, space);
  return copy(self);
}

void bind_copies(nb::class_<Tensor>& tensor) {
  tensor
      .def(
          "copy_to",
          [](Tensor self, Output destination, const StreamLike& stream) {
            const Unlocked unlocked(self, destination);
            self.copy_to(destination, stream);
          },
          "destination"_a, nb::kw_only(), OVL_STREAM_ARG,
          "Writes into `destination`, on any device, converting to its type and broadcasting to "
          "its "
          "shape. The two may overlap.")
      .def(
          "clone",
          [](Tensor self, const AllocatorLike& allocator, const StreamLike& stream) {
            const Unlocked unlocked(self, allocator);
            return self.clone(allocator, stream);
          },
          nb::kw_only(), OVL_NEW_ARGS, "A new row-major copy.")
      .def(
          "astype",
          [](Tensor self, TypeLike type, const AllocatorLike& allocator, const StreamLike& stream) {
            const Unlocked unlocked(self, allocator);
            return self.astype(type, allocator, stream);
          },
          "type"_a, nb::kw_only(), OVL_NEW_ARGS, "A new row-major copy of another type.")
      .def(
          "contiguous",
          [](const Output& self, const AllocatorLike& allocator, const StreamLike& stream) {
            return unless(self.is_contiguous(), self, allocator.memory_space(),
                          [&](const Tensor& held) { return held.clone(allocator, stream); });
          },
          nb::kw_only(), OVL_NEW_ARGS, "This tensor if it is contiguous, or else a clone.")
      .def(
          "to",
          [](const Output& self, const SpaceLike& space, const StreamLike& stream) {
            return unless(self.get_memory_space() == space, self, space,
                          [&](const Tensor& held) { return held.to(space, stream); });
          },
          "space"_a, nb::kw_only(), OVL_STREAM_ARG,
          "This tensor if it is on that device already, or else a row-major copy there.")
      .def(
          "fill",
          [](Tensor self, Number number, const StreamLike& stream) {
            const Scalar value = number.for_type(self.get_element_type());
            const Unlocked unlocked(self);
            self.fill(value, stream);
          },
          "value"_a, nb::kw_only(), OVL_STREAM_ARG, "Sets every element.");
}

template <Tensor (&make)(element::Type, const Shape&, const Allocator&, const Stream&)>
Tensor filled(TypeLike type, const ShapeLike& shape, const AllocatorLike& allocator,
              const StreamLike& stream) {
  const Unlocked unlocked(shape, allocator);
  return make(type, shape, allocator, stream);
}

}  // namespace

nb::class_<Tensor> bind_tensor(nb::module_& module) {
  // It has no buffer protocol, through which torch.asarray would read any tensor as flat f32.
  nb::class_<Tensor> tensor(module, "Tensor",
                            "A typed, strided array on any device. Views keep its memory alive.",
                            nb::is_final(), nb::pooled());
  tensor_class = tensor;
  tensor
      .def(
          "__init__",
          [](Tensor* self, TypeLike type, const ShapeLike& shape, const AllocatorLike& allocator,
             const StreamLike& stream) {
            const Unlocked unlocked(allocator);
            new (self) Tensor(type, shape, allocator, stream);
          },
          "type"_a, "shape"_a, OVL_NEW_ARGS,
          "Allocates a row-major tensor, and leaves its elements uninitialised.")
      .def(
          "set_shape", [](Tensor& self, const ShapeLike& shape) { self.set_shape(shape); },
          "shape"_a,
          "Keeps the memory if the shape fits it. Otherwise takes new, uninitialised memory, and "
          "views and exported arrays keep the old.");
  bind_description(tensor);
  bind_copies(tensor);

  module.def("zeros", filled<zeros>, "type"_a, "shape"_a, nb::kw_only(), OVL_NEW_ARGS,
             "A new tensor of zeros.");
  module.def("ones", filled<ones>, "type"_a, "shape"_a, nb::kw_only(), OVL_NEW_ARGS,
             "A new tensor of ones.");
  module.def(
      "full",
      [](TypeLike type, const ShapeLike& shape, Number number, const AllocatorLike& allocator,
         const StreamLike& stream) {
        const Scalar value = number.for_type(type);
        const Unlocked unlocked(shape, allocator);
        return full(type, shape, value, allocator, stream);
      },
      "type"_a, "shape"_a, "value"_a, nb::kw_only(), OVL_NEW_ARGS, "A new tensor of one value.");
  return tensor;
}

}  // namespace ovl::python
