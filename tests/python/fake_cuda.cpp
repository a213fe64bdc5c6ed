#include "support/fake_device.hpp"

extern "C" OVL_API const ovl_plugin* ovl_get_plugin() {
  static const ovl_plugin kTable = ovl::test::fake::table("CUDA");
  return &kTable;
}
