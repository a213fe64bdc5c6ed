#include "conformance/operation_test.hpp"
#include "support/temporary_folder.hpp"

namespace ovl::test {
namespace {

using testing::ElementsAre;

class Files : public OperationTest {
 protected:
  TensorMap examples() const {
    return {{"matrix", from_values<int>({2, 2}, {1, 2, 3, 4}, device())},
            {"strided",
             counting({2, 3, 4}, element::f32).to(device()).slice(1, 0, 3, 2).slice(2, 0, 4, 2)},
            {"scalar", full(element::f32, {}, 3.14, device())},
            {"empty", ones(element::f32, {0}, device())},
            {"empty 2", ones(element::f32, {0, 0}, device())},
            {"empty 3", ones(element::f32, {0, 1, 0}, device())}};
  }

  void expect_loaded(const Tensor& loaded, const Tensor& saved) const {
    EXPECT_EQ(loaded.get_device(), device());
    EXPECT_TRUE(loaded.is_contiguous());
    EXPECT_EQ(loaded.get_element_type(), saved.get_element_type());
    EXPECT_EQ(loaded.get_shape(), saved.get_shape());
    EXPECT_EQ(bits_of(loaded), bits_of(saved));
  }

  void expect_round_trip(const std::string& name, const TensorMap& tensors,
                         const SaveOptions& options = {}) const {
    SCOPED_TRACE(name);
    save_archive(folder_ / name, tensors, options, on_);
    const TensorMap loaded = load_archive(folder_ / name, device(), on_);
    ASSERT_EQ(loaded.size(), tensors.size());
    for (const auto& [key, tensor] : tensors) {
      expect_loaded(loaded.at(key), tensor);
    }
  }

  TemporaryFolder folder_;
};

TEST_P(Files, NpyKeepsViewsScalarsAndEmptyTensors) {
  for (const auto& [name, tensor] : examples()) {
    save(folder_ / (name + ".npy"), tensor);
    expect_loaded(load(folder_ / (name + ".npy"), device()), tensor);
  }
  EXPECT_THAT(ints(load(folder_ / "strided.npy")), ElementsAre(0, 2, 8, 10, 12, 14, 20, 22));
}

TEST_P(Files, ArchivesKeepThemTooAndMayBeEmpty) {
  for (const TensorMap& tensors : {TensorMap(), examples()}) {
    expect_round_trip("stored.npz", tensors);
    expect_round_trip("deflated.npz", tensors, {.compress = true});
    expect_round_trip("model.safetensors", tensors);
    expect_round_trip("model.safetensors.index.json", tensors, {.shard_bytes = 20});
  }
}

TEST_P(Files, ArchivesKeepAnyBitsInAnyLayout) {
  for_seeds(16, [&] {
    const bool npz = random_.one_in(2);
    TensorMap tensors;
    for (const char* name : {"a", "b", "c"}) {
      const element::Type type =
          npz ? random_.pick<element::Type>({element::u8, element::f16, element::c128})
              : random_.pick<element::Type>(
                    {element::f4e2m1_packed, element::f8e8m0, element::bf16, element::c64});
      Shape shape = random_.shape(3000);
      shape.push_back(2);
      tensors[name] = placed(any_bits(type, shape));
    }
    tensors["several pieces"] =
        any_bits(element::f32, {random_.one_in(4) ? std::size_t{1200001} : 1}).to(device());
    expect_round_trip(npz ? "any.npz" : "any.safetensors", tensors,
                      {.compress = npz && random_.one_in(2)});
  });
}

ON_EVERY_DEVICE(Files);

}  // namespace
}  // namespace ovl::test
