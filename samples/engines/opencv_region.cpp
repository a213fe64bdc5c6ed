// OpenCV draws on a tensor from our pool, and we convert a region of its Mat. Nothing is copied
// between the two.

#include <iostream>
#include <opencv2/imgproc.hpp>
#include <openvino_like/adaptors/opencv.hpp>
#include <openvino_like/openvino_like.hpp>

int main() try {
  const auto pool = std::make_shared<ovl::PoolAllocator>();
  cv::Mat canvas = ovl::to_mat(ovl::zeros(ovl::element::u8, {480, 640, 3}, pool));
  cv::circle(canvas, {320, 240}, 1, {255, 128, 0}, cv::FILLED);

  // The region keeps the memory after the Mat is gone.
  const ovl::Tensor region = ovl::from_mat(canvas(cv::Rect(319, 239, 3, 3)));
  canvas.release();
  std::cout << region.permute({2, 0, 1}).astype(ovl::element::f16) << "\nThe pool still holds "
            << pool->stats().live_bytes << " bytes.\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
