#include "python/element_types.hpp"

#include <nanobind/operators.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <array>
#include <iomanip>

#include "python/arguments.hpp"

namespace ovl::python {
namespace {

using element::Type;

constexpr std::array<std::pair<Type, Spelling>, 20> kSpellings{{
    {element::boolean, {"bool", 'b'}},  {element::i8, {"int8", 'i'}},
    {element::i16, {"int16", 'i'}},     {element::i32, {"int32", 'i'}},
    {element::i64, {"int64", 'i'}},     {element::u8, {"uint8", 'u'}},
    {element::u16, {"uint16", 'u'}},    {element::u32, {"uint32", 'u'}},
    {element::u64, {"uint64", 'u'}},    {element::f16, {"float16", 'f'}},
    {element::f32, {"float32", 'f'}},   {element::f64, {"float64", 'f'}},
    {element::c64, {"complex64", 'c'}}, {element::c128, {"complex128", 'c'}},
    {element::bf16, {"bfloat16"}},      {element::i4, {"int4"}},
    {element::u4, {"uint4"}},           {element::f8e4m3, {"float8_e4m3fn"}},
    {element::f8e5m2, {"float8_e5m2"}}, {element::f8e8m0, {"float8_e8m0fnu"}},
}};

/// By Id.
std::array<nb::handle, element::kAll.size() + 1> objects;

Type type_named(std::string_view name) {
  const Type type = element::named(name);
  if (type == Type()) {
    fail(ErrorCode::invalid_argument, "ElementType", "no type is named ", std::quoted(name),
         R"(. Write one like "f32", "bf16" or "u4_packed".)");
  }
  return type;
}

}  // namespace

Spelling spelling_of(Type type) {
  const auto* entry = std::ranges::find(kSpellings, type, &std::pair<Type, Spelling>::first);
  return entry != kSpellings.end() ? entry->second : Spelling();
}

Type type_of_dtype(nb::handle dtype) {
  const nb::object name =
      nb::getattr(dtype, PyType_Check(dtype.ptr()) ? "__name__" : "name", nb::none());
  std::string_view text;
  if (nb::try_cast(name, text) &&
      !nb::getattr(dtype, "isnative", nb::none()).is(nb::bool_(false))) {
    for (const auto& [type, spelling] : kSpellings) {
      if (text == spelling.name) {
        return type;
      }
    }
  }
  return {};
}

Type TypeLike::from(nb::handle object) {
  if (object.type().is(objects[0].type()) && nb::inst_ready(object)) {
    return *nb::inst_ptr<Type>(object);
  }
  const Type type = object.is_none() ? Type() : type_of_dtype(object);
  if (type == Type() && !object.is_none()) {
    refuse(object, "an element type, such as ovl.f32 or numpy.float32");
  }
  return type;
}

nb::typed<nb::object, Type> to_object(Type type) {
  return nb::borrow(objects[static_cast<std::size_t>(type.id())]);
}

void bind_element_types(nb::module_& module) {
  nb::class_<Type>(module, "ElementType", "The type of a tensor's elements, such as `f32`.",
                   nb::is_final())
      .def(
          "__init__", [](Type* self, std::string_view name) { new (self) Type(type_named(name)); },
          "name"_a, "The type of this name. Numbers in names count bits, unlike NumPy's.")
      .def_prop_ro("name", &Type::name)
      .def_prop_ro("bitwidth", &Type::bitwidth, "Bits that carry the value: 4 for i4.")
      .def_prop_ro("storage_bits", &Type::storage_bits, "Bits between elements: 8 for i4.")
      .def_prop_ro("size", &Type::size, "Bytes per element, rounded up.")
      .def("is_packed", &Type::is_packed, "Whether two values share each byte.")
      .def("is_real", &Type::is_real, "Whether it is floating point, and not complex.")
      .def("is_complex", &Type::is_complex, "Whether it is c64 or c128.")
      .def("is_integer", &Type::is_integer, "False for boolean.")
      .def("is_signed", &Type::is_signed, "Whether it has negative values.")
      .def(nb::self == nb::self, nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__", [](Type type) { return static_cast<int>(type.id()); })
      .def("__repr__", &Type::name)
      .def("__reduce__", [](Type type) {
        return nb::make_tuple(nb::module_::import_("pkgutil").attr("resolve_name"),
                              nb::make_tuple(compose("openvino_like:", type)));
      });

  objects[0] = nb::cast(Type()).release();
  for (const Type type : element::kAll) {
    const nb::handle object = nb::cast(type, nb::rv_policy::copy).release();
    objects[static_cast<std::size_t>(type.id())] = object;
    module.attr(nb::cast(type.name())) = object;
  }
}

}  // namespace ovl::python
