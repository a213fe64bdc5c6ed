#include "failures/scenarios.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using Call = std::function<Tensor(const Tensor& x)>;
using Write = std::function<void(const Tensor& x, const Tensor& destination)>;

std::string text_of(const Tensor& tensor) {
  return tensor ? testing::PrintToString(tensor.get_shape()) +
                      testing::PrintToString(tensor.to_vector<double>())
                : "null";
}

Tensor input_on(const Device& device) { return counting({6, 8}, element::f32).to(device); }

Scenario giving(const std::string& name, const Call& call) {
  return {name, [=](const Device& device) {
            const Tensor x = input_on(device);
            const auto result = std::make_shared<Tensor>();
            return Trial{[=] { *result = call(x); }, [=] { return text_of(x) + text_of(*result); }};
          }};
}

/// A destination's elements are undefined after such a failure, so the call works on a copy.
Scenario writing(const std::string& name, const Shape& shape, element::Type type,
                 const Write& write) {
  return giving(name, [=](const Tensor& x) {
    Tensor destination = zeros(type, shape, x.get_device()).transpose();
    write(x, destination);
    return destination;
  });
}

Scenario on_a_list(const std::string& name,
                   const std::function<void(TensorList&, const Tensor&)>& change) {
  return {"list_" + name, [=](const Device& device) {
            const Tensor x = input_on(device);
            const auto list = std::make_shared<TensorList>(TensorList::from_tensor(x));
            while (list->get_size() < list->get_reserved_size()) {
              list->push_back(x[0]);
            }
            return Trial{[=] { change(*list, x); }, [=] { return text_of(list->as_tensor()); }};
          }};
}

/// The allocator must have nothing live afterward, and must still work.
template <class Kind>
Scenario allocating(const std::string& name,
                    const std::function<std::shared_ptr<Kind>(const Device&)>& make) {
  return {name, [=](const Device& device) {
            const std::shared_ptr<Kind> allocator = make(device);
            const auto use = [=] {
              std::vector<Tensor> tensors;
              for (const std::size_t bytes : {100U, 5000U, 300000U, 100U, 3000000U}) {
                tensors.emplace_back(element::u8, Shape{bytes}, allocator);
              }
              tensors.erase(tensors.begin() + 1, tensors.begin() + 3);
              tensors.emplace_back(element::u8, Shape{200000}, allocator);
            };
            return Trial{[=] {
                           use();
                           make(device);
                         },
                         [=] {
                           use();
                           device.trim();
                           return std::to_string(allocator->stats().live_bytes);
                         }};
          }};
}

Tensor at(std::initializer_list<int> values, const Tensor& near) {
  return from_values({values.size()}, values, near.get_device());
}

