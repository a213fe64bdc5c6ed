#include "io/stored_tensor.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <cstring>

#include "io/staging.hpp"
#include "io/tasks.hpp"

namespace ovl::io {
namespace {

// One huge page, so that two threads never clear the same one.
constexpr std::size_t kTaskBytes = std::size_t{2} << 20;

/// Turns the bytes of a contiguous tensor, as they lay in the file, into values.
void decode_in_place(const Tensor& tensor, bool swapped, const Stream& stream) {
  const element::Type type = tensor.get_element_type();
  if (type == element::boolean) {
    // Any byte but 0 is true, and C++ may read only 0 and 1 as bool.
    tensor.reinterpret(element::u8).copy_to(tensor, stream);
  } else if (swapped) {
    // The halves of a complex number are swapped one by one.
    const std::size_t word = type.alignment();
    for_each_part(bytes_of(tensor).reshape({tensor.get_byte_size() / word, word}),
                  [&](const Tensor& part) { part.slice(1, -1, kToEnd, -1).copy_to(part, stream); });
  }
}

/// Reads a stored tensor's bytes in order. Those of a zip member are inflated and checked.
class ElementReader {
 public:
  /// Only what is not in a member can skip.
  ElementReader(const StoredTensor& stored, std::uint64_t skipped)
      : file_(*stored.file),
        member_(stored.member),
        position_(member_ ? 0 : stored.offset + skipped) {
    if (member_ && member_->deflated) {
      inflate();
      position_ = stored.offset;
    } else if (member_) {
      pass_to(stored.offset);
    }
  }

  void read(void* buffer, std::size_t bytes) {
    if (inflated_) {
      std::memcpy(buffer, inflated_.data<std::uint8_t>() + position_, bytes);
    } else if (!member_) {
      file_.read(position_, buffer, bytes);
    } else {
      // Each piece is summed while it is in the cache.
      for (std::size_t done = 0; done < bytes; done += kCheckedBytes) {
        char* const piece = static_cast<char*>(buffer) + done;
        const std::size_t length = std::min(kCheckedBytes, bytes - done);
        file_.read(member_->offset + position_ + done, piece, length);
        crc_ = libdeflate_crc32(crc_, piece, length);
      }
    }
    position_ += bytes;
  }

  void finish() {
    if (member_ && !inflated_) {
      pass_to(member_->bytes);
      check_crc();
    }
  }

 private:
  static constexpr std::size_t kCheckedBytes = std::size_t{256} << 10;

  void pass_to(std::uint64_t end) {
    std::vector<char> buffer(std::min<std::uint64_t>(end - position_, kCheckedBytes));
    while (position_ < end) {
      read(buffer.data(), std::min<std::uint64_t>(end - position_, buffer.size()));
    }
  }

  void inflate() {
    const Tensor deflated(element::u8, {member_->stored_bytes});
    file_.read(member_->offset, deflated.data(), deflated.get_size());
    inflated_ = Tensor(element::u8, {member_->bytes});
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>
        inflater(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!inflater) {
      refuse(ErrorCode::out_of_memory, "there is no memory to inflate it.");
    }
    if (libdeflate_deflate_decompress(inflater.get(), deflated.data(), deflated.get_size(),
                                      inflated_.data(), inflated_.get_size(),
                                      nullptr) != LIBDEFLATE_SUCCESS) {
      refuse(ErrorCode::bad_file, "its compressed data is damaged.");
    }
    crc_ = libdeflate_crc32(0, inflated_.data(), inflated_.get_size());
    check_crc();
  }

  void check_crc() const {
    if (crc_ != member_->crc) {
      refuse(ErrorCode::bad_file, "its data is damaged: the CRC is ", std::hex, crc_,
             ", but should be ", member_->crc, ".");
    }
  }

  const InputFile& file_;
  const std::optional<Member>& member_;
  std::uint64_t position_;
  std::uint32_t crc_ = 0;
  Tensor inflated_;
};

/// Some or all of a tensor, with its axes in the file's order.
struct Piece {
  const StoredTensor* stored;
  Tensor destination;
  std::uint64_t skipped;

