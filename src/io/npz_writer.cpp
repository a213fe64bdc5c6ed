// libzip lays the archive out, and asks for each member as it comes to it. Members to compress are
// then prepared several at a time, by libdeflate on threads.

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <deque>

#include "io/npy_header.hpp"
#include "io/npz.hpp"
#include "io/staging.hpp"
#include "io/tasks.hpp"
#include "io/zip_source.hpp"

namespace ovl::io {
namespace {

class OutputSource : public ZipSource {
 public:
  OutputSource(std::exception_ptr& failure, ReplacingFile& file)
      : ZipSource(failure, ZIP_SOURCE_SUPPORTS_WRITABLE), file_(file) {}

 private:
  zip_int64_t answer(zip_source_cmd_t command, void* data, zip_uint64_t length) override {
    switch (command) {
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = 0;
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_WRITE:
        write(static_cast<const char*>(data), length);
        return static_cast<zip_int64_t>(length);
      case ZIP_SOURCE_SEEK_WRITE:
        return seek(position_, file_.size(), data, length);
      case ZIP_SOURCE_TELL_WRITE:
        return static_cast<zip_int64_t>(position_);
      default:
        return 0;
    }
  }

  /// libzip goes back to each member's header, when it knows the checksum.
  void write(const char* data, std::size_t bytes) {
    const std::size_t again = std::min<std::uint64_t>(bytes, file_.size() - position_);
    file_.overwrite(position_, data, again);
    file_.write(data + again, bytes - again);
    position_ += bytes;
  }

  ReplacingFile& file_;
  std::uint64_t position_ = 0;
};

class MemberSource : public ZipSource {
 public:
  /// `prepare` must call `take`, and `deflate` if it is to be compressed.
  MemberSource(std::exception_ptr& failure, const TensorInfo& entry, std::function<void()> prepare)
      : ZipSource(failure, ZIP_SOURCE_SUPPORTS_READABLE),
        header_(format_npy_header(entry.type, entry.shape)),
        bytes_(header_.size() + entry.byte_size()),
        prepare_(std::move(prepare)) {}

  std::uint64_t bytes() const { return bytes_; }

  void take(const Tensor& tensor, bool whole, const Stream& stream) {
    prepare_ = nullptr;
    if (!whole && is_dense_on_host(tensor)) {
      body_ = tensor;
      return;
    }
    body_ = Tensor(element::u8, {bytes_});
    char* next = std::copy(header_.begin(), header_.end(), static_cast<char*>(body_.data()));
    header_.clear();
    write_elements(tensor, stream, [&](const void* data, std::size_t bytes) {
      next = std::copy_n(static_cast<const char*>(data), bytes, next);
    });
  }

  /// After taking it whole.
  void deflate() {
    // zlib's default, and so NumPy's.
    constexpr int kLevel = 6;
    const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> deflater(
        libdeflate_alloc_compressor(kLevel), libdeflate_free_compressor);
    if (!deflater) {
      throw std::bad_alloc();
    }
    const Tensor room(element::u8, {libdeflate_deflate_compress_bound(deflater.get(), bytes_)});
    const std::size_t used = libdeflate_deflate_compress(deflater.get(), body_.data(), bytes_,
                                                         room.data(), room.get_size());
    crc_ = libdeflate_crc32(0, body_.data(), bytes_);
    body_ = room.slice(0, 0, static_cast<std::int64_t>(used));
    deflated_bytes_ = used;
  }

 private:
  zip_int64_t answer(zip_source_cmd_t command, void* data, zip_uint64_t length) override {
    if (command == ZIP_SOURCE_STAT || command == ZIP_SOURCE_OPEN) {
      if (const auto prepare = std::exchange(prepare_, nullptr)) {
        prepare();
      }
    }
    switch (command) {
      case ZIP_SOURCE_STAT:
        describe(*static_cast<zip_stat_t*>(data));
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_OPEN:
        unread_ = {header_,
                   {static_cast<const char*>(body_.data<const void>()), body_.get_byte_size()}};
        return 0;
      case ZIP_SOURCE_READ: {
        std::string_view& rest = unread_[unread_[0].empty() ? 1 : 0];
        const std::size_t count = rest.copy(static_cast<char*>(data), length);
        rest.remove_prefix(count);
        return static_cast<zip_int64_t>(count);
      }
      case ZIP_SOURCE_CLOSE:
        body_ = {};
        return 0;
      default:
        return 0;
    }
  }

  void describe(zip_stat_t& status) const {
    status.size = bytes_;
    status.valid |= ZIP_STAT_SIZE;
    if (deflated_bytes_ != 0) {
      status.comp_size = deflated_bytes_;
      status.comp_method = ZIP_CM_DEFLATE;
      status.crc = crc_;
      status.valid |= ZIP_STAT_COMP_SIZE | ZIP_STAT_COMP_METHOD | ZIP_STAT_CRC;
    }
  }

