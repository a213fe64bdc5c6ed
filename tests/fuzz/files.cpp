#include <cstring>
#include <openvino_like/io.hpp>

#include "fuzz/targets.hpp"
#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace ovl::fuzz {
namespace {

using test::counting;

/// It also holds the shards that the seeds of an index name.
const test::TemporaryFolder& folder() {
  static const test::TemporaryFolder kFolder;
  return kFolder;
}

std::string npy_with(const std::string& dictionary, char version) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(dictionary.size());
  return std::string("\x93NUMPY") + version + '\0' + length + dictionary + std::string(48, '\1');
}

std::vector<std::string> seeds_for(const std::string& extension) {
  std::vector<std::string> seeds;
  const auto path_for = [&] {
    return folder() / ("seed" + std::to_string(seeds.size()) + extension);
  };
  if (extension == ".npy") {
    seeds = {npy_with("{'descr': '>i4', 'fortran_order': True, 'shape': (3L, 4L), }\n", 1),
             npy_with("{\"shape\": (48,), \"fortran_order\": False, \"descr\": \"|b1\"}\n", 2),
             npy_with("{'descr': '>c16', 'fortran_order': False, 'shape': (1, 3)}\n", 3)};
    for (const Tensor& tensor : {counting({}), counting({2, 0}), counting({2, 3}, element::f16)}) {
      save(path_for(), tensor);
      seeds.push_back(test::content_of(path_for()));
    }
    return seeds;
  }
  TensorMap tensors{
      {"a", counting({2, 3})}, {"b/\u00e9", counting({5}, element::boolean)}, {"c", counting({0})}};
  std::vector<SaveOptions> ways{{}, {.compress = true}};
  if (extension != ".npz") {
    tensors["d"] = counting({2, 2}, element::f4e2m1_packed);
    ways[1] = {.metadata = {{"key", "value"}}};
    ways[1].shard_bytes = extension == ".safetensors" ? ways[0].shard_bytes : 8;
  }
  for (const SaveOptions& options : ways) {
    save_archive(path_for(), tensors, options);
    seeds.push_back(test::content_of(path_for()));
  }
  return seeds;
}

bool loads(const Archive& archive, const TensorInfo& entry) {
  try {
    const Tensor tensor = archive.load(entry.name, {}, Stream({.max_threads = 1}));
    require(entry.problem.empty() && tensor.get_element_type() == entry.type &&
                tensor.get_shape() == entry.shape,
            "a tensor is not as it was listed");
    if (archive.format() != FileFormat::npz && tensor.get_size() != 0) {
      const Tensor mapped = archive.map(entry.name).contiguous();
      require(std::memcmp(mapped.data<const void>(), tensor.data(), tensor.get_byte_size()) == 0,
              "mapping and loading disagree");
    }
    return true;
  } catch (const Exception&) {
    return false;
  }
}

bool opens(std::string_view content) {
  try {
    const Archive archive(folder().write("input", std::string(content)));
    archive.metadata();
    bool all = true;
    for (const TensorInfo& entry : archive.list()) {
      all = loads(archive, entry) && all;
    }
    return all;
  } catch (const Exception&) {
    return false;
  }
}

}  // namespace

Target file_target(const std::string& extension) {
  return {opens, [extension] { return seeds_for(extension); }};
}

}  // namespace ovl::fuzz
