#pragma once

#include <stdexcept>
#include <string>

#include "openvino_like/export.hpp"

namespace ovl {

enum class ErrorCode {
  invalid_argument,  ///< A shape, stride, axis or pointer that the call cannot accept.
  null_tensor,       ///< A default-constructed or moved-from Tensor.
  out_of_range,      ///< An index, region or layout that leaves its tensor or buffer.
  overflow,          ///< A size or rank too large to represent.
  type_mismatch,     ///< An element type that the call cannot read, write or convert.
  read_only,         ///< A write to a read-only tensor.
  not_on_host,       ///< Device memory asked for as a host pointer.
  out_of_memory,
  unsupported,  ///< A valid request that the device or file format cannot serve.
  plugin,       ///< A plugin or device that is missing, damaged or failing.
  io,           ///< The operating system refused a file operation.
  bad_file,     ///< A file whose content is damaged or of another format.
};

/// The base of every error that the SDK raises. The message names the call, the values it received
/// and, where there is one, the remedy.
class OVL_API Exception : public std::runtime_error {
 public:
  Exception(ErrorCode code, const std::string& message);

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace ovl
