#include <opencv2/imgproc.hpp>
#include <openvino_like/adaptors/opencv.hpp>

#include "engines/model_input.hpp"
#include "support/expect_error.hpp"

namespace ovl::test {
namespace {

using testing::ElementsAre;

TEST(OpenCv, ARegionOfAMatOutlivesIt) {
  cv::Mat image(4, 5, CV_16SC3);
  std::iota(image.ptr<short>(), image.ptr<short>() + 60, short{0});
  const Tensor region = from_mat(image(cv::Rect(3, 2, 2, 2)));
  EXPECT_EQ(region.data(), image.ptr(2, 3));
  EXPECT_EQ(region.get_shape(), Shape({2, 2, 3}));
  EXPECT_EQ(image.u->refcount, 2);
  image.release();
  EXPECT_THAT(ints(region.select(2, 1)), ElementsAre(40, 43, 55, 58));
}

TEST(OpenCv, AMatAndItsRegionsKeepOurTensor) {
  const auto tracker = std::make_shared<TrackingAllocator>();
  Tensor tensor = counting({4, 5, 3}, element::u8).clone(tracker);
  cv::Mat mat = to_mat(Tensor(tensor, {1, 1, 0}, {4, 4, 3}));
  EXPECT_EQ(mat.type(), CV_8UC3);
  EXPECT_EQ(mat.data, tensor[1][1].data());
  cv::Mat corner = mat(cv::Rect(1, 1, 2, 2));
  tensor = {};
  mat.create(9, 9, CV_32F);
  EXPECT_EQ(corner.at<cv::Vec3b>(1, 1), cv::Vec3b(54, 55, 56));
  EXPECT_EQ(cv::sum(corner.getUMat(cv::ACCESS_READ))[0], 36 + 39 + 51 + 54);
  EXPECT_EQ(live_bytes(tracker), 60);
  corner.release();
  EXPECT_EQ(live_bytes(tracker), 0);
}

TEST(OpenCv, WritesItsResultIntoOurTensor) {
  const Tensor bgr = counting({6, 7, 3}, element::u8);
  const Tensor rgb(element::u8, {6, 7, 3});
  cv::Mat destination = to_mat(rgb);
  cv::cvtColor(to_mat(bgr), destination, cv::COLOR_BGR2RGB);
  EXPECT_TRUE(equal(rgb, bgr.slice(2, -1, kToEnd, -1)));
}

TEST(OpenCv, RoundTripsEveryTypeAndShape) {
  for (const auto [type, depth] : detail::adaptors::kOpenCvTypes) {
    for (const Shape& shape : {Shape{2, 3}, Shape{2, 3, 4}, Shape{3, 5, 6}, Shape{1, 3, 2, 2}}) {
      const Tensor tensor(type, shape);
      const Tensor back = from_mat(to_mat(tensor));
      EXPECT_EQ(back.get_element_type(), type);
      EXPECT_EQ(back.get_shape(), shape);
      EXPECT_EQ(back.data(), tensor.data());
    }
  }
  EXPECT_THAT(ints(from_mat(to_mat(counting({5}).slice(0, 0, 5, 2)))), ElementsAre(0, 2, 4));
  EXPECT_THAT(ints(from_mat(to_mat(counting({3, 3})).diag())), ElementsAre(0, 4, 8));
  EXPECT_EQ(to_mat(counting({})).size(), cv::Size(1, 1));
  EXPECT_EQ(from_mat(to_mat(counting({0, 3}))).get_shape(), Shape({0, 3}));
}

TEST(OpenCv, RefusesWhatItCannotShare) {
  EXPECT_ERROR(invalid_argument, "decoding", from_mat(cv::Mat()));
  EXPECT_ERROR(invalid_argument, "contiguous", to_mat(counting({2, 3}).transpose()));
  EXPECT_ERROR(invalid_argument, "not adjacent", to_mat(counting({2, 2, 4}).slice(2, 0, 3)));
  EXPECT_ERROR(read_only, "read-only", to_mat(counting({2, 2}).as_read_only()));
  EXPECT_ERROR(type_mismatch, "f8e4m3", to_mat(Tensor(element::f8e4m3, {2, 2})));
  EXPECT_ERROR(overflow, "too large", to_mat(Tensor(element::u8, {0, std::size_t{1} << 31})));
}

}  // namespace
}  // namespace ovl::test
