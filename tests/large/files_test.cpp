#include <gmock/gmock.h>

#include <openvino_like/io.hpp>

#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

TEST(LargeFiles, AboveFourGibibytesComeBackInEveryFormat) {
  // A row's length is odd, so that an offset which wrapped would meet other values.
  const Tensor vast = counting({65537}, element::u8).broadcast_to({65540, 65537});
  for (const auto& [name, compress] :
       {std::pair{"m.npy", false}, {"m.npz", false}, {"m.npz", true}, {"m.safetensors", false}}) {
    SCOPED_TRACE(name);
    const TemporaryFolder folder;
    const bool lone = format_for(name) == FileFormat::npy;
    if (lone) {
      save(folder / name, vast);
    } else {
      save_archive(folder / name, {{"a", vast}, {"z", counting({3}, element::u8)}},
                   {.compress = compress});
    }
    const Archive archive(folder / name);
    EXPECT_TRUE(equal(archive.load(lone ? "" : "a"), vast));
    if (!lone) {
      EXPECT_THAT(ints(archive.load("z")), testing::ElementsAre(0, 1, 2));
    }
    if (archive.format() != FileFormat::npz) {
      EXPECT_TRUE(equal(archive.map(lone ? "" : "a")[-1], vast[-1]));
    }
  }
}

}  // namespace
}  // namespace ovl::test
