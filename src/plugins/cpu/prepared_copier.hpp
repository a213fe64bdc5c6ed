#pragma once

#include <optional>

#include "plugins/cpu/block_copier.hpp"
#include "plugins/cpu/tile_copier.hpp"

namespace ovl::cpu {

/// A copy that the runtime keeps, and runs on its own thread at any addresses.
class PreparedCopier : public ovl_prepared_copy {
 public:
  PreparedCopier();
  PreparedCopier(const PreparedCopier&) = delete;
  PreparedCopier& operator=(const PreparedCopier&) = delete;
  ~PreparedCopier() = default;

  /// False if more threads would be faster.
  bool plan(const Kernels& kernels, const ovl_copy_op& copy);

 private:
  BlockCopier blocks_;
  std::optional<Geometry> geometry_;
  std::optional<TileCopier> tiles_;
};

}  // namespace ovl::cpu
