#pragma once

// For operations that are built on the copy, which the other suites check. It makes their inputs
// and reads their results.

#include <functional>

#include "conformance/device_test.hpp"
#include "support/expect_error.hpp"
#include "support/random_layout.hpp"
#include "support/tensors.hpp"

namespace ovl::test {

class OperationTest : public DeviceTest {
 protected:
  /// Runs `draw` with one seed after another, up to the first failure.
  void for_seeds(std::uint64_t count, const std::function<void()>& draw);

  /// Row-major on the host, with any bit patterns.
  Tensor any_bits(element::Type type, const Shape& shape);
  /// The same values in a random layout, mostly on the device.
  Tensor placed(const Tensor& values);

  /// Runs `write` on a destination that holds `before` in a random layout. Then its whole buffer
  /// must be as if `expected` had been copied in, though NaNs may differ unless `same_nans`.
  void expect_writes(const Tensor& before, const Tensor& expected,
                     const std::function<void(const Tensor&)>& write, bool same_nans = true);
  /// Checks the form that returns a tensor, or the one that takes it.
  void expect_gives(const Tensor& expected, const std::function<Tensor()>& make,
                    const std::function<void(const Tensor&)>& write, bool same_nans = true);

  Random random_{0};
  /// With a thread count of its own for each seed.
  Stream on_;

 private:
  struct Placement {
    Tensor buffer;
    std::function<Tensor(const Tensor& buffer)> view_of;
  };

  Placement place(const Tensor& values);
};

/// A byte or more for each element, in row-major order.
std::vector<std::byte> bits_of(const Tensor& tensor);
/// The reverse.
Tensor from_bits(element::Type type, const Shape& shape, const std::vector<std::byte>& bits);

}  // namespace ovl::test
