#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support/expect_error.hpp"
#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

const std::vector<std::string> kNames{"model.npz", "model.safetensors",
                                      "model.safetensors.index.json"};

std::string little_endian(std::uint64_t value, int bytes) {
  std::string text;
  for (; bytes > 0; --bytes, value >>= 8) {
    text += static_cast<char>(value & 255);
  }
  return text;
}

std::uint32_t crc_of(const std::string& data) {
  std::uint32_t crc = ~0U;
  for (const char byte : data) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) {
      crc = crc >> 1 ^ (crc % 2 != 0 ? 0xEDB88320 : 0);
    }
  }
  return ~crc;
}

/// Stored members, as another program might write them.
std::string zip_of(const std::vector<std::pair<std::string, std::string>>& members) {
  std::string body;
  std::string directory;
  for (const auto& [name, data] : members) {
    const std::string fields = little_endian(20, 10) + little_endian(crc_of(data), 4) +
                               little_endian(data.size(), 4) + little_endian(data.size(), 4) +
                               little_endian(name.size(), 2);
    directory.append("PK\1\2\x14\3")
        .append(fields)
        .append(12, '\0')
        .append(little_endian(body.size(), 4))
        .append(name);
    // An extra field in the local header alone, which moves the data.
    body.append("PK\3\4")
        .append(fields)
        .append("\5\0"s)
        .append(name)
        .append("xx\1\0y"s)
        .append(data);
  }
  return body + directory + "PK\5\6\0\0\0\0"s + little_endian(members.size(), 2) +
         little_endian(members.size(), 2) + little_endian(directory.size(), 4) +
         little_endian(body.size(), 4) + "\0\0"s;
}

std::string npy_of(const std::string& descr, const std::string& shape, const std::string& data,
                   const char* order = "False") {
  const std::string header = "{'descr': '"s.append(descr)
                                 .append("', 'fortran_order': ")
                                 .append(order)
                                 .append(", 'shape': ")
                                 .append(shape)
                                 .append("}");
  return "\x93NUMPY\1\0"s + little_endian(header.size(), 2) + header + data;
}

std::string safetensors_of(const std::string& header, const std::string& data) {
  return little_endian(header.size(), 8) + header + data;
}

std::string one_tensor(const std::string& dtype, const std::string& shape,
                       const std::string& offsets) {
  return R"({"x":{"dtype":")"s.append(dtype)
      .append(R"(","shape":)")
      .append(shape)
      .append(R"(,"data_offsets":)")
      .append(offsets)
      .append("}}");
}

class Archives : public testing::Test {
 protected:
  Archive open(const std::string& content) const {
    return Archive(folder_.write("any name", content));
  }
  std::ptrdiff_t files() const {
    return std::distance(std::filesystem::directory_iterator(folder_.path()), {});
  }

  TemporaryFolder folder_;
};

TEST_F(Archives, AnyKeyComesBack) {
  TensorMap tensors;
  for (const char* key : {"", "a", "A", "b.npy", "../up", "/root", "b\\c", "folder/",
                          "größe 重み \"q\"", "line\nbreak\x1B", "__MACOSX/x"}) {
    tensors[key] = full(element::i32, {}, tensors.size());
  }
  for (const std::string& name : kNames) {
    save_archive(folder_ / name, tensors);
    const TensorMap loaded = load_archive(folder_ / name);
    ASSERT_EQ(loaded.size(), tensors.size()) << name;
    for (const auto& [key, tensor] : tensors) {
      EXPECT_EQ(ints(loaded.at(key)), ints(tensor)) << name << ' ' << key;
    }
  }
}

