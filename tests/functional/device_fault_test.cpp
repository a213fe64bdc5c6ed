// Which wait reports a bad index that a device found.

#include "support/expect_error.hpp"
#include "support/fake_device.hpp"
#include "support/tensors.hpp"

namespace ovl::test {
namespace {

using testing::Each;

Device fake_device() {
  fake::register_plugins();
  return Core().get_device("FAKE:0");
}

class DeviceFault : public testing::Test {
 protected:
  void TearDown() override {
    fake::drain();
    EXPECT_THAT(fake::take_violations(), testing::IsEmpty());
  }

  /// It has run when this returns, but nothing has waited for it.
  Tensor bad_gather(const Stream& on) const {
    Tensor result = gather(table_, bad_, 0, {}, on);
    fake::drain();
    return result;
  }

  Device device_ = fake_device();
  Stream first_{device_};
  Stream second_{device_};
  Tensor table_ = ones(element::i32, {3}, device_, first_);
  Tensor bad_ = full(element::i32, {1}, 9, device_, first_);
};

TEST_F(DeviceFault, AnotherStreamThatOnlySharesAnInputHearsNothing) {
  second_.wait(first_.record());
  bad_gather(first_);
  EXPECT_THAT(table_.clone({}, second_).to_vector<int>(second_), Each(1));
  EXPECT_ERROR(out_of_range, "earlier gather on FAKE:0, indices[0] is 9", first_.synchronize());
}

TEST_F(DeviceFault, AStreamThatReadsTheResultHearsItOnceAndSoDoesTheOwner) {
  const Tensor result = bad_gather(first_);
  const Event done = first_.record();
  fake::drain();
  ASSERT_TRUE(done.is_complete());
  EXPECT_ERROR(out_of_range, "indices[0] is 9", result.clone({}, second_).to_vector<int>(second_));
  second_.synchronize();
  EXPECT_ERROR(out_of_range, "indices[0] is 9", first_.synchronize());
  first_.synchronize();
}

TEST_F(DeviceFault, OnlyPinnedMemoryAndEventsThatCameLaterReportIt) {
  const Tensor earlier = table_.to(pinned(device_), first_);
  const Event before = first_.record();
  const Tensor later = bad_gather(first_).to(pinned(device_), first_);
  before.synchronize();
  EXPECT_THAT(ints(earlier), Each(1));
  EXPECT_ERROR(out_of_range, "indices[0] is 9", later.data());
}

}  // namespace
}  // namespace ovl::test
