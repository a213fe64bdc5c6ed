#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "support/expect_error.hpp"
#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::ElementsAre;

std::string npy(const std::string& header, const std::string& data, char version = 1) {
  std::string bytes = "\x93NUMPY"s + version + '\0';
  for (int byte = 0; byte < (version == 1 ? 2 : 4); ++byte) {
    bytes += static_cast<char>(header.size() >> (8 * byte));
  }
  return bytes + header + data;
}

std::string header_of(const std::string& descr, const std::string& shape,
                      const char* fortran = "False") {
  return "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
}

class Npy : public testing::Test {
 protected:
  Tensor read(const std::string& content) { return load(folder_.write("any name", content)); }
  Tensor read(const std::string& descr, const std::string& shape, const std::string& data) {
    return read(npy(header_of(descr, shape), data));
  }
  Tensor round_trip(const Tensor& tensor) {
    save(path_, tensor);
    return load(path_);
  }
  std::ptrdiff_t files() const { return std::distance(fs::directory_iterator(folder_.path()), {}); }

  TemporaryFolder folder_;
  fs::path path_ = folder_ / "tensor.npy";
};

TEST_F(Npy, WritesWhatNumPyWrites) {
  save(path_, from_values<std::int16_t>({2}, {1, 258}));
  const std::string text = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  EXPECT_EQ(content_of(path_), npy(text + std::string(117 - text.size(), ' ') + "\n", "\1\0\2\1"s));
}

TEST_F(Npy, KeepsEveryTypeThatItCanName) {
  for (const element::Type type :
       {element::boolean, element::i8, element::i16, element::i32, element::i64, element::u8,
        element::u16, element::u32, element::u64, element::f16, element::f32, element::f64,
        element::c64, element::c128}) {
    const Tensor tensor =
        type.is_complex() ? full(type, {2, 3}, std::complex(1.0, 2.0)) : counting({2, 3}, type);
    const Tensor loaded = round_trip(tensor);
    EXPECT_EQ(loaded.get_element_type(), type);
    EXPECT_TRUE(allclose(loaded, tensor, {0, 0})) << type;
  }
}

TEST_F(Npy, KeepsScalarAndEmptyShapes) {
  for (const Shape& shape : {Shape{}, Shape{0}, Shape{0, 0}, Shape{0, 1, 0}, Shape(64, 1)}) {
    const Tensor loaded = round_trip(full(element::f32, shape, 3.14));
    EXPECT_EQ(loaded.get_shape(), shape);
    EXPECT_THAT(loaded.to_vector<float>(), testing::Each(3.14F));
  }
}

TEST_F(Npy, SavesAViewsOwnValues) {
  const Tensor loaded =
      round_trip(counting({2, 3, 4}).slice(1, 0, 3, 2).slice(2, 0, 4, 2).as_read_only());
  EXPECT_TRUE(loaded.is_contiguous());
  EXPECT_THAT(ints(loaded), ElementsAre(0, 2, 8, 10, 12, 14, 20, 22));
  const Tensor large = counting({1201, 1000, 2}).permute({2, 1, 0});
  EXPECT_EQ(ints(round_trip(large)), ints(large));
}

TEST_F(Npy, ReadsHeadersAsOtherWritersSpellThem) {
  for (const char* header :
       {"{'descr':'|u1','fortran_order':False,'shape':(2,)}",
        R"({"shape": ( 2L, ), "descr": "<u1", "fortran_order": True,})",
        "{u'descr': u'uint8', u'fortran_order': False, u'shape': (2,), }   \r\n",
        "{'descr': 'B', 'fortran_order': False, 'shape': (2,)}"}) {
    for (const char version : {'\1', '\2', '\3'}) {
      EXPECT_THAT(ints(read(npy(header, "\7\11 and trailing bytes", version))), ElementsAre(7, 9))
          << header;
    }
  }
  EXPECT_EQ(read("'b'", "(1, 1, )", "x").get_element_type(), element::i8);
  EXPECT_EQ(read("'?'", "()", "x").get_element_type(), element::boolean);
  EXPECT_EQ(read("'=f4'", "(0,)", "").get_element_type(), element::f32);
}

TEST_F(Npy, ReadsFortranOrderIntoRowMajor) {
  const Tensor small = read(npy(header_of("'u1'", "(2, 3)", "True"), "\0\3\1\4\2\5"s));
  EXPECT_TRUE(small.is_contiguous());
  EXPECT_THAT(ints(small), ElementsAre(0, 1, 2, 3, 4, 5));
  const Tensor stored = counting({1500, 1000});
  const std::string data(static_cast<const char*>(stored.data()), stored.get_byte_size());
  EXPECT_EQ(ints(read(npy(header_of("'<i4'", "(1000, 1500)", "True"), data))),
            ints(stored.transpose()));
}

TEST_F(Npy, SwapsBigEndianValuesAndEachHalfOfAComplex) {
  EXPECT_THAT(ints(read("'>i2'", "(2,)", "\1\2\xFF\xFE")), ElementsAre(258, -2));
  EXPECT_THAT(read("'>c8'", "()", "\x3F\x80\0\0\xC0\0\0\0"s).to_vector<std::complex<float>>(),
              ElementsAre(std::complex(1.0F, -2.0F)));
}

TEST_F(Npy, AnyNonZeroByteIsAValidTrue) {
  const Tensor flags = read("'|b1'", "(3,)", "\0\2\xFF"s);
  EXPECT_THAT(ints(flags.reinterpret(element::u8)), ElementsAre(0, 1, 1));
}

