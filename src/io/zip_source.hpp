#pragma once

// Lets libzip call C++ objects, and keeps their exceptions out of its frames.

#include <zip.h>

#include <algorithm>
#include <cerrno>
#include <exception>
#include <memory>
#include <new>
#include <utility>

#include "io/errors.hpp"

namespace ovl::io {

class ZipError {
 public:
  ZipError() { zip_error_init(&error_); }
  ZipError(const ZipError&) = delete;
  ZipError& operator=(const ZipError&) = delete;
  ~ZipError() { zip_error_fini(&error_); }

  zip_error_t* get() { return &error_; }

 private:
  zip_error_t error_;
};

/// For when libzip has failed. It reports some failures of malloc as damage or as bad arguments.
inline void throw_if_out_of_memory(zip_error_t* error) {
  if (zip_error_code_zip(error) == ZIP_ER_MEMORY || errno == ENOMEM) {
    throw std::bad_alloc();
  }
}

inline const char* reason_for(zip_error_t* error) {
  throw_if_out_of_memory(error);
  return zip_error_strerror(error);
}

/// libzip takes a name with a control character for CP437, and would turn that into a symbol.
inline bool is_ascii(std::string_view name) {
  return std::all_of(name.begin(), name.end(), [](char byte) { return (byte & 0x80) == 0; });
}

using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

/// It must outlive the archive that uses it.
class ZipSource {
 public:
  /// An exception is kept in `failure`, which the sources of one archive share.
  ZipSource(std::exception_ptr& failure, zip_int64_t commands)
      : failure_(failure), commands_(commands) {}
  ZipSource(const ZipSource&) = delete;
  ZipSource& operator=(const ZipSource&) = delete;
  virtual ~ZipSource() = default;

  /// The caller owns the result.
  zip_source_t* create() {
    zip_source_t* source = zip_source_function_create(call, this, nullptr);
    if (source == nullptr) {
      throw std::bad_alloc();
    }
    return source;
  }

  /// Null if libzip refuses, with the reason in `error`.
  ZipArchive open(int flags, ZipError& error) {
    zip_source_t* source = create();
    errno = 0;
    ZipArchive archive(zip_open_from_source(source, flags, error.get()), zip_discard);
    if (!archive) {
      zip_source_free(source);
    }
    return archive;
  }

  void rethrow() const {
    if (failure_) {
      std::rethrow_exception(std::exchange(failure_, nullptr));
    }
  }

 protected:
  /// As zip_source_function(3) describes, apart from what is the same for all sources.
  virtual zip_int64_t answer(zip_source_cmd_t command, void* data, zip_uint64_t length) = 0;

  zip_int64_t seek(std::uint64_t& position, std::uint64_t size, void* data, zip_uint64_t length) {
    const zip_int64_t target =
        zip_source_seek_compute_offset(position, size, data, length, error_.get());
    position = target < 0 ? position : static_cast<std::uint64_t>(target);
    return target < 0 ? -1 : 0;
  }

 private:
  static zip_int64_t call(void* state, void* data, zip_uint64_t length,
                          zip_source_cmd_t command) noexcept {
    auto& self = *static_cast<ZipSource*>(state);
    try {
      return command == ZIP_SOURCE_SUPPORTS ? self.commands_
             : command == ZIP_SOURCE_ERROR  ? zip_error_to_data(self.error_.get(), data, length)
                                            : self.answer(command, data, length);
    } catch (...) {
      self.failure_ = self.failure_ ? self.failure_ : std::current_exception();
      zip_error_set(self.error_.get(), ZIP_ER_INTERNAL, 0);
      return -1;
    }
  }

  std::exception_ptr& failure_;
  zip_int64_t commands_;
  ZipError error_;
};

}  // namespace ovl::io
