#pragma once

#include <gtest/gtest.h>

#include <openvino_like/openvino_like.hpp>
#include <string>
#include <vector>

namespace ovl::test {

struct Options {
  std::vector<std::string> devices;
  Backend backend = Backend::plugin;
  /// Also run the tests that need 12 GiB on the device.
  bool large = false;
  /// Divides the number of random cases, for slow tools such as compute-sanitizer.
  std::uint64_t fewer = 1;
  std::uint64_t seed = 0;
};

/// From the command line.
Options& options();

/// Runs once for each device, and is skipped with the reason where one is absent.
class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  const Device& device() const { return device_; }
  /// The plugin's next device, or this one if it has no other.
  Device peer() const;
  Stream stream(StreamOptions given = {}) const {
    given.backend = options().backend;
    return Stream(device_, std::move(given));
  }

 private:
  Device device_;
};

std::string name_of_test(const testing::TestParamInfo<std::string>& info);

}  // namespace ovl::test

#define ON_EVERY_DEVICE(Suite)                                                       \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(ovl::test::options().devices), \
                           ovl::test::name_of_test)