  void read(const Stream& stream) const {
    ElementReader reader(*stored, skipped);
    const auto read_into = [&](const Tensor& dense) {
      reader.read(dense.data(), dense.get_byte_size());
      decode_in_place(dense, stored->swapped, stream);
    };
    if (is_dense_on_host(destination)) {
      read_into(destination);
    } else {
      Tensor staging;
      for_each_part(destination, [&](const Tensor& part) {
        read_into(stage_for(staging, part));
        staging.copy_to(part, stream);
      });
    }
    reader.finish();
  }
};

/// A member's checksum runs from end to end, so it is one piece.
void add_pieces(const StoredTensor& stored, const Tensor& tensor, std::vector<Piece>& pieces) {
  const Tensor in_file_order = tensor.get_element_type().is_packed() ? bytes_of(tensor)
                               : stored.fortran_order                ? tensor.transpose()
                                                                     : tensor;
  if (stored.member || !in_file_order.is_contiguous() || tensor.get_byte_size() <= kTaskBytes) {
    pieces.push_back({&stored, in_file_order, 0});
    return;
  }
  std::uint64_t skipped = 0;
  const auto add = [&](const Tensor& part) {
    pieces.push_back({&stored, part, skipped});
    skipped += part.get_byte_size();
  };
  detail::for_each_part(kTaskBytes / tensor.get_element_type().size(), add,
                        in_file_order.reshape({in_file_order.get_size()}));
}

}  // namespace

void StoredTensor::describe_with(const std::function<void()>& describe) {
  try {
    describe();
  } catch (const Exception& error) {
    if (error.code() == ErrorCode::out_of_memory) {
      throw;
    }
    info.problem = error.what();
    problem_code = error.code();
  }
}

void StoredTensor::throw_if_problem() const {
  if (!info.problem.empty()) {
    naming_the_tensor(info.name, [&] { refuse(problem_code, info.problem); });
  }
}

std::vector<Tensor> read_tensors(std::span<const StoredTensor> stored, const Allocator& allocator,
                                 const Stream& stream) {
  std::uint64_t bytes = 0;
  for (const StoredTensor& one : stored) {
    one.throw_if_problem();
    bytes += one.info.byte_size();
  }
  std::vector<Tensor> tensors;
  std::vector<Piece> pieces;
  for (const StoredTensor& one : stored) {
    naming_the_tensor(one.info.name, [&] {
      add_pieces(one, tensors.emplace_back(one.info.type, one.info.shape, allocator, stream),
                 pieces);
    });
  }
  const Stream serial({.max_threads = 1});
  const bool shares = pieces.size() > 1 && bytes >= kTaskBytes / 4;
  run_tasks(shares ? stream : serial, pieces.size(), [&](std::size_t index) {
    const Piece& piece = pieces[index];
    const bool on_host = piece.destination.get_device().is_host();
    naming_the_tensor(piece.stored->info.name,
                      [&] { piece.read(shares && on_host ? serial : stream); });
  });
  return tensors;
}

Tensor map_tensor(const StoredTensor& stored) {
  stored.throw_if_problem();
  if (stored.member) {
    refuse(ErrorCode::unsupported,
           "an npz file cannot be mapped. Load it, or convert it to safetensors.");
  }
  const TensorInfo& info = stored.info;
  const std::uint64_t bytes = info.byte_size();
  if (stored.offset % info.type.alignment() != 0 || stored.swapped ||
      info.type == element::boolean || bytes == 0) {
    return read_tensors({&stored, 1}, {}, {}).front().as_read_only();
  }
  const std::shared_ptr<const std::byte> mapping = stored.file->map();
  Shape shape = info.shape;
  if (stored.fortran_order) {
    std::reverse(shape.begin(), shape.end());
  }
  const Tensor view =
      Tensor::wrap(info.type, shape, mapping.get() + stored.offset, bytes, {.owner = mapping});
  return stored.fortran_order ? view.transpose() : view;
}

}  // namespace ovl::io
