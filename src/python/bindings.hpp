#pragma once

// The parts of the module, in the order that they are bound.

#include <nanobind/nanobind.h>

#include "openvino_like/tensor.hpp"

namespace ovl::python {

namespace nb = nanobind;
using namespace nb::literals;

void bind_errors();
void bind_element_types(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_allocators(nb::module_& module);
nb::class_<Tensor> bind_tensor(nb::module_& module);
void bind_views(nb::class_<Tensor>& tensor);
void bind_values(nb::module_& module, nb::class_<Tensor>& tensor);
void bind_buffers(nb::class_<Tensor>& tensor);
void bind_dlpack(nb::module_& module, nb::class_<Tensor>& tensor);
void bind_operations(nb::module_& module);
void bind_tensor_list(nb::module_& module);
void bind_files(nb::module_& module);

}  // namespace ovl::python
