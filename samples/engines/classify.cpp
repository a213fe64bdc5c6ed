// From a photograph to a ResNet's top five classes, with OpenCV and ONNX Runtime. The pixels are
// touched once between the resize and the model, and all tensor memory comes from one pool.
//
// Usage: classify MODEL.onnx LABELS.txt PHOTO
// export_resnet.py writes the first two.

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <openvino_like/adaptors/onnxruntime.hpp>
#include <openvino_like/adaptors/opencv.hpp>
#include <openvino_like/openvino_like.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

constexpr int kShortSide = 256;
constexpr int kSide = 224;

ovl::Tensor preprocess(const std::string& path, const ovl::Allocator& allocator) {
  cv::Mat image = cv::imread(path);
  if (image.empty()) {
    throw std::runtime_error("Cannot read a picture from " + path);
  }
  const double factor = static_cast<double>(kShortSide) / std::min(image.rows, image.cols);
  cv::resize(image, image, {}, factor, factor, cv::INTER_AREA);

  // The centre, as RGB planes. These are all views.
  const cv::Rect centre((image.cols - kSide) / 2, (image.rows - kSide) / 2, kSide, kSide);
  const ovl::Tensor planes =
      ovl::from_mat(image(centre)).slice(2, -1, ovl::kToEnd, -1).permute({2, 0, 1});

  // ImageNet's statistics, for values from 0 to 255.
  const auto mean = ovl::from_values<float>({3, 1, 1}, {123.675F, 116.28F, 103.53F});
  const auto scale = ovl::from_values<float>({3, 1, 1}, {58.395F, 57.12F, 57.375F});
  return ovl::normalize(planes.unsqueeze(0), mean, scale, ovl::element::f32, allocator);
}

void print_top_five(const std::vector<float>& logits, const std::string& labels_path) {
  std::vector<std::string> labels;
  std::ifstream file(labels_path);
  for (std::string line; std::getline(file, line);) {
    labels.push_back(line);
  }
  if (labels.size() != logits.size() || labels.size() < 5) {
    throw std::runtime_error(labels_path + " needs a line for each of the model's classes");
  }
  std::vector<std::size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](std::size_t index) { return logits[index]; });
  const auto weight = [&](std::size_t index) { return std::exp(logits[index] - logits[order[0]]); };
  const float total = std::transform_reduce(order.begin(), order.end(), 0.0F, std::plus(), weight);
  for (std::size_t place = 0; place < 5; ++place) {
    std::cout << std::fixed << std::setprecision(1) << std::setw(5)
              << 100 * weight(order[place]) / total << "%  " << labels[order[place]] << '\n';
  }
}

void run(const std::string& model, const std::string& labels, const std::string& photo) {
  const auto pool = std::make_shared<ovl::PoolAllocator>();
  const ovl::Tensor input = preprocess(photo, pool);

  Ort::Env env;
  Ort::SessionOptions options;
  ovl::use_in_ort(pool, env, options);
  Ort::Session session(env, model.c_str(), options);

  const char* input_name = "pixel_values";
  const char* output_name = "logits";
  const Ort::Value value = ovl::to_ort_input(input);
  auto results = session.Run(Ort::RunOptions(), &input_name, &value, 1, &output_name, 1);
  print_top_five(ovl::from_ort(std::move(results[0])).to_vector<float>(), labels);
  std::cout << "The pool served " << pool->stats().allocations << " allocations.\n";
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) {
    std::cerr << "Usage: classify MODEL.onnx LABELS.txt PHOTO\n";
    return 2;
  }
  try {
    run(arguments[1], arguments[2], arguments[3]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
