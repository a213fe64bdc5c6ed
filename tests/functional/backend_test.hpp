#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <openvino_like/openvino_like.hpp>

namespace ovl::test {

/// Runs a test on the back end that OVL_TEST_BACKEND names: "portable", or by default the CPU
/// plugin. ctest runs these once for each instruction set, which OVL_CPU_ISA chooses.
class BackendTest : public testing::Test {
 protected:
  void SetUp() override {
    const char* isa = std::getenv("OVL_CPU_ISA");
    if (isa != nullptr && Device().instruction_set() != isa) {
      GTEST_SKIP() << "This CPU does not run " << isa << ".";
    }
  }

  static Backend backend() {
    const char* name = std::getenv("OVL_TEST_BACKEND");
    return name != nullptr && std::string_view(name) == "portable" ? Backend::portable
                                                                   : Backend::plugin;
  }

  static Stream stream() { return Stream({.backend = backend()}); }
};

}  // namespace ovl::test
