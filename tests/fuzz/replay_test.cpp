// The fuzz targets without a fuzzer: their seeds, and fixed changes to those.

#include <gtest/gtest.h>

#include "fuzz/targets.hpp"
#include "support/random_layout.hpp"

namespace ovl::fuzz {
namespace {

std::string mutated(std::string input, test::Random& random) {
  for (std::size_t changes = 1 + random.below(3); changes > 0 && !input.empty(); --changes) {
    const std::size_t at = random.below(input.size());
    if (random.one_in(2)) {
      input[at] = static_cast<char>(
          random.one_in(2) ? random.bits() : random.pick<std::size_t>({0, 255, '9', '-'}));
    } else if (random.one_in(2)) {
      input.insert(at, input.substr(random.below(input.size()), random.below(20)));
    } else {
      input.erase(at, random.below(20));
    }
  }
  return input;
}

TEST(FuzzTargets, AcceptTheirSeedsAndSurviveChangesToThem) {
  for (const auto& [name, target] : all_targets()) {
    const std::vector<std::string> seeds = target.seeds();
    for (const std::string& seed : seeds) {
      EXPECT_TRUE(target.run(seed)) << name << ": " << testing::PrintToString(seed);
    }
    test::Random random(1);
    for (int turn = 0; turn < 600; ++turn) {
      const std::string input = mutated(random.pick(seeds), random);
      EXPECT_NO_THROW(target.run(input)) << name << ": " << testing::PrintToString(input);
    }
  }
}

}  // namespace
}  // namespace ovl::fuzz