  std::string header_;
  std::uint64_t bytes_;
  std::function<void()> prepare_;
  Tensor body_;
  std::uint64_t deflated_bytes_ = 0;
  std::uint32_t crc_ = 0;
  std::array<std::string_view, 2> unread_;
};

class Writer {
 public:
  Writer(std::span<const TensorInfo> entries, const Producer& produce, bool compress,
         const Stream& stream)
      : entries_(entries), produce_(produce), compress_(compress), stream_(stream) {
    for (std::size_t index = 0; index < entries.size(); ++index) {
      naming_the_tensor(entries[index].name, [&] {
        members_.emplace_back(failure_, entries[index], [this, index] { prepare_from(index); });
      });
      bytes_ += members_.back().bytes();
      batch_bytes_ = std::max(batch_bytes_, members_.back().bytes());
    }
  }

  void write(const std::filesystem::path& path) {
    ReplacingFile file(path, compress_ ? 0 : bytes_);
    if (entries_.empty()) {
      // libzip writes nothing for this. It is a directory's end record, all zeros after its mark.
      const std::array<char, 22> end{'P', 'K', 5, 6};
      file.write(end.data(), end.size());
    } else {
      OutputSource output(failure_, file);
      ZipError error;
      ZipArchive archive = output.open(ZIP_CREATE | ZIP_TRUNCATE, error);
      for (std::size_t index = 0; archive && index < entries_.size(); ++index) {
        naming_the_tensor(entries_[index].name, [&] { add(archive.get(), index); });
      }
      if (!archive || zip_close(archive.get()) != 0) {
        output.rethrow();
        refuse(ErrorCode::io, "cannot write it: ",
               reason_for(archive ? zip_get_error(archive.get()) : error.get()), ".");
      }
      static_cast<void>(archive.release());
    }
    file.commit();
  }

 private:
  void add(zip_t* archive, std::size_t index) {
    const std::string name = entries_[index].name + ".npy";
    zip_source_t* source = members_[index].create();
    errno = 0;
    const bool fits = name.size() <= 65535 && name.find('\0') == std::string::npos;
    if (!fits || zip_file_add(archive, name.c_str(), source,
                              is_ascii(name) ? ZIP_FL_ENC_CP437 : ZIP_FL_ENC_UTF_8) < 0) {
      zip_source_free(source);
      throw_if_out_of_memory(zip_get_error(archive));
      refuse(ErrorCode::invalid_argument,
             "a name in an npz file must be UTF-8 of under 64 KiB, with no NUL, and with control "
             "characters only if all of it is ASCII.");
    }
    // Dated as NumPy dates them, so that equal tensors give equal files.
    constexpr zip_uint16_t kNewYear1980 = 0x21;
    // libzip's default would let anyone write to what is unpacked.
    constexpr zip_uint32_t kOrdinaryFile = 0100644U << 16;
    if (zip_file_set_dostime(archive, index, 0, kNewYear1980, 0) != 0 ||
        zip_file_set_external_attributes(archive, index, 0, ZIP_OPSYS_UNIX, kOrdinaryFile) != 0 ||
        (!compress_ && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0)) {
      refuse(ErrorCode::io, "cannot add it: ", reason_for(zip_get_error(archive)), ".");
    }
  }

  void prepare_from(std::size_t first) {
    std::vector<MemberSource*> batch;
    std::uint64_t bytes = 0;
    for (std::size_t index = first;
         index < members_.size() && (bytes += members_[index].bytes()) <= batch_bytes_ &&
         (compress_ || batch.empty());
         ++index) {
      members_[index].take(produce_(entries_[index]), compress_, stream_);
      batch.push_back(&members_[index]);
    }
    if (compress_) {
      std::stable_sort(batch.begin(), batch.end(), [](const auto* left, const auto* right) {
        return left->bytes() > right->bytes();
      });
      run_tasks(stream_, batch.size(), [&](std::size_t index) { batch[index]->deflate(); });
    }
  }

  std::span<const TensorInfo> entries_;
  const Producer& produce_;
  bool compress_;
  const Stream& stream_;
  std::exception_ptr failure_;
  std::deque<MemberSource> members_;
  std::uint64_t bytes_ = 0;
  /// The most that is held at once: this, or the largest member.
  std::uint64_t batch_bytes_ = std::uint64_t{64} << 20;
};

}  // namespace

void write_npz(const std::filesystem::path& path, std::span<const TensorInfo> entries,
               const Producer& produce, bool compress, const Stream& stream) {
  Writer(entries, produce, compress, stream).write(path);
}

}  // namespace ovl::io
