#pragma once

// What the manual's examples take for granted. Each runs as a member of a fresh one of these.

#include <cstdlib>
#include <new>
#include <openvino_like/io.hpp>
#include <openvino_like/openvino_like.hpp>

struct ThreadPool {
  static std::size_t size() { return 2; }
  static void run(std::size_t count, const std::function<void(std::size_t)>& task) {
    for (std::size_t index = 0; index < count; ++index) {
      task(index);
    }
  }
};

struct Surroundings {
  Surroundings() {
    ovl::save("photo.npy", region);
    ovl::save_archive("model.safetensors.index.json", {{"wte.weight", table}});
  }

  static void run_model(void* /*input*/, void* /*stream*/) {}

  std::shared_ptr<std::vector<std::uint8_t>> frame =
      std::make_shared<std::vector<std::uint8_t>>(1080 * 5824);
  void* pixels = frame->data();
  std::size_t bytes = frame->size();
  std::size_t tokens = 8, heads = 2, width = 4;
  ThreadPool pool;
  ovl::Allocator allocator, engine_allocator;
  ovl::Device gpu = ovl::Core().get_device("CUDA:0");
  ovl::Stream engine_stream{gpu}, stream{gpu};
  void* engine_cuda_stream = engine_stream.native_handle();

  ovl::Tensor region = ovl::ones(ovl::element::u8, {640, 640, 3});
  ovl::Tensor mean = ovl::ones(ovl::element::f32, {3, 1, 1}), scale = mean;
  ovl::Tensor table = ovl::ones(ovl::element::f32, {2, 4}), source = table,
              destination = table.clone();
  ovl::Tensor indices = ovl::from_values({2}, {1, 0});
  ovl::Tensor weights = ovl::ones(ovl::element::f32, {4, 256});
  ovl::Tensor scales = ovl::ones(ovl::element::f16, {4, 2});
  ovl::Tensor zeros = ovl::zeros(ovl::element::u4_packed, {4, 2});
  ovl::Tensor key = ovl::ones(ovl::element::f16, {heads, width}, gpu);
};
