#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <optional>

#include "openvino_like/io.hpp"
#include "python/arguments.hpp"
#include "python/gil.hpp"

namespace ovl::python {
namespace {

using Path = std::filesystem::path;

/// Runs `read` without the GIL, and tells a missing file from other refusals.
template <class Read>
auto reading(const Path& path, const Read& read) {
  try {
    const Waits waits;
    return read();
  } catch (const Exception& error) {
    std::error_code unknown;
    if (error.code() == ErrorCode::io && !std::filesystem::exists(path, unknown) && !unknown) {
      raise("MissingFileError", error.what());
    }
    throw;
  }
}

/// An archive, and where its tensors are to go.
struct Mapping {
  Mapping(const Path& path, const Allocator& wanted, const Stream& on)
      : archive(reading(path, [&] { return Archive(path); })), allocator(wanted), stream(on) {}

  /// A copy, which stays open if another thread closes this one.
  Archive open() const {
    if (!archive) {
      fail(ErrorCode::invalid_argument, "Archive", "it has been closed.");
    }
    return *archive;
  }
  bool contains(nb::handle key) const {
    std::string_view name;
    return nb::try_cast(key, name) && open().contains(name);
  }
  /// Calls `work(archive, name)` without the GIL.
  template <class Work>
  auto with_member(nb::handle key, const Work& work) const {
    if (!contains(key)) {
      raise("MissingTensorError",
            compose("The archive has no tensor named ", nb::repr(key).c_str(), "."));
    }
    const auto name = nb::cast<std::string>(key);
    const Archive file = open();
    const Waits waits;
    return work(file, name);
  }
  Tensor load(nb::handle key) const {
    return with_member(key, [&](const Archive& file, const std::string& name) {
      return file.load(name, allocator, stream);
    });
  }

