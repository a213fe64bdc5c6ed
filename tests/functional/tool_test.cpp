// Runs the `ovl` tool as a user would.

#include <sys/wait.h>

#include <cmath>

#include "support/expect_error.hpp"
#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Tool : public testing::Test {
 protected:
  Tool() {
    save_archive(folder_ / "m.safetensors",
                 {{"größe\u009B2J", from_values<float>({2, 2}, {1, 2, 3, 1000.25F})},
                  {"steps", counting({3}, element::i64)}},
                 {.metadata = {{"format", "pt"}}});
  }

  /// Returns the exit code.
  int run(const std::string& arguments) {
    std::string command = "cd '";
    command.append(folder_.path())
        .append("' && '" TOOL "' ")
        .append(arguments)
        .append(" >out 2>err");
    const int status = std::system(command.c_str());
    out_ = content_of(folder_ / "out");
    err_ = content_of(folder_ / "err");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  TemporaryFolder folder_;
  std::string out_;
  std::string err_;
};

TEST_F(Tool, HelpSucceedsAndBadUsageExitsWithTwo) {
  EXPECT_EQ(run("--help"), 0);
  EXPECT_THAT(out_, AllOf(HasSubstr("convert"), HasSubstr("Exit codes")));
  for (const char* arguments : {"", "unknown", "info", "convert m.safetensors o.npz --type i8",
                                "diff m.safetensors m.safetensors --atol -1",
                                "convert m.safetensors o.npz --shard-size 1MB",
                                "convert m.safetensors o.safetensors.index.json --shard-size -1"}) {
    EXPECT_EQ(run(arguments), 2) << arguments;
    EXPECT_TRUE(out_.empty() && !err_.empty()) << arguments;
  }
}

TEST_F(Tool, DevicesListsTheCpu) {
  EXPECT_EQ(run("devices"), 0);
  EXPECT_THAT(out_, ContainsRegex("\nCPU +[A-Z0-9]+ +SIMD"));
}

TEST_F(Tool, InfoEscapesNamesAndKeepsTheirLetters) {
  EXPECT_EQ(run("info m.safetensors"), 0);
  EXPECT_THAT(out_,
              AllOf(HasSubstr("safetensors: 2 tensors, 40 B"), HasSubstr("metadata format: pt"),
                    HasSubstr("größe\\u009b2J  f32   [2,2]  16 B"), Not(HasSubstr("\u009B"))));
  EXPECT_EQ(run("info --json m.safetensors"), 0);
  EXPECT_THAT(out_, AllOf(HasSubstr(R"("name": "größe\u009b2J")"), HasSubstr(R"("bytes": 24)")));
  folder_.write("page.npz", "<!DOCTYPE html>");
  EXPECT_EQ(run("info page.npz"), 2);
  EXPECT_THAT(err_, AllOf(HasSubstr("page.npz"), HasSubstr("HTML")));
}

TEST_F(Tool, ConvertChangesOnlyFloatsAndKeepsMetadataWhereItCan) {
  EXPECT_EQ(run("convert m.safetensors m.safetensors --type bf16"), 0);
  EXPECT_EQ(out_ + err_, "");
  const Archive archive(folder_ / "m.safetensors");
  EXPECT_EQ(archive.metadata(), (Metadata{{"format", "pt"}}));
  EXPECT_EQ(archive.info("steps").type, element::i64);
  EXPECT_EQ(archive.list().back().type, element::bf16);
  EXPECT_EQ(run("convert m.safetensors m.npz"), 2);
  EXPECT_THAT(err_, HasSubstr("no name for bf16"));
  EXPECT_FALSE(exists(folder_ / "m.npz"));
  EXPECT_EQ(run("convert m.safetensors m.npz --type f32 --compress"), 0);
  EXPECT_THAT(err_, HasSubstr("no metadata"));
  EXPECT_EQ(run("convert m.npz s.safetensors.index.json --shard-size 24"), 0);
  EXPECT_EQ(run("diff m.safetensors s.safetensors.index.json"), 0);
  EXPECT_TRUE(exists(folder_ / "s-00002-of-00002.safetensors"));
}

TEST_F(Tool, ConvertNamesAnNpyAfterItsFile) {
  save(folder_ / "image.npy", counting({3}));
  EXPECT_EQ(run("convert image.npy a.npz"), 0);
  EXPECT_THAT(ints(Archive(folder_ / "a.npz").load("image")), ElementsAre(0, 1, 2));
  EXPECT_EQ(run("convert a.npz back.npy"), 0);
  EXPECT_EQ(run("diff back.npy a.npz"), 0);
  EXPECT_EQ(run("convert m.safetensors back.npy"), 2);
  EXPECT_THAT(err_, HasSubstr("the input has 2"));
}

TEST_F(Tool, DiffGivesTheWorstDifferenceAndHonoursTolerances) {
  ASSERT_EQ(run("convert m.safetensors h.safetensors --type f16"), 0);
  EXPECT_EQ(run("diff h.safetensors m.safetensors"), 1);
  EXPECT_THAT(out_, AllOf(HasSubstr("f16, f32  DIFFERENT  0.25 at [1,1]"),
                          ContainsRegex("steps +i64 +equal"), HasSubstr("1 of 2")));
  EXPECT_EQ(run("diff h.safetensors m.safetensors --rtol 1e-3"), 0);
  EXPECT_THAT(out_, HasSubstr("close"));

  save_archive(folder_ / "a.npz", {{"big", full(element::i64, {}, kToEnd)},
                                   {"nan", full(element::f32, {}, NAN)},
                                   {"shape", counting({2})},
                                   {"own", counting({})}});
  save_archive(folder_ / "b.npz", {{"big", full(element::i64, {}, kToEnd - 1)},
                                   {"nan", full(element::f32, {}, NAN)},
                                   {"shape", counting({2, 1})}});
  EXPECT_EQ(run("diff a.npz b.npz --rtol 0"), 1);
  EXPECT_THAT(out_, AllOf(HasSubstr("1 at []"), ContainsRegex("nan +f32 +equal"),
                          HasSubstr("shapes [2] and [2,1]"), HasSubstr("only in the first")));
  EXPECT_EQ(run("diff a.npz missing.npz"), 2);
  std::string damaged = content_of(folder_ / "a.npz");
  damaged.replace(damaged.find("<i8"), 3, "<U2");
  folder_.write("a.npz", damaged);
  EXPECT_EQ(run("diff a.npz a.npz"), 2);
  EXPECT_THAT(out_, AllOf(ContainsRegex("big +- +unreadable"), ContainsRegex("own +i32 +equal")));
}

}  // namespace
}  // namespace ovl::test
