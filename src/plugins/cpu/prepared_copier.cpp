#include "plugins/cpu/prepared_copier.hpp"

#include "plugins/cpu/threads.hpp"

namespace ovl::cpu {
namespace {

const PreparedCopier& whole(const ovl_prepared_copy* prepared) {
  return *static_cast<const PreparedCopier*>(prepared);
}

}  // namespace

PreparedCopier::PreparedCopier()
    : ovl_prepared_copy{nullptr, [](ovl_prepared_copy* self) { delete &whole(self); }} {}

bool PreparedCopier::plan(const Kernels& kernels, const ovl_copy_op& copy) {
  blocks_.plan(kernels, copy, {});
  if (blocks_.suits()) {
    run = [](const ovl_prepared_copy* self, void* to, const void* from) {
      static constexpr ovl_context kAlone{sizeof kAlone, 1, nullptr, nullptr, nullptr, 0};
      whole(self).blocks_.run(static_cast<std::byte*>(to), static_cast<const std::byte*>(from),
                              kAlone);
    };
    return is_for_one_thread(blocks_.effort());
  }
  tiles_.emplace(kernels, copy, geometry_.emplace(copy), Way{}, 1);
  run = [](const ovl_prepared_copy* self, void* to, const void* from) {
    const TileCopier& tiles = *whole(self).tiles_;
    const numeric::StandardFloatMode mode;
    tiles.run({static_cast<std::byte*>(to), static_cast<std::byte*>(const_cast<void*>(from))}, 0,
              tiles.count());
  };
  return true;
}

}  // namespace ovl::cpu
