#pragma once

// Between cv::Mat and Tensor. Nothing is copied, and each side keeps the other's memory alive.

#include <array>
#include <limits>
#include <memory>
#include <opencv2/core.hpp>

#include "openvino_like/adaptors/detail.hpp"

namespace ovl {
namespace detail::adaptors {

inline constexpr auto kOpenCvTypes = std::to_array<TypePair<int>>({
  {element::u8, CV_8U}, {element::i8, CV_8S}, {element::u16, CV_16U}, {element::i16, CV_16S},
      {element::i32, CV_32S}, {element::f16, CV_16F}, {element::f32, CV_32F},
      {element::f64, CV_64F},
#if CV_VERSION_MAJOR >= 5
      {element::bf16, CV_16BF}, {element::boolean, CV_Bool}, {element::u32, CV_32U},
      {element::i64, CV_64S}, {element::u64, CV_64U},
#endif
});

/// A Mat releases its memory through an allocator. This one lets go of a tensor.
class MatOwner final : public cv::MatAllocator {
 public:
  static void attach(cv::Mat& mat, const Tensor& tensor) {
    // Never destroyed, as a Mat may be a global.
    static const auto* const kInstance = new MatOwner;
    auto view = std::make_unique<Tensor>(tensor.view());
    mat.u = new cv::UMatData(kInstance);
    mat.u->data = mat.u->origdata = mat.data;
    mat.u->size = static_cast<std::size_t>(mat.dataend - mat.datastart);
    mat.u->userdata = view.release();
    mat.u->refcount = 1;
  }

  cv::UMatData* allocate(int rank, const int* sizes, int type, void* data, std::size_t* steps,
                         cv::AccessFlag access, cv::UMatUsageFlags usage) const override {
    return cv::Mat::getStdAllocator()->allocate(rank, sizes, type, data, steps, access, usage);
  }
  bool allocate(cv::UMatData* data, cv::AccessFlag, cv::UMatUsageFlags) const override {
    return data != nullptr;
  }
  void deallocate(cv::UMatData* data) const override {
    delete static_cast<Tensor*>(data->userdata);
    delete data;
  }
};

}  // namespace detail::adaptors

/// A Mat or its ROI, with a last axis for the channels if there are several. A Mat that borrows its
/// memory cannot keep it alive, and neither can the result.
inline Tensor from_mat(const cv::Mat& mat) {
  using namespace detail::adaptors;
  constexpr const char* kCall = "from_mat";
  if (mat.dims == 0 && mat.empty()) {
    refuse(ErrorCode::invalid_argument, kCall,
           "the Mat holds nothing. Did reading or decoding the image fail?");
  }
  Shape shape;
  Dims<std::size_t> strides;
  for (int axis = 0; axis < mat.dims; ++axis) {
    shape.push_back(static_cast<std::size_t>(mat.size[axis]));
    strides.push_back(mat.step[axis]);
  }
  if (mat.channels() != 1) {
    shape.push_back(static_cast<std::size_t>(mat.channels()));
    strides.push_back(mat.elemSize1());
  }
  return wrap_byte_strided(kCall, our_type(kCall, kOpenCvTypes, mat.depth()), shape,
                           static_cast<void*>(mat.data), strides, std::make_shared<cv::Mat>(mat));
}

/// A writable host tensor that is row-major, with or without padding. [height, width, 1 to 4]
/// becomes an image of that many channels, a vector one column, and any other shape has one
/// channel.
inline cv::Mat to_mat(const Tensor& tensor) {
  using namespace detail::adaptors;
  constexpr const char* kCall = "to_mat";
  const int depth = their_type(kCall, kOpenCvTypes, tensor.get_element_type());
  Tensor source = tensor;
  while (source.get_shape().size() < 2) {
    source = source.unsqueeze(-1);
  }
  const Shape& shape = source.get_shape();
  const Dims<std::size_t> strides = nested_byte_strides(kCall, source);
  const bool is_image = shape.size() == 3 && shape[2] >= 1 && shape[2] <= 4;
  const int type = CV_MAKETYPE(depth, is_image ? static_cast<int>(shape[2]) : 1);
  const int rank = is_image ? 2 : static_cast<int>(shape.size());
  if (is_image && strides[1] != shape[2] * strides[2]) {
    refuse(ErrorCode::invalid_argument, kCall, "the pixels of shape ", shape, " with strides ",
           source.get_strides(), " are not adjacent. Call contiguous first.");
  }
  if (std::cmp_greater(std::ranges::max(shape), std::numeric_limits<int>::max())) {
    refuse(ErrorCode::overflow, kCall, "shape ", shape, " is too large for a Mat.");
  }
  cv::Mat mat(rank, Dims<int>(shape.begin(), shape.end()).data(), type, source.data(),
              strides.data());
  MatOwner::attach(mat, source);
  return mat;
}

}  // namespace ovl
