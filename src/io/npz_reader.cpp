// libzip reads the directory and each member's npy header. The data is read without it, which lets
// threads share the file and libdeflate do the inflating and the checksums.

#include <algorithm>
#include <unordered_map>

#include "io/npy.hpp"
#include "io/npy_header.hpp"
#include "io/npz.hpp"
#include "io/zip_source.hpp"

namespace ovl::io {
namespace {

class FileSource : public ZipSource {
 public:
  FileSource(std::exception_ptr& failure, const InputFile& file)
      : ZipSource(failure, ZIP_SOURCE_SUPPORTS_SEEKABLE), file_(file) {}

  std::uint64_t position() const { return position_; }

 private:
  zip_int64_t answer(zip_source_cmd_t command, void* data, zip_uint64_t length) override {
    switch (command) {
      case ZIP_SOURCE_READ:
        length = std::min(length, file_.size() - position_);
        file_.read(position_, data, length);
        position_ += length;
        return static_cast<zip_int64_t>(length);
      case ZIP_SOURCE_SEEK:
        return seek(position_, file_.size(), data, length);
      case ZIP_SOURCE_TELL:
        return static_cast<zip_int64_t>(position_);
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = file_.size();
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      default:
        return 0;
    }
  }

  const InputFile& file_;
  std::uint64_t position_ = 0;
};

class Directory {
 public:
  explicit Directory(const std::shared_ptr<const InputFile>& file)
      : file_(file), source_(failure_, *file), archive_(source_.open(ZIP_RDONLY, error_)) {
    source_.rethrow();
    if (!archive_) {
      throw_if_out_of_memory(error_.get());
      refuse(
          ErrorCode::bad_file,
          zip_error_code_zip(error_.get()) == ZIP_ER_NOZIP
              ? "the file is truncated: it starts as a zip archive, but "
                "has no directory at its end."
              : detail::compose("its zip directory is damaged: ", reason_for(error_.get()), "."));
    }
  }

  Contents read() {
    Contents contents;
    std::unordered_map<std::string, std::size_t> places;
    std::string other_file;
    const auto count = static_cast<zip_uint64_t>(zip_get_num_entries(archive_.get(), 0));
    // libzip 1.7 may take an empty archive's end within a member's data for the real one.
    if (count == 0 && file_->read_some(0, 4) == "PK\3\4") {
      refuse(ErrorCode::bad_file, "its zip directory is damaged: it lists none of the members.");
    }
    for (zip_uint64_t index = 0; index < count; ++index) {
      zip_stat_t status;
      if (zip_stat_index(archive_.get(), index, 0, &status) != 0) {
        fail_with(zip_get_error(archive_.get()));
      }
      const char* raw_name = zip_get_name(archive_.get(), index, ZIP_FL_ENC_RAW);
      std::string name = raw_name != nullptr && is_ascii(raw_name) ? raw_name : status.name;
      if ((name.ends_with('/') && status.size == 0) ||
          (name.starts_with("__MACOSX/") && name.find("/._") != std::string::npos)) {
        continue;
      }
      // NumPy knows an array by its content. One that is named as an array, or whose content cannot
      // be read, must not go missing unseen.
      const bool is_named = name.ends_with(".npy");
      name.resize(name.size() - (is_named ? 4 : 0));
      bool is_other = false;
      StoredTensor stored{.info = {name, {}, {}}, .file = file_};
      stored.describe_with([&] { describe(status, stored, is_other); });
      if (is_other && !is_named) {
        other_file = other_file.empty() || name.ends_with(".pkl") ? name : other_file;
      } else if (const auto [place, is_new] = places.emplace(name, contents.tensors.size());
                 is_new) {
        contents.tensors.push_back(std::move(stored));
      } else {
        contents.tensors[place->second] = std::move(stored);
      }
    }
    if (contents.tensors.empty() && !other_file.empty()) {
      refuse(ErrorCode::bad_file, "it is a zip archive with no npy arrays, only files such as ",
             quoted_name(other_file), ".",
             other_file.ends_with(".pkl")
                 ? " A PyTorch checkpoint is pickled and never loaded. Save it as safetensors."
                 : "");
    }
    return contents;
  }