  std::optional<Archive> archive;
  Allocator allocator;
  Stream stream;
};

void bind_info(nb::module_& module) {
  nb::enum_<FileFormat>(module, "FileFormat")
      .value("npy", FileFormat::npy)
      .value("npz", FileFormat::npz)
      .value("safetensors", FileFormat::safetensors)
      .value("sharded_safetensors", FileFormat::sharded_safetensors);
  nb::class_<TensorInfo>(module, "TensorInfo", "A tensor in a file, as its header describes it.")
      .def(
          "__init__",
          [](TensorInfo* self, std::string name, TypeLike type, const ShapeLike& shape) {
            new (self) TensorInfo{std::move(name), type, shape};
          },
          "name"_a, "type"_a, "shape"_a)
      .def_ro("name", &TensorInfo::name)
      .def_prop_ro("type", [](const TensorInfo& self) { return to_object(self.type); })
      .def_prop_ro("shape", [](const TensorInfo& self) { return to_tuple(self.shape); })
      .def_prop_ro("byte_size", &TensorInfo::byte_size)
      .def_ro("problem", &TensorInfo::problem, "Why it cannot be loaded, or empty.")
      .def("__repr__", [](const TensorInfo& self) {
        return nb::str("TensorInfo({!r}, {}, {})")
            .format(self.name, self.type.name(), to_tuple(self.shape));
      });
}

void bind_archive(nb::module_& module) {
  using Name = nb::typed<nb::handle, nb::str>;
  nb::class_<Mapping> archive(
      module, "Archive", "An open file, as a mapping that reads a tensor each time it is asked.",
      nb::is_final(), nb::sig("class Archive(collections.abc.Mapping[str, Tensor])"));
  archive
      .def(nb::init<const Path&, const AllocatorLike&, const StreamLike&>(), "path"_a,
           nb::kw_only(), OVL_NEW_ARGS,
           "Opens an npz or safetensors file, a sharded model's index.json, or an npy file, whose "
           "one tensor has the empty name.")
      .def_prop_ro("format", [](const Mapping& self) { return self.open().format(); })
      .def_prop_ro("metadata", [](const Mapping& self) { return self.open().metadata(); })
      .def(
          "list", [](const Mapping& self) { return self.open().list(); },
          nb::sig("def list(self) -> collections.abc.Sequence[TensorInfo]"),
          "Every tensor's header, in the file's order.")
      .def(
          "info",
          [](const Mapping& self, Name name) {
            return self.with_member(name, std::mem_fn(&Archive::info));
          },
          "name"_a, "One tensor's header.")
      .def(
          "map",
          [](const Mapping& self, Name name) {
            return self.with_member(name, std::mem_fn(&Archive::map));
          },
          "name"_a,
          "A read-only view of the file itself, which must not change in place. Not for npz.")
      .def(
          "load_all",
          [](const Mapping& self) {
            const Archive file = self.open();
            const Waits waits;
            return file.load_all(self.allocator, self.stream);
          },
          "Reads every tensor, on several threads.")
      .def(
          "close", [](Mapping& self) { self.archive.reset(); },
          "Closes the file. Tensors that came from it stay valid.")
      .def("__getitem__", [](const Mapping& self, Name name) { return self.load(name); })
      .def("__contains__", &Mapping::contains, "name"_a.none())
      .def("__len__", [](const Mapping& self) { return self.open().list().size(); })
      .def(
          "__iter__",
          [](const Mapping& self) {
            nb::list names;
            for (const TensorInfo& entry : self.open().list()) {
              names.append(entry.name);
            }
            return nb::iter(names);
          },
          nb::sig("def __iter__(self) -> collections.abc.Iterator[str]"))
      .def(
          "__enter__", [](Mapping& self) -> Mapping& { return self; }, nb::rv_policy::none)
      .def(
          "__exit__", [](Mapping& self, const nb::args&) { self.archive.reset(); },
          nb::sig("def __exit__(self, *error: object) -> None"));
  const nb::object base = nb::module_::import_("collections.abc").attr("Mapping");
  for (const char* method : {"keys", "items", "values", "get"}) {
    archive.attr(method) = base.attr(method);
  }
  base.attr("register")(archive);
}

SaveOptions options_of(bool compress, const std::optional<Metadata>& metadata,
                       std::size_t shard_bytes) {
  return {compress, metadata.value_or(Metadata()), shard_bytes};
}

struct NamedInputs : TensorMap {
  static constexpr auto kName =
      const_name("collections.abc.Mapping[str, openvino_like.typing.TensorLike]");
  static TensorMap from(nb::handle object) {
    if (!nb::hasattr(object, "keys")) {
      refuse(object, "a mapping from names to tensors");
    }
    TensorMap tensors;
    for (const nb::handle key : object.attr("keys")()) {
      std::string name;
      if (!nb::try_cast(key, name)) {
        refuse(key, "a tensor's name as a string of valid Unicode");
      }
      try {
        const nb::object value = object[key];
        tensors.emplace(name, Values{value}.as({}).view());
      } catch (nb::python_error& error) {
        error.value().attr("add_note")(nb::str("The tensor is {!r}.").format(key));
        throw;
      }
    }
    return tensors;
  }
};

void bind_saving(nb::module_& module) {
#define OVL_SAVE_ARGS                                             \
  nb::kw_only(), "compress"_a = false, "metadata"_a = nb::none(), \
                 "shard_bytes"_a = SaveOptions().shard_bytes, OVL_STREAM_ARG
  module.def(
      "save",
      [](const Path& path, Input tensor, const StreamLike& stream) {
        const Unlocked unlocked(tensor, Slow());
        save(path, tensor, stream);
      },
      "path"_a, "tensor"_a, nb::kw_only(), OVL_STREAM_ARG,
      "Writes an npy file. If that fails, what was at the path is left whole.");
  module.def(
      "save_archive",
      [](const Path& path, const NamedInputs& tensors, bool compress,
         const std::optional<Metadata>& metadata, std::size_t shard_bytes,
         const StreamLike& stream) {
        const Waits waits;
        save_archive(path, tensors, options_of(compress, metadata, shard_bytes), stream);
      },
      "path"_a, "tensors"_a, OVL_SAVE_ARGS,
      "Writes `.npz`, `.safetensors` or `.safetensors.index.json`. `compress` is for the first, "
      "`metadata` for the others, and `shard_bytes` for the last.");
  module.def(
      "save_archive_from",
      [](const Path& path, const std::vector<TensorInfo>& entries,
         const nb::typed<nb::callable, Input(TensorInfo)>& produce, bool compress,
         const std::optional<Metadata>& metadata, std::size_t shard_bytes,
         const StreamLike& stream) {
        const auto produce_locked = [&](const TensorInfo& entry) {
          const Locked locked;
          return detail::call_or_sleep([&] {
            const nb::object made = produce(TensorInfo(entry));
            return Values{made}.as(entry.type).view();
          });
        };
        const Waits waits;
        save_archive_from(path, entries, produce_locked,
                          options_of(compress, metadata, shard_bytes), stream);
      },
      "path"_a, "entries"_a, "produce"_a, OVL_SAVE_ARGS,
      "`save_archive` for more tensors than fit in memory. It calls `produce` once for each "
      "entry.");
#undef OVL_SAVE_ARGS
  module.def("format_for", format_for, "path"_a, "The format that a name's extension chooses.");
}

}  // namespace

void bind_files(nb::module_& module) {
  bind_info(module);
  bind_archive(module);
  bind_saving(module);
  module.def(
      "load",
      [](const Path& path, const AllocatorLike& allocator,
         const StreamLike& stream) -> nb::typed<nb::object, nb::any> {
        Mapping mapping(path, allocator, stream);
        return mapping.open().format() == FileFormat::npy ? nb::cast(mapping.load(nb::str("")))
                                                          : nb::cast(std::move(mapping));
      },
      "path"_a, nb::kw_only(), OVL_NEW_ARGS,
      "A Tensor for an npy file, and a lazy Archive for npz, safetensors and sharded models.");
  module.def(
      "load_mapped",
      [](const Path& path) { return reading(path, [&] { return load_mapped(path); }); }, "path"_a,
      "A read-only view of an npy file, which must not change in place.");
  module.def(
      "load_archive",
      [](const Path& path, const AllocatorLike& allocator, const StreamLike& stream) {
        return reading(path, [&] { return load_archive(path, allocator, stream); });
      },
      "path"_a, nb::kw_only(), OVL_NEW_ARGS, "Reads every tensor of a file into a dict.");
}

}  // namespace ovl::python
