#include "openvino_like/tensor_list.hpp"

#include <nanobind/stl/string.h>

#include <mutex>

#include "python/arguments.hpp"
#include "python/gil.hpp"

namespace ovl::python {
namespace {

/// A TensorList needs exclusive access, which the GIL stops giving once it is released.
class List {
 public:
  explicit List(const TensorList& list) : list_(list) {}
  List(const List& other) : list_(other.list_) {}

  /// Calls `work(list)`, without the GIL if the operands are large.
  template <class Work, class... Operands>
  auto use(const Work& work, Operands&&... operands) {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      const Waits waits;
      lock.lock();
    }
    const Unlocked unlocked(MemorySpace(list_.get_device()), operands...);
    return work(list_);
  }

  /// The elements as they are now, so that no call holds two locks.
  TensorList now() {
    return use([](TensorList& list) { return TensorList::from_tensor(list.as_tensor(), true); });
  }

 private:
  TensorList list_;
  std::recursive_mutex mutex_;
};

template <auto member>
auto read(List& self) {
  return self.use([](TensorList& list) { return (list.*member)(); });
}

template <auto member>
void change_size(List& self, std::size_t size, const StreamLike& stream) {
  self.use([&](TensorList& list) { (list.*member)(size, stream); }, Slow());
}

template <auto member>
void take_from(List& self, List& other, const StreamLike& stream) {
  const TensorList source = other.now();
  self.use([&](TensorList& list) { (list.*member)(source, stream); }, Slow());
}

List concatenate(List& first, List& second, const StreamLike& stream) {
  const TensorList last = second.now();
  return List(first.use(
      [&](TensorList& list) { return TensorList::concatenate(list, last, stream); }, Slow()));
}

}  // namespace

void bind_tensor_list(nb::module_& module) {
  nb::class_<List>(module, "TensorList",
                   "A growing sequence of tensors of one shape and type, in one buffer. Elements "
                   "are views, which stay valid but detached when it grows.",
                   nb::is_final())
      .def(
          "__init__",
          [](List* self, const ShapeLike& shape, TypeLike type, std::size_t size,
             const AllocatorLike& allocator, const StreamLike& stream) {
            const Unlocked unlocked(Shape{size, shape_size(shape)}, allocator);
            new (self) List(TensorList(size, shape, type, allocator, stream));
          },
          "element_shape"_a, "type"_a, nb::kw_only(), "size"_a = 0, OVL_NEW_ARGS,
          "A list of `size` elements of zeros.")
      .def(
          "__init__",
          [](List* self, Inputs tensors, const AllocatorLike& allocator, const StreamLike& stream) {
            const Unlocked unlocked(tensors, allocator);
            new (self) List(TensorList(tensors, allocator, stream));
          },
          "tensors"_a, nb::kw_only(), OVL_NEW_ARGS,
          "Copies one or more tensors of the same shape, type and device.")
      .def_static(
          "from_tensor",
          [](Input tensor, bool in_place, const AllocatorLike& allocator,
             const StreamLike& stream) {
            const Unlocked unlocked(tensor, allocator);
            return List(TensorList::from_tensor(tensor, in_place, allocator, stream));
          },
          "tensor"_a, "in_place"_a = false, nb::kw_only(), OVL_NEW_ARGS,
          "The rows of `tensor`, copied. With `in_place` it views them, and cannot change size.")
      .def_static("concatenate", concatenate, "first"_a, "second"_a, nb::kw_only(), OVL_STREAM_ARG,
                  "A new list, with the allocator of `first`.")
      .def(
          "push_back",
          [](List& self, Values values, const StreamLike& stream) {
            Tensor tensor = values.as(read<&TensorList::get_element_type>(self));
            self.use([&](TensorList& list) { list.push_back(tensor, stream); }, tensor);
          },
          "tensor"_a, nb::kw_only(), OVL_STREAM_ARG,
          "Copies in a tensor of the list's element shape, type and device.")
      .def("extend", take_from<&TensorList::extend>, "other"_a, nb::kw_only(), OVL_STREAM_ARG,
           "Copies in the elements of `other`.")
      .def("copy_from", take_from<&TensorList::copy_from>, "other"_a, nb::kw_only(), OVL_STREAM_ARG,
           "Takes the shape, type, device and a copy of the values of `other`.")
      .def("resize", change_size<&TensorList::resize>, "size"_a, nb::kw_only(), OVL_STREAM_ARG,
           "New elements are zero.")
      .def("reserve", change_size<&TensorList::reserve>, "size"_a, nb::kw_only(), OVL_STREAM_ARG,
           "Makes room for `size` elements.")
      .def("clear", read<&TensorList::clear>, "Keeps the buffer, for later elements to overwrite.")
      .def(
          "clone",
          [](List& self, const StreamLike& stream) {
            return List(self.use([&](TensorList& list) { return list.clone(stream); }, Slow()));
          },
          nb::kw_only(), OVL_STREAM_ARG, "A resizable copy, with the same allocator.")
      .def("as_tensor", read<&TensorList::as_tensor>,
           "A view of all elements, along a new first axis.")
      .def("is_resizable", read<&TensorList::is_resizable>, "False for a list made in place.")
      .def_prop_ro("reserved_size", read<&TensorList::get_reserved_size>,
                   "How many elements fit before it must grow.")
      .def_prop_ro("element_shape",
                   [](List& self) { return to_tuple(read<&TensorList::get_element_shape>(self)); })
      .def_prop_ro("element_type",
                   [](List& self) { return to_object(read<&TensorList::get_element_type>(self)); })
      .def_prop_ro("device", read<&TensorList::get_device>)
      .def("__len__", read<&TensorList::get_size>)
      .def("__repr__", read<&TensorList::to_string>)
      .def("__getitem__",
           [](List& self, std::int64_t index) {
             return self.use([&](TensorList& list) { return list[index]; });
           })
      .def("__setitem__",
           [](List& self, std::int64_t index, Values values) {
             Tensor element = self.use([&](TensorList& list) { return list[index]; });
             Tensor source = values.as(element.get_element_type());
             const Unlocked unlocked(source, element);
             source.copy_to(element);
           })
      .def(
          "__iter__",
          [](List& self) { return nb::iter(nb::cast(read<&TensorList::as_tensor>(self))); },
          nb::sig("def __iter__(self) -> collections.abc.Iterator[Tensor]"))
      .def(
          "__add__", [](List& self, List& other) { return concatenate(self, other, {}); },
          nb::is_operator())
      .def(
          "__iadd__",
          [](List& self, List& other) -> List& {
            take_from<&TensorList::extend>(self, other, {});
            return self;
          },
          nb::is_operator(), nb::rv_policy::none);
}

}  // namespace ovl::python
