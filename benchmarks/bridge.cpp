// Lets bridge.py run the SDK in a C++ loop, on memory and a stream that Python owns.

#include <algorithm>
#include <functional>
#include <map>
#include <openvino_like/openvino_like.hpp>
#include <string>

namespace {

/// The same layout as Buffer in bridge.py.
struct Buffer {
  void* base;
  std::size_t bytes;
  const char* type;
  /// "device", "pinned" or "pageable".
  const char* place;
  std::size_t offset;
  std::size_t rank;
  const std::int64_t* shape;
  const std::int64_t* strides;
};

struct Bridge {
  ovl::Device device;
  ovl::Stream stream;
  std::function<void()> job;
  std::string error;
};

Bridge& bridge() {
  static auto* const state = new Bridge;
  return *state;
}

ovl::Tensor wrap(const Buffer& buffer) {
  const std::string place = buffer.place;
  const ovl::MemorySpace space = place == "device"   ? bridge().device
                                 : place == "pinned" ? ovl::pinned(bridge().device)
                                                     : ovl::MemorySpace();
  return ovl::Tensor::wrap(ovl::element::named(buffer.type),
                           {buffer.shape, buffer.shape + buffer.rank}, buffer.base, buffer.bytes,
                           {.strides = {buffer.strides, buffer.strides + buffer.rank},
                            .offset = buffer.offset,
                            .space = space});
}

/// `tensors` are the destination and the inputs. With `makes_new`, the result is a new tensor
/// instead.
std::function<void()> job_for(const std::string& kind, const std::vector<ovl::Tensor>& tensors,
                              int axis, std::size_t block, bool makes_new) {
  using namespace ovl;
  using Job = std::function<void()>;
  const Stream on = bridge().stream;
  const Tensor& to = tensors[0];
  const element::Type type = to.get_element_type();
  const std::vector<Tensor> inputs(tensors.begin() + 1, tensors.end());
  const Tensor& x = inputs[0];
  const Tensor y = inputs.size() > 1 ? inputs[1] : Tensor();
  const Tensor z = inputs.size() > 2 ? inputs[2] : Tensor();
  const Quantization scaling{y, z, axis, block};
  const Reduction reduction = kind == "max"    ? Reduction::max
                              : kind == "mean" ? Reduction::mean
                                               : Reduction::sum;
  const std::pair<Job, Job> reduce{[=] { segment_reduce(x, y, to, reduction, on); },
                                   [=] { segment_reduce(x, y, reduction, {}, on); }};
  const auto append = [=] {
    TensorList list(x.get_shape(), type, bridge().device);
    for (std::size_t count = to.get_shape()[0]; count > 0; --count) {
      list.push_back(x, on);
    }
    return list.as_tensor();
  };
  const std::map<std::string, std::pair<Job, Job>> jobs{
      {"create",
       {[=, allocator = Allocator(bridge().device)] {
          const Tensor created(type, x.get_shape(), allocator, on);
        },
        {}}},
      {"copy", {[=] { x.copy_to(to, on); }, [=] { x.astype(type, {}, on); }}},
      {"normalize", {[=] { normalize(x, y, z, to, on); }, {}}},
      {"quantize",
       {[=] { quantize(x, scaling, to, on); }, [=] { quantize(x, scaling, type, {}, on); }}},
      {"dequantize",
       {[=] { dequantize(x, scaling, to, on); }, [=] { dequantize(x, scaling, type, {}, on); }}},
      {"gather", {[=] { gather(x, y, to, axis, on); }, [=] { gather(x, y, axis, {}, on); }}},
      {"scatter", {[=] { scatter(x, y, to, axis, on); }, {}}},
      {"repeat", {[=] { repeat(x, y, to, axis, on); }, [=] { repeat(x, y, axis, {}, on); }}},
      {"concat", {[=] { concat(inputs, to, axis, on); }, [=] { concat(inputs, axis, {}, on); }}},
      {"stack", {[=] { stack(inputs, to, axis, on); }, {}}},
      {"fill", {[=] { to.fill(3, on); }, {}}},
      {"sum", reduce},
      {"mean", reduce},
      {"max", reduce},
      {"allclose", {[=] { to.fill(allclose(x, y, {}, on), on); }, [=] { allclose(x, y, {}, on); }}},
      {"equal", {[=] { to.fill(equal(x, y, on), on); }, [=] { equal(x, y, on); }}},
      {"append", {[=] { append().copy_to(to, on); }, append}}};
  return makes_new ? jobs.at(kind).second : jobs.at(kind).first;
}

/// Null, or the error.
const char* guarded(const std::function<void()>& body) {
  try {
    body();
    return nullptr;
  } catch (const std::exception& error) {
    bridge().error = error.what();
    return bridge().error.c_str();
  }
}

}  // namespace

extern "C" {

OVL_API const char* bridge_open(const char* device, void* native_stream) {
  return guarded([&] {
    bridge().device = ovl::Core().get_device(device);
    bridge().stream = bridge().device.is_host()
                          ? ovl::Stream()
                          : ovl::Stream::borrow(bridge().device, native_stream);
  });
}

OVL_API const char* bridge_prepare(const char* kind, const Buffer* buffers, int count, int axis,
                                   int block, bool makes_new) {
  return guarded([&] {
    std::vector<ovl::Tensor> tensors;
    std::transform(buffers, buffers + count, std::back_inserter(tensors), wrap);
    bridge().job = job_for(kind, tensors, axis, static_cast<std::size_t>(block), makes_new);
  });
}

OVL_API const char* bridge_run(std::size_t times) {
  return guarded([&] {
    for (std::size_t turn = 0; turn < times; ++turn) {
      bridge().job();
    }
  });
}
}
