#pragma once

// Every format's reader comes down to a list of these.

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "io/file.hpp"
#include "openvino_like/io.hpp"

namespace ovl::io {

/// A zip member, whose place and size have been checked against the file.
struct Member {
  std::uint64_t offset;
  std::uint64_t stored_bytes;
  std::uint64_t bytes;
  std::uint32_t crc;
  bool deflated;
};

struct StoredTensor {
  TensorInfo info;
  /// Of `info.problem`.
  ErrorCode problem_code = ErrorCode::bad_file;
  std::shared_ptr<const InputFile> file{};
  std::optional<Member> member{};
  /// Of the elements, in the member or else in the file. They have been checked to fit.
  std::uint64_t offset = 0;
  bool swapped = false;
  bool fortran_order = false;

  /// Runs `describe`, and keeps what it throws as the problem.
  void describe_with(const std::function<void()>& describe);
  void throw_if_problem() const;
};

struct Contents {
  std::vector<StoredTensor> tensors;
  Metadata metadata{};
};

std::vector<Tensor> read_tensors(std::span<const StoredTensor> stored, const Allocator& allocator,
                                 const Stream& stream);
Tensor map_tensor(const StoredTensor& stored);

}  // namespace ovl::io