TEST_F(Archives, ListWithoutAllocatingAndLoadOne) {
  const auto tracker = std::make_shared<TrackingAllocator>();
  save_archive(folder_ / "m.safetensors",
               {{"a", ones(element::u8, {3})}, {"b", counting({2, 3}, element::bf16)}},
               {.metadata = {{"format", "pt"}}});
  const Archive archive(folder_ / "m.safetensors");
  std::filesystem::remove(folder_ / "m.safetensors");
  EXPECT_THAT(archive.list(), ElementsAre(Field(&TensorInfo::type, element::bf16),
                                          Field(&TensorInfo::shape, Shape{3})));
  EXPECT_EQ(archive.metadata(), (Metadata{{"format", "pt"}}));
  EXPECT_THAT(ints(archive.load("b", tracker)), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_EQ(tracker->stats().peak_live_bytes, 12U);
  EXPECT_FALSE(archive.contains("c"));
  EXPECT_ERROR(out_of_range, "m.safetensors\": none of its 2 tensors is called \"c\\u001b\\u009b\"",
               archive.load("c\x1B\u009B"));
}

TEST_F(Archives, EqualTensorsGiveEqualNpzFilesAndCompressionShrinksThem) {
  const TensorMap tensors{{"a", zeros(element::f32, {300000})}, {"b", counting({300000})}};
  save_archive(folder_ / "one.npz", tensors, {.compress = true});
  save_archive(folder_ / "two.npz", tensors, {.compress = true}, Stream({.max_threads = 1}));
  EXPECT_EQ(content_of(folder_ / "one.npz"), content_of(folder_ / "two.npz"));
  EXPECT_LT(file_size(folder_ / "one.npz"), 1000000U);
}

TEST_F(Archives, UseTheEnginesThreads) {
  int calls = 0;
  const Stream engine({.max_threads = 3, .parallel_for = [&](std::size_t count, const auto& task) {
                         for (++calls; count-- > 0;) {
                           task(count);
                         }
                       }});
  const TensorMap tensors{{"a", counting({300000})}, {"b", counting({300000})}};
  save_archive(folder_ / "m.npz", tensors, {.compress = true}, engine);
  EXPECT_TRUE(equal(load_archive(folder_ / "m.npz", {}, engine).at("b"), tensors.at("b")));
  EXPECT_EQ(calls, 2);
}

TEST_F(Archives, NpzSkipsOtherFilesAndOneBadMemberBlocksNoOther) {
  const Archive archive =
      open(zip_of({{"x.npy", npy_of("u1", "()", "\1")},
                   {"notes/", ""},
                   {"meta.json", "{}"},
                   {"__MACOSX/._x.npy", "fork"},
                   {"text.npy", npy_of("<U1", "()", "abcd")},
                   {"broken.npy", ""},
                   {"bare", npy_of(">u2", "(2, 2)", "\0\1\0\2\0\3\0\4"s, "True")},
                   {"x.npy", npy_of("u1", "()", "\2")}}));
  EXPECT_EQ(archive.list().size(), 4U);
  EXPECT_THAT(ints(archive.load("x")), ElementsAre(2));
  EXPECT_THAT(ints(archive.load("bare")), ElementsAre(1, 3, 2, 4));
  EXPECT_THAT(archive.info("broken").problem, HasSubstr("not an npy array"));
  EXPECT_ERROR(unsupported, "any name\": tensor \"text\": descr '<U1' means strings",
               archive.load_all());
  EXPECT_ERROR(bad_file, "PyTorch checkpoint", open(zip_of({{"archive/data.pkl", "\x80"}})));
}

TEST_F(Archives, NoChangedByteOrCutOfAnNpzGoesUnseen) {
  const Tensor tensor = counting({40});
  for (const bool compress : {false, true}) {
    save_archive(folder_ / "m.npz", {{"x", tensor}}, {.compress = compress});
    const std::string whole = content_of(folder_ / "m.npz");
    std::size_t refused = 0;
    for (std::size_t at = 0; at < whole.size(); ++at) {
      std::string changed = whole;
      changed[at] = static_cast<char>(changed[at] ^ 0x44);
      try {
        const TensorMap loaded = open(changed).load_all();
        EXPECT_TRUE(equal(loaded.at("x"), tensor)) << at;
      } catch (const Exception&) {
        ++refused;
      }
      EXPECT_ERROR(bad_file, at == 0 ? "empty" : "truncated", open(whole.substr(0, at))) << at;
    }
    EXPECT_GT(refused, whole.size() - 100);
  }
  std::string zip = zip_of({{"x.npy", npy_of("u1", "(2,)", "@@")}});
  zip[zip.find("@@")] = '!';
  EXPECT_ERROR(bad_file, "tensor \"x\": its data is damaged: the CRC", open(zip).load("x"));
}

TEST_F(Archives, AVastTensorInATinyFileIsRefusedBeforeAnyAllocation) {
  const auto tracker = std::make_shared<TrackingAllocator>();
  EXPECT_ERROR(bad_file, "truncated",
               open(zip_of({{"x.npy", npy_of("u1", "(4000000000,)", "")}})).load_all(tracker));
  std::string lying = zip_of({{"x.npy", npy_of("u1", "(4000000000,)", "")}});
  lying.replace(lying.find("PK\1\2") + 20, 8, little_endian(0xF0000000F0000000, 8));
  EXPECT_ERROR(bad_file, "", open(lying).load_all(tracker));
  EXPECT_ERROR(bad_file, "truncated",
               open(safetensors_of(one_tensor("U8", "[4000000000]", "[0,4000000000]"), "")));
  EXPECT_ERROR(
      bad_file, "does not fill",
      open(safetensors_of(one_tensor("U8", "[4000000000]", "[0,1]"), "x")).load_all(tracker));
  EXPECT_ERROR(overflow, "overflows",
               open(safetensors_of(one_tensor("U8", "[4294967296,4294967296]", "[0,0]"), ""))
                   .load_all(tracker));
  EXPECT_ERROR(bad_file, "above the limit", open(little_endian(1U << 30, 8) + "{}"));
  EXPECT_EQ(tracker->stats().allocations, 0U);
}

TEST_F(Archives, SafetensorsMustTileItsDataAndSpellItsHeaderRight) {
  const auto read = [&](const std::string& header, const std::string& data) {
    return open(safetensors_of(header, data)).load_all();
  };
  EXPECT_TRUE(read(R"( {"__metadata__":null} )", "").empty());
  EXPECT_ERROR(bad_file, "starts at byte 1", read(one_tensor("U8", "[1]", "[1,2]"), "ab"));
  EXPECT_ERROR(bad_file, "1 bytes after", read(one_tensor("U8", "[1]", "[0,1]"), "ab"));
  EXPECT_ERROR(bad_file, "whole numbers", read(one_tensor("U8", "[2.0]", "[0,2]"), "ab"));
  EXPECT_ERROR(bad_file, "a start and an end", read(one_tensor("U8", "[]", "[1,0]"), "a"));
  EXPECT_ERROR(bad_file, "does not fill", read(one_tensor("F4", "[3]", "[0,2]"), "ab"));
  EXPECT_ERROR(unsupported, "tensor \"x\": dtype \"F8_E4M3FNUZ\" is an FNUZ",
               read(one_tensor("F8_E4M3FNUZ", "[]", "[0,1]"), "a"));
  EXPECT_ERROR(bad_file, "strings to strings", read(R"({"__metadata__":{"a":1}})", ""));
  EXPECT_ERROR(bad_file, "no array called", read(R"({"x":7})", ""));
  EXPECT_ERROR(bad_file, "damaged at byte 9", read("{x}", ""));
  EXPECT_ERROR(bad_file, "nests deeper", read(R"({"x":)" + std::string(100000, '['), ""));
  const std::string whole = safetensors_of(one_tensor("U8", "[2]", "[0,2]"), "ab");
  for (std::size_t length = 1; length < whole.size(); ++length) {
    EXPECT_ERROR(bad_file, "truncated", open(whole.substr(0, length))) << length;
  }
}

TEST_F(Archives, ASafetensorsHeaderThatNamesATensorTwiceIsRefused) {
  const std::string header = R"({"a":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},)"
                             R"("a":{"dtype":"U8","shape":[1],"data_offsets":[1,2]}})";
  const std::string length = static_cast<char>(header.size()) + std::string(7, '\0');
  EXPECT_ERROR(bad_file, "that name twice", Archive(folder_.write("m", length + header + "12")));
}

TEST_F(Archives, MappingSharesTheFileUnlessTheDataIsMisaligned) {
  save_archive(folder_ / "m.safetensors", {{"a", counting({3})}, {"b", counting({2})}});
  const Tensor mapped = [&] {
    const Archive archive(folder_ / "m.safetensors");
    Tensor first = archive.map("a");
    EXPECT_EQ(archive.map("b").data<const int>(), first.data<const int>() + 3);
    return first;
  }();
  save_archive(folder_ / "m.safetensors", {});
  EXPECT_TRUE(mapped.is_read_only());
  EXPECT_THAT(ints(mapped), ElementsAre(0, 1, 2));

  for (std::size_t padding = 0; padding < 4; ++padding) {
    const Tensor odd = open(safetensors_of(one_tensor("I32", "[]", "[0,4]").append(padding, ' '),
                                           little_endian(7, 4)))
                           .map("x");
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(odd.data<const int>()) % 4, 0U);
    EXPECT_TRUE(odd.is_read_only() && *odd.data<const int>() == 7);
  }
  EXPECT_THAT(ints(load_mapped(folder_.write("f.npy", npy_of("u1", "(2, 2)", "\1\2\3\4", "True")))),
              ElementsAre(1, 3, 2, 4));
  EXPECT_ERROR(unsupported, "cannot be mapped",
               open(zip_of({{"x.npy", npy_of("u1", "()", "a")}})).map("x"));
}