std::vector<Scenario> tensor_scenarios() {
  const Shape deep{1, 2, 1, 3, 1, 2, 2, 2};
  return {
      giving("create",
             [](const Tensor& x) {
               return full(element::f16, {3, 5000}, 2, x.get_device())[1].slice(0, 0, 9);
             }),
      giving("plugins",
             [](const Tensor&) { return full(element::u64, {}, Core().get_plugins().size()); }),
      giving("views",
             [=](const Tensor& x) {
               return Tensor(x.reshape(deep).transpose().unsqueeze(0).squeeze()[1].reinterpret(
                                 element::i32),
                             {0, 0, 1, 0}, {2, 1, 3, 2})
                   .broadcast_to({1, 1, 1, 2, 2, 2, 2, 2});
             }),
      giving("clone", [=](const Tensor& x) { return x.reshape(deep).transpose().clone(); }),
      giving("astype",
             [](const Tensor& x) {
               return x.transpose().astype(element::u4_packed).slice(1, 1, 4).astype(element::f16);
             }),
      giving("transfers",
             [](const Tensor& x) {
               const Stream stream(x.get_device());
               const Tensor result = x.to(pinned(x.get_device()), stream)
                                         .transpose()
                                         .astype(element::f16, x.get_device(), stream);
               Stream(x.get_device()).wait(stream.record());
               return result.transpose().to(Device());
             }),
      giving("overlap",
             [](const Tensor& x) {
               Tensor y = x.clone();
               y.slice(1, 0, 7).copy_to(y.slice(1, 1, 8));
               return y;
             }),
      giving("wrap",
             [=](const Tensor& x) {
               const auto owner = std::make_shared<std::vector<float>>(48, 1.0F);
               return Tensor::wrap(element::f32, deep, owner->data(), 192, {.owner = owner})
                   .to(x.get_device());
             }),
      giving("dlpack",
             [=](const Tensor& x) {
               return from_dlpack(
                   to_legacy_dlpack(from_dlpack(to_dlpack(x.to(Device()).reshape(deep)))));
             }),
      giving("printing",
             [](const Tensor& x) { return full(element::i32, {}, to_string(x).size()); }),
      giving("normalize",
             [](const Tensor& x) {
               return normalize(x, x[0].astype(element::f16), full(element::f32, {}, 2));
             }),
      giving(
          "quantize",
          [](const Tensor& x) {
            const Quantization blocks{ones(element::f16, {6, 3}), ones(element::u4, {6, 3}), 1, 3};
            return dequantize(quantize(x, blocks, element::u4_packed), blocks);
          }),
      giving("compare",
             [](const Tensor& x) {
               return full(element::i32, {},
                           allclose(x.transpose(), x.transpose().astype(element::f16)) &&
                               equal(x.astype(element::i64), x));
             }),
      giving("slab",
             [](const Tensor& x) {
               Tensor part =
                   Slab(plan_memory({{192, 0, 1}, {64, 1, 2}, {500, 2, 3}}), x.get_device())
                       .tensor(0, element::f32, {6, 8});
               x.copy_to(part);
               return part;
             }),
      giving("core",
             [](const Tensor& x) { return x.to(Core().get_device(x.get_device().name())); }),
      writing("gather", {8, 3}, element::f32,
              [](const Tensor& x, const Tensor& to) {
                gather(x, at({5, 0, 5}, x), to);
              }),
      writing("scatter", {8, 7}, element::f32,
              [](const Tensor& x, const Tensor& to) {
                scatter(x, at({6, 0, 1, 2, 0, 4}, x), to);
              }),
      writing("repeat", {8, 7}, element::f32,
              [](const Tensor& x, const Tensor& to) {
                repeat(x, {1, 0, 3, 1, 1, 1}, to, 0);
              }),
      writing("concat", {8, 12}, element::f32,
              [](const Tensor& x, const Tensor& to) {
                concat({x, x}, to);
              }),
      writing("stack", {8, 2}, element::f32,
              [](const Tensor& x, const Tensor& to) {
                stack({x[0], x[3]}, to);
              }),
      writing("reduce", {8, 2}, element::f32,
              [](const Tensor& x, const Tensor& to) {
                segment_reduce(x, at({0, 2, 6}, x), to, Reduction::mean);
              }),
      {"set_shape",
       [](const Device& device) {
         const auto x = std::make_shared<Tensor>(input_on(device));
         return Trial{[=] {
                        x->set_shape({1, 1, 1, 1, 1, 1, 6, 800});
                      },
                      [=] {
                        return x->get_size() == 48 ? text_of(*x)
                                                   : testing::PrintToString(x->get_strides());
                      }};
       }},
      on_a_list("push_back", [](TensorList& list, const Tensor&) { list.push_back(list[1]); }),
      on_a_list("extend", [](TensorList& list, const Tensor&) { list.extend(list); }),
      on_a_list("resize", [](TensorList& list, const Tensor&) { list.resize(100); }),
      on_a_list("copy_from",
                [](TensorList& list, const Tensor& x) {
                  list.copy_from(TensorList{x, x} + TensorList{x}.clone());
                }),
      allocating<PoolAllocator>(
          "pool", [](const Device& device) { return std::make_shared<PoolAllocator>(device); }),
      allocating<ArenaAllocator>(
          "arena",
          [](const Device& device) { return std::make_shared<ArenaAllocator>(16 << 20, device); }),
      allocating<TrackingAllocator>("tracking", [](const Device& device) {
        return std::make_shared<TrackingAllocator>(device);
      })};
}

Scenario saving(const FileKind& kind) {
  return {std::string("save_") + kind.label, [=](const Device& device) {
            const auto file = std::make_shared<SavedFile>(kind, 6, device);
            return Trial{[=] { file->save(2); },
                         [=] {
                           return std::to_string(file->version()) +
                                  testing::PrintToString(file->names_in_folder());
                         }};
          }};
}

Scenario loading(const FileKind& kind) {
  return {std::string("load_") + kind.label, [=](const Device& device) {
            const auto file = std::make_shared<SavedFile>(kind, 6, device);
            const auto result = std::make_shared<Tensor>();
            return Trial{[=] {
                           const Archive archive(file->path());
                           const std::string name = archive.list().back().name;
                           const Tensor again = archive.format() == FileFormat::npz
                                                    ? archive.load(name)
                                                    : archive.map(name);
                           *result = stack({archive.load_all(device).at(name), again});
                         },
                         [=] { return text_of(*result); }};
          }};
}

}  // namespace

std::vector<Scenario> all_scenarios() {
  std::vector<Scenario> all = tensor_scenarios();
  for (const FileKind& kind : kFileKinds) {
    for (Scenario scenario : {saving(kind), loading(kind)}) {
      scenario.uses_libzip = format_for(kind.name) == FileFormat::npz;
      all.push_back(scenario);
    }
  }
  return all;
}

SavedFile::SavedFile(const FileKind& kind, std::size_t length, const Device& device)
    : kind_(kind), length_(length), device_(device) {
  save(1);
}

void SavedFile::save(int version) const {
  const Stream serial({.max_threads = 1});
  const Tensor values = full(element::i32, {2, length_}, version, device_, serial).transpose();
  if (format_for(path()) == FileFormat::npy) {
    ovl::save(path(), values, serial);
  } else {
    save_archive(path(), {{"first_of_the_two_tensors", values}, {"second", values}},
                 {.compress = kind_.compress, .shard_bytes = 1}, serial);
  }
}

int SavedFile::version() const {
  const TensorMap tensors = load_archive(path());
  const int found = ints(tensors.begin()->second).at(0);
  const Tensor right = full(element::i32, {length_, 2}, found);
  const bool whole =
      tensors.size() == (format_for(path()) == FileFormat::npy ? 1 : 2) &&
      std::ranges::all_of(tensors, [&](const auto& entry) { return equal(entry.second, right); });
  return whole ? found : 0;
}

std::vector<std::string> SavedFile::names_in_folder() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_.path())) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace ovl::test
