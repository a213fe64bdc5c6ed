// A module that uses the SDK, for guest_host.

#include <openvino_like/openvino_like.hpp>

/// An address in the runtime that did the work, or null after a wrong result.
extern "C" OVL_API const void* work() {
  static const auto kPool = std::make_shared<ovl::PoolAllocator>();
  const ovl::Tensor sevens = ovl::full(ovl::element::u8, {1024, 2048}, 7, kPool);
  const ovl::Stream plugin({.backend = ovl::Backend::plugin});
  const ovl::Tensor result = sevens.transpose().astype(ovl::element::f32, {}, plugin);
  try {
    result.reshape({1});
  } catch (const ovl::Exception&) {
    return *result[-1][-1].data<float>() == 7 ? reinterpret_cast<const void*>(&ovl::set_log_level)
                                              : nullptr;
  }
  return nullptr;
}