TEST_F(Archives, ShardsStayInTheIndexsFolderAndFailOneByOne) {
  for (const std::string shard : {"../m.safetensors", "/m.safetensors", "a/../../m", ""}) {
    EXPECT_ERROR(bad_file, "not a name within the index's folder",
                 open(R"({"weight_map":{"x":")"s.append(shard).append("\"}}")));
  }
  EXPECT_ERROR(bad_file, "not a sharded model's index", open(R"({"model_type":"gpt2"})"));
  save_archive(folder_ / "m.safetensors.index.json", {{"a", counting({2})}, {"b", counting({2})}},
               {.metadata = {{"k", "v"}}, .shard_bytes = 8});
  folder_.write("m-00002-of-00002.safetensors", "version https://git-lfs.github.com/spec/v1\n");
  const Archive archive(folder_ / "m.safetensors.index.json");
  EXPECT_EQ(archive.metadata(), (Metadata{{"k", "v"}}));
  EXPECT_THAT(ints(archive.load("a")), ElementsAre(0, 1));
  EXPECT_ERROR(bad_file, "tensor \"b\": shard \"m-00002-of-00002.safetensors\": it is a Git LFS",
               archive.load("b"));
}

TEST_F(Archives, ReplacingAShardedModelRemovesOnlyItsOwnOldShards) {
  const std::filesystem::path index =
      folder_.write("m.safetensors.index.json", R"({"weight_map":{"a":"m-0.5b.safetensors"}})");
  permissions(index, std::filesystem::perms{0600});
  folder_.write("m-0.5b.safetensors", "another model's");
  for (int turn = 0; turn < 3; ++turn) {
    save_archive(index, {{"a", full(element::i32, {}, turn)}, {"b", counting({})}},
                 {.shard_bytes = 1});
    EXPECT_THAT(ints(Archive(index).load("a")), ElementsAre(turn));
    EXPECT_EQ(files(), 4);
  }
  EXPECT_EQ(status(folder_ / "m-00001-of-00002.safetensors").permissions(),
            std::filesystem::perms{0600});
}

