#include "io/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <system_error>
#include <utility>

#include "io/temporary_name.hpp"

namespace ovl::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_with_errno(const char* action) {
  refuse(ErrorCode::io, "cannot ", action, ": ", std::generic_category().message(errno), ".");
}

void require_regular(fs::file_type type) {
  if (type != fs::file_type::regular) {
    refuse(ErrorCode::io,
           type == fs::file_type::directory ? "it is a folder." : "it is not a regular file.");
  }
}

/// Also follows a link whose target does not exist yet.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int links = 0; fs::is_symlink(path, error); ++links) {
    if (links == kMostLinks) {
      errno = ELOOP;
      refuse_with_errno("follow the link");
    }
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

}  // namespace

bool Descriptor::reset(int number) {
  const int old = std::exchange(number_, number);
  return old < 0 || close(old) == 0;
}

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
InputFile::InputFile(const fs::path& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status {};
  if (descriptor_.get() < 0 || fstat(descriptor_.get(), &status) != 0) {
    refuse_with_errno("open it");
  }
  require_regular(S_ISREG(status.st_mode)   ? fs::file_type::regular
                  : S_ISDIR(status.st_mode) ? fs::file_type::directory
                                            : fs::file_type::unknown);
  size_ = static_cast<std::uint64_t>(status.st_size);
}

void InputFile::read(std::uint64_t offset, void* buffer, std::size_t bytes) const {
  // Only advice. New memory would otherwise fault a page at a time, in the middle of the copy.
  constexpr std::uintptr_t kPageBytes = 4096;
  if (const std::size_t head = -reinterpret_cast<std::uintptr_t>(buffer) % kPageBytes;
      bytes >= 16 * kPageBytes) {
    madvise(static_cast<char*>(buffer) + head, (bytes - head) / kPageBytes * kPageBytes,
            MADV_POPULATE_WRITE);
  }
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count = pread(descriptor_.get(), static_cast<char*>(buffer) + done, bytes - done,
                                static_cast<off_t>(offset + done));
    if (count == 0) {
      refuse(ErrorCode::bad_file, "the file was truncated while it was being read.");
    }
    if (count < 0 && errno != EINTR) {
      refuse_with_errno("read it");
    }
    done += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
}

std::string InputFile::read_some(std::uint64_t offset, std::size_t bytes) const {
  std::string text(std::min<std::uint64_t>(bytes, size_ - std::min(offset, size_)), '\0');
  read(offset, text.data(), text.size());
  return text;
}

std::shared_ptr<const std::byte> InputFile::map() const {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const std::byte> mapping = mapping_.lock();
  if (!mapping) {
    struct stat status {};
    if (fstat(descriptor_.get(), &status) == 0 &&
        static_cast<std::uint64_t>(status.st_size) < size_) {
      refuse(ErrorCode::bad_file, "the file was truncated after it was opened.");
    }
    // Copy-on-write, since PyTorch ignores DLPack's read-only flag, and its writes would fault.
    void* pages = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                       descriptor_.get(), 0);
    if (pages == MAP_FAILED) {
      refuse_with_errno("map it");
    }
    mapping.reset(static_cast<const std::byte*>(pages),
                  [pages, bytes = size_](const std::byte*) { munmap(pages, bytes); });
    mapping_ = mapping;
  }
  return mapping;
}

bool create_if_absent(const fs::path& path, fs::perms permissions) {
  const Descriptor created(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                static_cast<mode_t>(permissions)));
  if (created.get() < 0 && errno != EEXIST) {
    refuse_with_errno("create a file in its folder");
  }
  return created.get() >= 0;
}

fs::perms ReplacingFile::replaced_permissions() const {
  return fs::exists(replaced_) ? replaced_.permissions() & fs::perms::all : fs::perms{0666};
}

ReplacingFile::ReplacingFile(const fs::path& path, std::uint64_t expected_bytes, Links links)
    : target_(links == Links::follow ? follow_links(path) : path) {
  std::error_code ignored;
  replaced_ = fs::status(target_, ignored);
  if (fs::exists(replaced_)) {
    require_regular(replaced_.type());
    // A rename needs no permission on the file that it replaces.
    if (faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) != 0) {
      refuse_with_errno("replace it");
    }
  }
  static std::atomic<unsigned> serial{0};
  while (descriptor_.get() < 0) {
    temporary_ = target_.parent_path() / detail::compose(temporary_prefix(), serial++, ".tmp");
    descriptor_.reset(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                           fs::exists(replaced_) ? 0600 : 0666));
    if (descriptor_.get() < 0 && errno != EEXIST) {
      refuse_with_errno("create a file in its folder");
    }
  }
  // Only advice: a full disk shows again when the bytes are written. A small file gains nothing.
  if (expected_bytes >= std::uint64_t{1} << 20) {
    fallocate(descriptor_.get(), FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(expected_bytes));
  }
}

ReplacingFile::~ReplacingFile() {
  if (!temporary_.empty()) {
    unlink(temporary_.c_str());
  }
}

void ReplacingFile::write(const void* data, std::size_t bytes) {
  // Up to here, a copy costs less than a system call.
  constexpr std::size_t kMostPendingBytes = std::size_t{256} << 10;
  if (pending_.size() + bytes > kMostPendingBytes) {
    write_pending();
  }
  if (bytes > kMostPendingBytes) {
    write_at(std::exchange(written_, written_ + bytes), data, bytes);
  } else {
    pending_.append(static_cast<const char*>(data), bytes);
  }
}

void ReplacingFile::write_pending() {
  write_at(std::exchange(written_, written_ + pending_.size()), pending_.data(), pending_.size());
  pending_.clear();
}

void ReplacingFile::overwrite(std::uint64_t offset, const void* data, std::size_t bytes) {
  const std::size_t early = std::min<std::uint64_t>(bytes, written_ - std::min(written_, offset));
  write_at(offset, data, early);
  if (early < bytes) {
    pending_.replace(offset + early - written_, bytes - early,
                     static_cast<const char*>(data) + early, bytes - early);
  }
}

void ReplacingFile::write_at(std::uint64_t offset, const void* data, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count = pwrite(descriptor_.get(), static_cast<const char*>(data) + done,
                                 bytes - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) {
      refuse_with_errno("write it");
    }
    done += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
}

void ReplacingFile::commit() {
  write_pending();
  if (fs::exists(replaced_)) {
    // Some file systems have no permissions to keep.
    fchmod(descriptor_.get(), static_cast<mode_t>(replaced_permissions()));
  }
  // After a power cut, the rename must not have outrun the data.
  if (fs::exists(replaced_) && fdatasync(descriptor_.get()) != 0) {
    refuse_with_errno("flush it");
  }
  if (!descriptor_.reset(-1)) {
    refuse_with_errno("write it");
  }
  if (rename(temporary_.c_str(), target_.c_str()) != 0) {
    refuse_with_errno("put it in place");
  }
  temporary_.clear();
}

}  // namespace ovl::io
