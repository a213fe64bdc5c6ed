// A decoding loop that keeps its KV cache in a TensorList, and dequantises only the rows of a 4-bit
// embedding table that it needs.
// Usage: kv_cache [DEVICE]

#include <iostream>
#include <openvino_like/openvino_like.hpp>
#include <vector>

namespace {

using ovl::Tensor;
namespace element = ovl::element;

constexpr std::size_t kVocabulary = 1000;
constexpr std::size_t kHeads = 4;
constexpr std::size_t kHeadWidth = 64;
constexpr std::size_t kWidth = kHeads * kHeadWidth;
constexpr std::size_t kBlock = 32;

/// Stands in for trained weights, all between -1 and 1.
Tensor make_weights(const ovl::Device& device) {
  std::vector<float> values(kVocabulary * kWidth);
  for (std::size_t index = 0; index < values.size(); ++index) {
    values[index] = static_cast<float>(index * 37 % 201) / 100 - 1;
  }
  return ovl::from_values({kVocabulary, kWidth}, values, device);
}

}  // namespace

int main(int argc, char** argv) try {
  const ovl::Device device = ovl::Core().get_device(argc > 1 ? argv[1] : "CPU");
  const ovl::Stream stream(device);

  const Tensor weights = make_weights(device);
  const Tensor scales = ovl::full(element::f16, {kVocabulary, kWidth / kBlock}, 1.0 / 7, device);
  const Tensor table = ovl::quantize(weights, {.scale = scales, .axis = 1, .block_size = kBlock},
                                     element::i4_packed, {}, stream);
  std::cout << "weights: " << weights.get_byte_size() << " bytes as f32, " << table.get_byte_size()
            << " as " << table.get_element_type() << '\n';

  ovl::TensorList cache({kHeads, kHeadWidth}, element::f16, device);
  const Tensor row(element::f16, {1, kWidth}, device, stream);
  const std::vector<std::int64_t> tokens{17, 4, 999, 4, 512};
  for (const std::int64_t token : tokens) {
    // Slicing packed values copies nothing.
    ovl::dequantize(table.slice(0, token, token + 1),
                    {.scale = scales.slice(0, token, token + 1), .axis = 1, .block_size = kBlock},
                    row, stream);
    cache.push_back(row.reshape({kHeads, kHeadWidth}), stream);
  }

  // Attention reads [head, token, width], which is a view.
  const Tensor keys = cache.as_tensor().permute({1, 0, 2});
  std::cout << cache << ", read as " << keys.get_shape() << '\n';

  const Tensor exact =
      ovl::gather(weights, ovl::from_values({tokens.size()}, tokens), 0, {}, stream);
  const bool close = ovl::allclose(cache.as_tensor().reshape(exact.get_shape()), exact,
                                   {.absolute = 0.075}, stream);
  std::cout << "within half a step of the f32 weights: " << (close ? "yes" : "no") << '\n';
  return close ? 0 : 1;
} catch (const ovl::Exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
