#pragma once

// The words for a bad index or split.

#include <ostream>

#include "openvino_like/plugin.h"

namespace ovl::detail {

inline const char* name_of_call(const ovl_fault& fault) {
  return fault.kind == OVL_OP_GATHER    ? "gather"
         : fault.kind == OVL_OP_SCATTER ? "scatter"
                                        : "segment_reduce";
}

}  // namespace ovl::detail

inline std::ostream& operator<<(std::ostream& out, const ovl_fault& fault) {
  const bool split = fault.kind == OVL_OP_REDUCE;
  out << (split ? "splits[" : "indices[") << fault.position << "] is " << fault.value;
  if (!split) {
    return out << ", but the axis has length " << fault.highest + 1 << '.';
  }
  if (fault.value > fault.highest) {
    return out << ", but there are " << fault.highest << " rows of values.";
  }
  return fault.value < 0 ? out << ", which is negative."
                         : out << ", which falls from " << fault.lowest << '.';
}