TEST_F(Archives, AShardedSaveLeavesALinkedModelAndOneInProgressAlone) {
  const std::filesystem::path index = folder_ / "m.safetensors.index.json";
  const auto all = [](int value) {
    return TensorMap{{"a", full(element::i32, {}, value)}, {"b", full(element::i32, {}, value)}};
  };
  const auto produce = [&](const TensorInfo& entry) {
    if (entry.name == "b") {
      save_archive(index, all(2), {.shard_bytes = 1});
    }
    return all(1).at(entry.name);
  };
  save_archive_from(index, {{"a", element::i32, {}}, {"b", element::i32, {}}}, produce,
                    {.shard_bytes = 1});
  const TemporaryFolder other;
  create_symlink(index, other / "m.safetensors.index.json");
  save_archive(other / "m.safetensors.index.json", all(3));
  const TensorMap loaded = load_archive(index);
  EXPECT_THAT(ints(stack({loaded.at("a"), loaded.at("b")})), ElementsAre(1, 1));
}

TEST_F(Archives, AShardsTensorThatTheIndexOmitsIsKept) {
  save_archive(folder_ / "s.safetensors", {{"a", counting({})}, {"b", counting({})}});
  EXPECT_TRUE(open(R"({"weight_map":{"a":"s.safetensors"}})").contains("b"));
}

