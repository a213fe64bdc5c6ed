// An engine's first step: from a camera frame that it does not own to a model's input, in one pass.
//
// Usage: preprocess RESULT.npy [IMAGE.npy]
// The image is u8 with shape [height, width, 3], or 4 for RGBA. Without one, a frame is generated.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <memory>
#include <new>
#include <openvino_like/openvino_like.hpp>
#include <stdexcept>
#include <vector>

namespace {

/// Stands in for the engine's own allocator.
class EngineAllocator : public ovl::AllocatorImpl {
 public:
  void* allocate(std::size_t bytes, std::size_t alignment) override {
    ++blocks;
    total_bytes += bytes;
    return ::operator new (bytes, std::align_val_t{alignment});
  }
  void deallocate(void* block, std::size_t /*bytes*/, std::size_t alignment) override {
    ::operator delete (block, std::align_val_t{alignment});
  }
  bool is_equal(const AllocatorImpl& other) const noexcept override { return this == &other; }

  std::size_t blocks = 0;
  std::size_t total_bytes = 0;
};

/// Stands in for the camera driver's buffer.
struct Frame {
  ovl::Shape shape;
  std::vector<std::uint8_t> pixels;
};

Frame generate_frame() {
  Frame frame{{1080, 1920, 3}, {}};
  for (std::size_t index = 0; index < ovl::shape_size(frame.shape); ++index) {
    frame.pixels.push_back(static_cast<std::uint8_t>(index / 24 + index % 3 * 85));
  }
  return frame;
}

Frame load_frame(const char* path) {
  const ovl::Tensor image = ovl::load(path);
  const ovl::Shape& shape = image.get_shape();
  if (image.get_element_type() != ovl::element::u8 || shape.size() != 3 || shape[2] < 3 ||
      shape[2] > 4) {
    std::cerr << path << " holds " << image.get_element_type() << ' ' << shape << ".\n";
    throw std::runtime_error("The image must be u8 [height,width,3] or [height,width,4].");
  }
  return {shape, image.to_vector<std::uint8_t>()};
}

void run(const Frame& camera, const char* result_path) {
  // Wrap the frame, view its central square, and put the channels first. Nothing is copied.
  const ovl::Tensor frame =
      ovl::Tensor::wrap(ovl::element::u8, camera.shape, camera.pixels.data(), camera.pixels.size());
  const std::size_t side = std::min({camera.shape[0], camera.shape[1], std::size_t{640}});
  const std::size_t top = (camera.shape[0] - side) / 2;
  const std::size_t left = (camera.shape[1] - side) / 2;
  const ovl::Tensor region(frame, {top, left, 0}, {top + side, left + side, 3});
  const ovl::Tensor planes = region.permute({2, 0, 1});

  // ImageNet's statistics, for values from 0 to 255.
  const ovl::Tensor mean = ovl::from_values<float>({3, 1, 1}, {123.675F, 116.28F, 103.53F});
  const ovl::Tensor scale = ovl::from_values<float>({3, 1, 1}, {58.395F, 57.12F, 57.375F});

  // The model's input lives in the engine's memory, and is written once for each frame.
  const auto engine = std::make_shared<EngineAllocator>();
  const ovl::Tensor input(ovl::element::f32, {1, 3, side, side}, engine);
  const ovl::Stream stream(ovl::StreamOptions{});
  std::vector<std::chrono::duration<double, std::micro>> times(101);
  for (auto& time : times) {
    const auto start = std::chrono::steady_clock::now();
    ovl::normalize(planes, mean, scale, input, stream);
    time = std::chrono::steady_clock::now() - start;
  }
  std::sort(times.begin(), times.end());
  ovl::save(result_path, input);

  std::cout << "Frame:       u8 " << frame.get_shape() << ", region " << region.get_shape()
            << " at row " << top << ", column " << left << '\n'
            << "Back end:    "
            << (stream.last_backend() == ovl::Backend::plugin ? "CPU plugin" : "portable executor")
            << ", instruction set " << input.get_device().instruction_set() << '\n'
            << "Allocations: " << engine->blocks << " from the engine, " << engine->total_bytes
            << " bytes\n"
            << "Time:        " << static_cast<long>(times[times.size() / 2].count())
            << " us a frame, the median of " << times.size() << '\n'
            << "Result:      f32 " << input.get_shape() << " in " << result_path << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2 || argc > 3 || argv[1][0] == '-') {
    std::cerr << "Usage: preprocess RESULT.npy [IMAGE.npy]\n";
    return 2;
  }
  try {
    const Frame camera = argc == 3 ? load_frame(argv[2]) : generate_frame();
    const std::vector<std::string> devices = ovl::Core().get_available_devices();
    std::cout << "Devices:    ";
    for (const std::string& device : devices) {
      std::cout << ' ' << device;
    }
    std::cout << '\n';
    run(camera, argv[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
