#pragma once

#include <cxxabi.h>
#include <unistd.h>

namespace ovl::detail {

/// Calls code that may take Python's GIL. Before 3.14, an interpreter that is ending unwinds such a
/// thread, which through a destructor would abort. It is left to sleep instead, as from 3.14 on.
template <class Call>
auto call_or_sleep(const Call& call) {
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    while (true) {
      pause();
    }
  }
}

}  // namespace ovl::detail