TEST_F(Archives, RefuseWhatTheFormatCannotHold) {
  const Tensor one = counting({});
  EXPECT_ERROR(unsupported, "tensor \"w\": npy has no name for bf16",
               save_archive(folder_ / "m.npz", {{"w", ones(element::bf16, {})}}));
  EXPECT_ERROR(unsupported, "astype(element::i8)",
               save_archive(folder_ / "m.safetensors", {{"w", ones(element::i4_packed, {2})}}));
  EXPECT_ERROR(unsupported, "as npz",
               save_archive(folder_ / "m.safetensors", {{"w", ones(element::c128, {})}}));
  EXPECT_ERROR(unsupported, "even number",
               save_archive(folder_ / "m.safetensors", {{"w", ones(element::f4e2m1_packed, {3})}}));
  EXPECT_ERROR(invalid_argument, "keeps that name",
               save_archive(folder_ / "m.safetensors", {{"__metadata__", one}}));
  EXPECT_ERROR(unsupported, "no metadata",
               save_archive(folder_ / "m.npz", {}, {.metadata = {{"a", "b"}}}));
  EXPECT_ERROR(unsupported, "no compression",
               save_archive(folder_ / "m.safetensors", {}, {.compress = true}));
  EXPECT_ERROR(unsupported, "must end in", save_archive(folder_ / "m.bin", {}));
  EXPECT_ERROR(invalid_argument, "NumPy would read \"a.npy\"",
               save_archive(folder_ / "m.npz", {{"a", one}, {"a.npy", one}}));
  EXPECT_ERROR(invalid_argument, "NUL", save_archive(folder_ / "m.npz", {{"a\0b"s, one}}));
  for (const std::string& name : kNames) {
    EXPECT_ERROR(invalid_argument, "UTF-8", save_archive(folder_ / name, {{"\xFF", one}})) << name;
    EXPECT_ERROR(null_tensor, "tensor \"a\"", save_archive(folder_ / name, {{"a", Tensor()}}));
  }
  EXPECT_EQ(files(), 0);
}

TEST_F(Archives, AnErrorAFullDiskOrAKillLeavesTheOldModelWhole) {
  const std::vector<TensorInfo> entries{{"a", element::i32, {10}}, {"b", element::i32, {100000}}};
  for (const std::string& name : kNames) {
    SCOPED_TRACE(name);
    save_archive(folder_ / name, {{"a", counting({1})}, {"b", counting({2})}}, {.shard_bytes = 1});
    const std::ptrdiff_t before = files();
    const auto save_until = [&](const std::function<void()>& trouble) {
      const auto produce = [&](const TensorInfo& entry) {
        if (entry.name == "b") {
          trouble();
        }
        return ones(entry.type, entry.shape, {}, Stream({.max_threads = 1}));
      };
      save_archive_from(folder_ / name, entries, produce, {.shard_bytes = 1});
    };
    EXPECT_THROW(save_until([] { throw std::logic_error("the caller's own"); }), std::logic_error);
    EXPECT_ERROR(
        invalid_argument, "listed as i32 [10], but is i32 []",
        save_archive_from(folder_ / name, entries, [](const TensorInfo&) { return counting({}); }));

    rlimit original{};
    getrlimit(RLIMIT_FSIZE, &original);
    const rlimit small{5000, original.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    const testing::AssertionResult threw =
        throws([&] { save_until([&] { setrlimit(RLIMIT_FSIZE, &small); }); }, ErrorCode::io,
               "cannot write");
    setrlimit(RLIMIT_FSIZE, &original);
    std::signal(SIGXFSZ, handler);
    EXPECT_TRUE(threw);
    EXPECT_EQ(files(), before);

    const pid_t child = fork();
    if (child == 0) {
      save_until([] { std::raise(SIGKILL); });
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_TRUE(WIFSIGNALED(status));
    const TensorMap old = load_archive(folder_ / name);
    EXPECT_THAT(ints(concat({old.at("a"), old.at("b")})), ElementsAre(0, 0, 1));
  }
}

}  // namespace
}  // namespace ovl::test
