// An OpenVINO request that reads our tensor and writes into our pool, with no copy on either side.
//
// Usage: openvino_request MODEL
// The model has one input and one output, of static shapes.

#include <iostream>
#include <openvino/runtime/core.hpp>
#include <openvino_like/adaptors/openvino.hpp>
#include <openvino_like/openvino_like.hpp>

namespace {

void run(const std::string& path) {
  const auto pool = std::make_shared<ovl::PoolAllocator>();
  ov::Core core;
  ov::CompiledModel model = core.compile_model(path, "CPU");
  ov::InferRequest request = model.create_infer_request();

  // Our tensor as theirs. The request keeps it alive.
  const ov::Shape& shape = model.input().get_shape();
  request.set_input_tensor(ovl::to_openvino(ovl::full(ovl::element::f32, shape, 0.5, pool)));

  // Their tensor on our allocator, and then as ours.
  const ov::Tensor output(model.output(), ovl::to_openvino(pool));
  request.set_output_tensor(output);
  request.infer();
  const ovl::Tensor result = ovl::from_openvino(output);

  std::cout << result.slice(-1, 0, 5) << "\nThe pool holds " << pool->stats().live_bytes
            << " bytes in " << pool->stats().allocations << " blocks.\n";
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) {
    std::cerr << "Usage: openvino_request MODEL\n";
    return 2;
  }
  try {
    run(arguments[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
