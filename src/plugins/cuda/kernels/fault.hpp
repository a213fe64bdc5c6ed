#pragma once

#include "openvino_like/plugin.h"
#include "plugins/cuda/kernels/block.hpp"

namespace ovl::cuda {

/// Whether an entry is good. The first thread to meet a bad one describes it.
OVL_RULE bool passes(const ovl_fault& found, ovl_fault* record) {
  if (found.state == OVL_FAULT_CLEAR) {
    return true;
  }
  volatile std::uint32_t& state = record->state;
#ifdef __CUDA_ARCH__
  const bool first = state == OVL_FAULT_CLEAR && atomicCAS(&record->state, OVL_FAULT_CLEAR,
                                                           OVL_FAULT_WRITING) == OVL_FAULT_CLEAR;
#else
  const bool first = state == OVL_FAULT_CLEAR;
#endif
  if (first) {
    record->kind = found.kind;
    record->position = found.position;
    record->value = found.value;
    record->lowest = found.lowest;
    record->highest = found.highest;
    record->tag = found.tag;
#ifdef __CUDA_ARCH__
    __threadfence_system();
#endif
    state = OVL_FAULT_WRITTEN;
  }
  return false;
}

}  // namespace ovl::cuda