TEST_F(Npy, RefusesWhatIsNotNumbers) {
  EXPECT_ERROR(unsupported, "pickled", read("'|O'", "(1,)", ""));
  EXPECT_ERROR(unsupported, "strings", read("'<U5'", "(1,)", ""));
  EXPECT_ERROR(unsupported, "structured", read("[('x', '<f4')]", "(1,)", ""));
  EXPECT_ERROR(unsupported, "datetime", read("'<M8[ns]'", "(1,)", ""));
  EXPECT_ERROR(unsupported, "long double", read("'<f16'", "(1,)", ""));
  EXPECT_ERROR(unsupported, "void", read("'<V2'", "(1,)", ""));
  EXPECT_ERROR(unsupported, "'\\x1B[2J' means an unknown type", read("'\x1B[2J'", "(1,)", ""));
}

TEST_F(Npy, RefusesDamagedHeaders) {
  for (const char* shape : {"(6)", "[2,3]", "(-1,)", "(2.0,)", "(2,3", "(99999999999999999999,)"}) {
    EXPECT_ERROR(bad_file, "header is damaged", read("'u1'", shape, "abcdef")) << shape;
  }
  EXPECT_ERROR(bad_file, "True or False", read(npy(header_of("'u1'", "()", "0"), "x")));
  EXPECT_ERROR(bad_file, "unknown key 'extra'", read("'u1', 'extra': 1", "()", "x"));
  EXPECT_ERROR(bad_file, "lacks the key 'shape'",
               read(npy("{'descr': 'u1', 'fortran_order': False}", "x")));
  EXPECT_ERROR(bad_file, "only spaces", read(npy(header_of("'u1'", "()") + '\0', "x")));
  EXPECT_ERROR(unsupported, "version 4.0", read(npy(header_of("'u1'", "()"), "x", 4)));
}

TEST_F(Npy, RefusesAVastShapeBeforeAllocating) {
  EXPECT_ERROR(bad_file, "needs 4000000000000000 bytes",
               read("'f4'", "(1000000000000000,)", "tiny"));
  EXPECT_ERROR(overflow, "overflows", read("'f4'", "(4611686018427387904, 4)", "tiny"));
  EXPECT_ERROR(bad_file, "above the limit", read("\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s));
}

TEST_F(Npy, RefusesEveryTruncation) {
  const std::string whole = npy(header_of("'<i2'", "(2,)"), "abcd");
  for (std::size_t length = 1; length < whole.size(); ++length) {
    EXPECT_ERROR(bad_file, "truncated", read(whole.substr(0, length))) << length;
  }
}

TEST_F(Npy, SaysWhatAFileIsInstead) {
  EXPECT_ERROR(bad_file, "any name\": the file is empty", read(""));
  EXPECT_ERROR(bad_file, "Git LFS", read("version https://git-lfs.github.com/spec/v1\n"));
  EXPECT_ERROR(bad_file, "HTML", read("\n<!DOCTYPE html>"));
  EXPECT_ERROR(bad_file, "not an npy, npz or safetensors file", read("1,2,3\n4,5,6\n"));
  EXPECT_ERROR(io, "No such file", load(path_));
  EXPECT_ERROR(io, "folder", load(folder_.path()));
  ASSERT_EQ(mkfifo(path_.c_str(), 0600), 0);
  EXPECT_ERROR(io, "not a regular file", load(path_));
}

TEST_F(Npy, RefusedSaveLeavesTheOldFile) {
  folder_.write("tensor.npy", "old");
  EXPECT_ERROR(unsupported, "no name for bf16. Save astype(element::f32)",
               save(path_, ones(element::bf16, {})));
  EXPECT_ERROR(unsupported, "astype(element::i8)", save(path_, ones(element::i4, {})));
  EXPECT_ERROR(invalid_argument, "NUL", save(path_.string() + "\0.npy"s, counting({})));
  EXPECT_ERROR(null_tensor, "null", save(path_, Tensor()));
  EXPECT_ERROR(unsupported, "must end in .npy", save(folder_ / "tensor.bin", counting({})));
  EXPECT_ERROR(io, "No such file", save(folder_ / "missing/tensor.npy", counting({})));
  EXPECT_EQ(content_of(path_), "old");
  EXPECT_EQ(files(), 1);
}

TEST_F(Npy, FailedWriteLeavesTheOldFile) {
  folder_.write("tensor.npy", "old");
  rlimit original{};
  getrlimit(RLIMIT_FSIZE, &original);
  const rlimit small{1000, original.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const testing::AssertionResult threw =
      throws([&] { save(path_, counting({1000})); }, ErrorCode::io, "cannot write");
  setrlimit(RLIMIT_FSIZE, &original);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(threw);
  EXPECT_EQ(content_of(path_), "old");
  EXPECT_EQ(files(), 1);
}

TEST_F(Npy, SaveKeepsLinksAndPermissions) {
  const fs::path target = folder_.write("target", "old");
  constexpr fs::perms kMode =
      fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
  fs::permissions(target, kMode);
  fs::create_symlink("target", path_);
  save(path_, counting({2}));
  EXPECT_TRUE(fs::is_symlink(path_));
  EXPECT_THAT(ints(load(target)), ElementsAre(0, 1));
  EXPECT_EQ(fs::status(target).permissions(), kMode);
}

}  // namespace
}  // namespace ovl::test
