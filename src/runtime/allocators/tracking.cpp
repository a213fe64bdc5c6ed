#include <algorithm>
#include <chrono>
#include <deque>
#include <iomanip>
#include <optional>
#include <ostream>
#include <unordered_map>

#include "runtime/allocators/requests.hpp"
#include "runtime/fork_safe_mutex.hpp"
#include "runtime/log.hpp"

namespace ovl {

using namespace detail;

class TrackingAllocator::Impl {
 public:
  Impl(Allocator source, const TrackingOptions& options)
      : upstream(std::move(source)), options_(options) {}

  ~Impl() {
    if (!live_.empty()) {
      log_failure("TrackingAllocator", [&] {
        const auto largest =
            std::max_element(live_.begin(), live_.end(), [](const auto& left, const auto& right) {
              return left.second.bytes < right.second.bytes;
            });
        log(LogLevel::warning, compose("TrackingAllocator: ", live_.size(), " blocks of ",
                                       stats_.live_bytes, " bytes leaked. The largest has ",
                                       largest->second.bytes, ", at ", largest->first, "."));
      });
    }
  }

  /// `stream` is null outside stream order.
  void* allocate(const Stream* stream, std::size_t bytes, std::size_t alignment) {
    constexpr const char* kCall = "TrackingAllocator::allocate";
    check_alignment(kCall, alignment);
    {
      const std::scoped_lock lock(mutex_);
      if (bytes > options_.limit - promised_) {
        fail_out_of_memory(kCall, bytes, stats_, "the limit is ", options_.limit, ".");
      }
      promised_ += bytes;
    }
    void* block = nullptr;
    try {
      block = stream != nullptr ? upstream.allocate_on(*stream, bytes, alignment)
                                : upstream.allocate(bytes, alignment);
      if (reinterpret_cast<std::uintptr_t>(block) % alignment != 0) {
        log(LogLevel::warning, compose("TrackingAllocator: upstream returned the misaligned ",
                                       block, " for alignment ", alignment, "."));
      }
      const std::scoped_lock lock(mutex_);
      live_.emplace(block, Request{bytes, alignment});
      ++stats_.allocations;
      set_live(stats_.live_bytes + bytes);
      return block;
    } catch (const Exception& error) {
      undo(stream, block, {bytes, alignment});
      if (error.code() == ErrorCode::out_of_memory) {
        fail_out_of_memory(kCall, bytes, stats(), error.what());
      }
      throw;
    } catch (...) {
      undo(stream, block, {bytes, alignment});
      throw;
    }
  }

  void deallocate(const Stream* stream, void* block, std::size_t bytes, std::size_t alignment) {
    const std::optional<Request> request = forget(block);
    if (!request) {
      log(LogLevel::error,
          compose("TrackingAllocator: ", block, " was released twice, or never allocated here."));
      return;
    }
    undo(stream, block, *request);
    if (request->bytes != bytes || request->alignment != alignment) {
      log(LogLevel::error,
          compose("TrackingAllocator: ", block, " has ", request->bytes, " bytes aligned to ",
                  request->alignment, ", but was released as ", bytes, " aligned to ", alignment,
                  "."));
    }
  }

  AllocatorStats stats() {
    const std::scoped_lock lock(mutex_);
    return stats_;
  }

  void write_trace(std::ostream& out) {
    const std::deque<Sample> samples = [&] {
      const std::scoped_lock lock(mutex_);
      return samples_;
    }();
    out << R"({"traceEvents":[)";
    const char* separator = "\n";
    for (const Sample& sample : samples) {
      const auto time =
          std::chrono::duration_cast<std::chrono::nanoseconds>(sample.time.time_since_epoch())
              .count();
      out << compose(std::exchange(separator, ",\n"),
                     R"({"name":"memory","ph":"C","pid":1,"tid":1,"ts":)", time / 1000, '.',
                     std::setfill('0'), std::setw(3), time % 1000, R"(,"args":{"live_bytes":)",
                     sample.live_bytes, "}}");
    }
    out << "\n]}\n";
  }

  const Allocator upstream;

 private:
  struct Request {
    std::size_t bytes;
    std::size_t alignment;
  };
  struct Sample {
    std::chrono::steady_clock::time_point time;
    std::size_t live_bytes;
  };

  std::optional<Request> forget(void* block) {
    const std::scoped_lock lock(mutex_);
    const auto entry = live_.extract(block);
    if (!entry) {
      return std::nullopt;
    }
    ++stats_.deallocations;
    set_live(stats_.live_bytes - entry.mapped().bytes);
    return entry.mapped();
  }

  /// `block` may be null.
  void undo(const Stream* stream, void* block, const Request& request) {
    if (stream != nullptr) {
      upstream.deallocate_on(*stream, block, request.bytes, request.alignment);
    } else {
      upstream.deallocate(block, request.bytes, request.alignment);
    }
    const std::scoped_lock lock(mutex_);
    promised_ -= request.bytes;
  }

  void set_live(std::size_t bytes) noexcept {
    stats_.reserved_bytes = stats_.live_bytes = bytes;
    stats_.peak_reserved_bytes = stats_.peak_live_bytes = std::max(stats_.peak_live_bytes, bytes);
    if (options_.trace_events != 0) {
      if (samples_.size() == options_.trace_events) {
        samples_.pop_front();
      }
      log_failure("Tracing an allocation", [&] {
        samples_.push_back({std::chrono::steady_clock::now(), bytes});
      });
    }
  }

  const TrackingOptions options_;
  ForkSafeMutex mutex_;
  /// Live bytes, and those on their way to or from upstream.
  std::size_t promised_ = 0;
  AllocatorStats stats_;
  /// A multimap, as upstream may give every empty block one address.
  std::unordered_multimap<void*, Request> live_;
  std::deque<Sample> samples_;
};

TrackingAllocator::TrackingAllocator(Allocator upstream, const TrackingOptions& options)
    : impl_(std::make_unique<Impl>(std::move(upstream), options)) {}

TrackingAllocator::~TrackingAllocator() = default;

AllocatorStats TrackingAllocator::stats() const { return impl_->stats(); }

void TrackingAllocator::write_trace(std::ostream& out) const { impl_->write_trace(out); }

void* TrackingAllocator::allocate(std::size_t bytes, std::size_t alignment) {
  return impl_->allocate(nullptr, bytes, alignment);
}

void TrackingAllocator::deallocate(void* block, std::size_t bytes, std::size_t alignment) {
  impl_->deallocate(nullptr, block, bytes, alignment);
}

MemorySpace TrackingAllocator::memory_space() const { return impl_->upstream.memory_space(); }

bool TrackingAllocator::is_stream_ordered() const { return impl_->upstream.is_stream_ordered(); }

void* TrackingAllocator::allocate_on(const Stream& stream, std::size_t bytes,
                                     std::size_t alignment) {
  return impl_->allocate(&stream, bytes, alignment);
}

void TrackingAllocator::deallocate_on(const Stream& stream, void* block, std::size_t bytes,
                                      std::size_t alignment) {
  impl_->deallocate(&stream, block, bytes, alignment);
}

}  // namespace ovl
