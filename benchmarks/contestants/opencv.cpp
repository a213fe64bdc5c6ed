#include <algorithm>
#include <map>
#include <opencv2/dnn.hpp>
#include <opencv2/imgproc.hpp>

#include "harness.hpp"

namespace bench {
namespace {

const std::map<std::string, int> kDepths{{"u8", CV_8U},   {"i8", CV_8S},   {"i16", CV_16S},
                                         {"i32", CV_32S}, {"f16", CV_16F}, {"f32", CV_32F},
                                         {"f64", CV_64F}};

/// `pitch` is in elements.
cv::Mat image(std::byte* data, const std::string& type, std::int64_t rows, std::int64_t cols,
              std::int64_t channels, std::int64_t pitch) {
  return {static_cast<int>(rows), static_cast<int>(cols),
          CV_MAKETYPE(kDepths.at(type), static_cast<int>(channels)), data,
          static_cast<std::size_t>(pitch) * width_of(type)};
}

std::vector<Form> to_planes(const Case& c) {
  const cv::Mat source = image(c.source, c.from, c.shape[1], c.shape[2], c.shape[0], c.strides[1]);
  const std::vector<int> sizes{1, source.channels(), source.rows, source.cols};
  cv::Mat blob(sizes, kDepths.at(c.to), c.destination);
  std::vector<cv::Mat> planes;
  planes.reserve(static_cast<std::size_t>(source.channels()));
  for (int channel = 0; channel < source.channels(); ++channel) {
    planes.emplace_back(source.size(), blob.depth(), blob.ptr(0, channel));
  }
  if (c.from == c.to && c.kind == Kind::copy) {
    return {[=]() mutable { cv::split(source, planes); }};
  }
  const bool normalizes = c.kind == Kind::normalize;
  std::vector<Form> forms{[=, &c, parts = std::vector<cv::Mat>()]() mutable {
    cv::split(source, parts);
    for (std::size_t k = 0; k < parts.size(); ++k) {
      const double factor = normalizes ? 1.0 / c.scale[k] : 1;
      parts[k].convertTo(planes[k], blob.depth(), factor, normalizes ? -c.mean[k] * factor : 0);
    }
  }};
  if (c.from == "u8" && c.to == "f32" && source.channels() >= 3 && source.channels() <= 4) {
    // It has one scale for all channels, so its normalising is not checked.
    const Form form = [=]() mutable {
      cv::dnn::blobFromImage(source, blob, normalizes ? 1 / 57.12 : 1, {},
                             cv::Scalar::all(normalizes ? 103.53 : 0));
    };
    forms.push_back(normalizes ? unchecked(form) : form);
  }
  return forms;
}

/// For shape [rows, cols, channels].
std::vector<Form> to_image(const Case& c, const Lengths& shape, const Lengths& strides) {
  const std::int64_t channels = shape[2];
  cv::Mat result = image(c.destination, c.to, shape[0], shape[1], channels, shape[1] * channels);
  const bool has_pixels = channels == 1 || strides[2] == 1;
  if (has_pixels && strides[1] == channels && strides[0] >= shape[1] * channels) {
    const cv::Mat source = image(c.source, c.from, shape[0], shape[1], channels, strides[0]);
    return {[=]() mutable { source.convertTo(result, result.depth()); }};
  }
  if (c.from != c.to) {
    return {};
  }
  if (has_pixels && strides[0] == channels && strides[1] >= shape[0] * channels) {
    const cv::Mat source = image(c.source, c.from, shape[1], shape[0], channels, strides[1]);
    return {[=]() mutable { cv::transpose(source, result); }};
  }
  if (channels > 1 && strides[1] == 1 && strides[0] >= shape[1] && strides[2] > 0) {
    std::vector<cv::Mat> planes;
    for (std::int64_t k = 0; k < channels; ++k) {
      planes.push_back(
          image(c.source + k * strides[2] * static_cast<std::int64_t>(width_of(c.from)), c.from,
                shape[0], shape[1], 1, strides[0]));
    }
    return {[=]() mutable { cv::merge(planes, result); }};
  }
  const bool swaps = strides[2] == -1 && strides[1] == 3;
  if (c.from == "u8" && channels == 3 && (swaps || (has_pixels && strides[1] == 4)) &&
      strides[0] >= shape[1] * strides[1]) {
    const cv::Mat source =
        image(c.source - (swaps ? 2 : 0), c.from, shape[0], shape[1], strides[1], strides[0]);
    return {[=]() mutable {
      cv::cvtColor(source, result, swaps ? cv::COLOR_BGR2RGB : cv::COLOR_RGBA2RGB);
    }};
  }
  return {};
}

}  // namespace

std::string version() { return CV_VERSION; }

std::vector<Form> forms_of(const Case& c) {
  if (!kDepths.contains(c.from) || !kDepths.contains(c.to) || c.shape.size() > 3 ||
      !c.has_dense_result()) {
    return {};
  }
  std::vector<Form> forms;
  if (c.is_image_to_planes() && c.strides[2] == c.shape[0]) {
    forms = to_planes(c);
  } else if (c.kind == Kind::copy && (c.shape.size() < 3 || c.shape[2] <= 8)) {
    Lengths shape = c.shape;
    Lengths strides = c.strides;
    if (shape.size() == 1) {
      strides.insert(strides.begin(), shape[0]);
      shape.insert(shape.begin(), 1);
    }
    shape.resize(3, 1);
    strides.resize(3, 1);
    forms = to_image(c, shape, strides);
  }
  // It has no kernel for some widths and pairs of types.
  std::erase_if(forms, [](const Form& form) {
    try {
      form.once();
      return false;
    } catch (const cv::Exception&) {
      return true;
    }
  });
  return forms;
}

}  // namespace bench
