#pragma once

// What the module's functions take. Each type is the SDK's own, with a rule for making it from a
// Python object. The rule runs inside the call, so a refusal can give its cause.

#include <cstdint>
#include <vector>

#include "core/unwinding.hpp"
#include "openvino_like/tensor.hpp"
#include "python/bindings.hpp"
#include "python/errors.hpp"

namespace ovl::python {

using nb::detail::const_name;

inline nb::handle tensor_class;

/// Null if `object` is not a Tensor.
inline const Tensor* tensor_in(nb::handle object) {
  return object.type().is(tensor_class) && nb::inst_ready(object) ? nb::inst_ptr<Tensor>(object)
                                                                  : nullptr;
}

/// For a slot, which can be called on an object whose `__init__` never ran.
inline const Tensor& self_in(nb::handle object) {
  const Tensor* tensor = tensor_in(object);
  if (tensor == nullptr) {
    raise("InvalidArgumentError", "The tensor was never initialised.");
  }
  return *tensor;
}

/// Whether it is a tensor or a NumPy scalar with no axes.
inline bool has_no_axes(nb::handle object) {
  return nb::getattr(object, "ndim", nb::none()).equal(nb::int_(0));
}

/// Any object with `__index__`.
std::int64_t integer_from(nb::handle object);

/// A tensor to read. Null for None, where that is allowed.
struct Input : Tensor {
  static constexpr auto kName = const_name("openvino_like.typing.TensorLike");
  static Tensor from(nb::handle object) {
    const Tensor* tensor = tensor_in(object);
    return tensor != nullptr ? *tensor : convert(object);
  }
  static Tensor convert(nb::handle object);
};

/// A tensor to write, which must share the object's memory. Null for None.
struct Output : Tensor {
  static constexpr auto kName = const_name("openvino_like.typing.SupportsDLPack");
  static Output from(nb::handle object);

  /// The caller's object, if that is a Tensor.
  nb::handle given{};
};

/// What an operation gives: a new tensor, or its `out`.
struct Result {
  Result(Tensor made) : output{std::move(made)} {}
  Result(Output out) : output(std::move(out)) {}

  Output output;
};

struct Inputs : std::vector<Tensor> {
  static constexpr auto kName =
      const_name("collections.abc.Iterable[openvino_like.typing.TensorLike]");
  static std::vector<Tensor> from(nb::handle object);
};

/// An Input that waits for a type to give to Python's numbers, which have none of their own.
struct Values {
  static constexpr auto kName = Input::kName;
  static nb::handle from(nb::handle given) { return given; }
  Tensor as(element::Type type) const;

  nb::handle object;
};

struct Number {
  static constexpr auto kName = const_name("openvino_like.typing.Number");
  static nb::handle from(nb::handle given) { return given; }
  /// Refuses an integer that `type` cannot hold.
  Scalar for_type(element::Type type) const;

  nb::handle object;
};

/// Undefined for None.
struct TypeLike : element::Type {
  static constexpr auto kName = const_name("openvino_like.typing.ElementTypeLike");
  static element::Type from(nb::handle object);
};

/// The host for None.
struct SpaceLike : MemorySpace {
  static constexpr auto kName = const_name("openvino_like.typing.SpaceLike");
  static MemorySpace from(nb::handle object);
};

struct AllocatorLike : Allocator {
  static constexpr auto kName = const_name("openvino_like.typing.AllocatorLike");
  static Allocator from(nb::handle object) {
    return object.is_none() ? Allocator() : convert(object);
  }
  static Allocator convert(nb::handle object);
};

struct StreamLike : Stream {
  static constexpr auto kName = const_name<Stream>();
  static Stream from(nb::handle object) { return object.is_none() ? Stream() : convert(object); }
  static Stream convert(nb::handle object);
};

/// An integer or a sequence of them. Empty for None.
template <class Base>
struct DimsLike : Base {
  static constexpr auto kName = const_name("openvino_like.typing.ShapeLike");
  static Base from(nb::handle object);
};
using ShapeLike = DimsLike<Shape>;

template <class T>
using TupleOf = nb::typed<nb::tuple, T, nb::ellipsis>;

template <class T>
TupleOf<int> to_tuple(const Dims<T>& dims) {
  nb::object tuple = nb::steal(PyTuple_New(std::ssize(dims)));
  if (!tuple.is_valid()) {
    throw nb::python_error();
  }
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    PyTuple_SET_ITEM(tuple.ptr(), static_cast<Py_ssize_t>(axis),
                     nb::cast(dims[axis]).release().ptr());
  }
  return nb::steal<TupleOf<int>>(tuple.release());
}

/// The module's one object for `type`, so that `is` compares types.
nb::typed<nb::object, element::Type> to_object(element::Type type);

// The keywords that most calls end with.
#define OVL_STREAM_ARG "stream"_a = nb::none()
#define OVL_NEW_ARGS "allocator"_a = nb::none(), OVL_STREAM_ARG
#define OVL_OUT_ARGS "out"_a = nb::none(), OVL_NEW_ARGS

}  // namespace ovl::python

namespace nanobind::detail {

template <class T>
requires requires(handle object) {
  T::kName;
  T::from(object);
}
struct type_caster<T> {
  static constexpr auto Name = T::kName;
  template <class>
  using Cast = T;

  template <class>
  static constexpr bool can_cast() {
    return true;
  }
  bool from_python(handle object, std::uint32_t, cleanup_list*) noexcept {
    source = object;
    return true;
  }
  explicit operator T() const {
    return ovl::detail::call_or_sleep([this] { return T{T::from(source)}; });
  }

  handle source;
};

template <>
struct type_caster<ovl::python::Result> {
  static constexpr auto Name = const_name<ovl::Tensor>();

  static handle from_cpp(ovl::python::Result result, rv_policy, cleanup_list* cleanup) noexcept {
    ovl::Tensor& tensor = result.output;
    return result.output.given.is_valid()
               ? result.output.given.inc_ref()
               : make_caster<ovl::Tensor>::from_cpp(std::move(tensor), rv_policy::move, cleanup);
  }
};

}  // namespace nanobind::detail