 private:
  using OpenMember = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

  [[noreturn]] void fail_with(zip_error_t* error) const {
    source_.rethrow();
    refuse(ErrorCode::bad_file, "its zip member is damaged: ", reason_for(error), ".");
  }

  OpenMember open(zip_uint64_t index, zip_flags_t flags) const {
    OpenMember member(zip_fopen_index(archive_.get(), index, flags), zip_fclose);
    if (!member) {
      fail_with(zip_get_error(archive_.get()));
    }
    return member;
  }

  std::string read_next(const OpenMember& member, std::size_t bytes) const {
    std::string text(bytes, '\0');
    const zip_int64_t count = zip_fread(member.get(), text.data(), bytes);
    if (count < 0) {
      fail_with(zip_file_get_error(member.get()));
    }
    text.resize(static_cast<std::size_t>(count));
    return text;
  }

  /// No checksum covers a name, but it stands a second time in the header before the member's data.
  void check_local_name(zip_uint64_t index, std::uint64_t data_offset) const {
    const char* const raw_name = zip_get_name(archive_.get(), index, ZIP_FL_ENC_RAW);
    const std::string_view name = raw_name != nullptr ? raw_name : "";
    const auto is_within = [&](std::uint64_t extra_bytes) {
      const std::uint64_t bytes = std::min(data_offset, name.size() + extra_bytes);
      return file_->read_some(data_offset - bytes, bytes).find(name) != std::string::npos;
    };
    if (!is_within(64) && !is_within(65535)) {
      refuse(ErrorCode::bad_file,
             "its zip member is damaged: the directory and its own header give different names.");
    }
  }

  void describe(const zip_stat_t& status, StoredTensor& stored, bool& is_other) const {
    errno = 0;
    const bool deflated = status.comp_method == ZIP_CM_DEFLATE;
    if (status.encryption_method != ZIP_EM_NONE ||
        (!deflated && status.comp_method != ZIP_CM_STORE)) {
      refuse(ErrorCode::unsupported,
             "it is encrypted, or compressed by a method other than deflate.");
    }
    const OpenMember content = open(status.index, 0);
    if (read_next(content, kNpyMagic.size()) != kNpyMagic) {
      is_other = true;
      refuse(ErrorCode::bad_file, "it is not an npy array.");
    }
    describe_npy([&](std::size_t bytes) { return read_next(content, bytes); }, status.size, stored);

    // libzip does not say where a member's data starts, but reading one byte of it shows that.
    read_next(open(status.index, ZIP_FL_COMPRESSED), 1);
    const std::uint64_t offset = source_.position() - 1;
    constexpr std::uint64_t kBestDeflateRatio = 1032;
    if (status.comp_size > file_->size() - offset ||
        (deflated ? status.size / kBestDeflateRatio > status.comp_size
                  : status.size != status.comp_size)) {
      refuse(ErrorCode::bad_file, "the file is truncated or damaged: it cannot hold the member's ",
             status.size, " bytes.");
    }
    // Inflating takes memory for the whole member.
    constexpr std::uint64_t kMostTrailingBytes = 65536;
    if (status.size - stored.offset - stored.info.byte_size() > kMostTrailingBytes) {
      refuse(ErrorCode::bad_file, "its zip member is damaged: it has ", status.size,
             " bytes for an array of ", stored.info.byte_size(), ".");
    }
    check_local_name(status.index, offset);
    stored.member = {offset, status.comp_size, status.size, status.crc, deflated};
  }

  const std::shared_ptr<const InputFile>& file_;
  std::exception_ptr failure_;
  ZipError error_;
  FileSource source_;
  ZipArchive archive_;
};

}  // namespace

Contents open_npz(const std::shared_ptr<const InputFile>& file) { return Directory(file).read(); }

}  // namespace ovl::io
