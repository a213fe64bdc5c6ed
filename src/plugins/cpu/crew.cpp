#include "plugins/cpu/crew.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <utility>

#include "core/spin.hpp"

namespace ovl::cpu {
namespace {

using Clock = std::chrono::steady_clock;

// Less than oneTBB's own workers spin for.
constexpr std::chrono::microseconds kLongestIdle{20};
// However busy its caller, a helper goes back this often for the engine's own tasks.
constexpr std::chrono::microseconds kLongestStay{500};

}  // namespace

/// One helper's place, on a cache line of its own.
class alignas(64) Crew::Seat : public std::enable_shared_from_this<Seat> {
 public:
  /// False if no helper is here or on its way.
  bool offer(ovl_task task, void* state) {
    task_ = task;
    state_ = state;
    return (flags_.fetch_or(kOffered) & kTaken) != 0;
  }

  /// Waits for a helper that took the offer, and returns what it threw.
  std::exception_ptr withdraw() {
    if (flags_.load() > kTaken && (flags_.fetch_and(~kOffered) & kWorking) != 0) {
      detail::spin_until([&] { return (flags_.load() & kWorking) == 0; });
    }
    return error_ ? std::exchange(error_, {}) : nullptr;
  }

  void summon(std::size_t number) {
    flags_ |= kTaken;
    tbb::this_task_arena::enqueue([self = shared_from_this(), number] { self->attend(number); });
  }

 private:
  static constexpr unsigned kTaken = 1;
  static constexpr unsigned kOffered = 2;
  static constexpr unsigned kWorking = 4;

  /// It never leaves an offer behind, whose caller would count on it.
  void attend(std::size_t number) noexcept {
    const Clock::time_point came = Clock::now();
    for (Clock::time_point now = came;; now = Clock::now()) {
      const bool is_last = now - came > kLongestStay;
      if (!await_offer(now + kLongestIdle)) {
        if (try_change(kTaken, 0)) {
          return;
        }
      } else if (try_change(kTaken | kOffered, kTaken | kWorking)) {
        work(number);
        flags_ = is_last ? 0 : kTaken;
        if (is_last) {
          return;
        }
      }
    }
  }

  bool await_offer(Clock::time_point deadline) const {
    constexpr unsigned kLooksPerClock = 1024;
    for (unsigned look = 1; (flags_.load(std::memory_order_relaxed) & kOffered) == 0; ++look) {
      if (look % kLooksPerClock == 0 && Clock::now() > deadline) {
        return false;
      }
    }
    return true;
  }

  bool try_change(unsigned from, unsigned to) { return flags_.compare_exchange_strong(from, to); }

  void work(std::size_t number) {
    try {
      task_(state_, number);
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  std::atomic<unsigned> flags_{0};
  ovl_task task_ = nullptr;
  void* state_ = nullptr;
  std::exception_ptr error_;
};

void Crew::run(std::int64_t workers, std::int64_t bytes_each, ovl_task task, void* state) {
  const auto count = static_cast<std::size_t>(workers);
  for (std::size_t number = 1; number < count; ++number) {
    if (!seats_[number]) [[unlikely]] {
      seats_[number] = std::make_shared<Seat>();
    }
  }
  std::uint64_t empty = 0;
  for (std::size_t number = 1; number < count; ++number) {
    empty |= seats_[number]->offer(task, state) ? 0 : std::uint64_t{1} << number;
  }
  std::exception_ptr error;
  try {
    if (empty != 0 && is_worth_waking(bytes_each)) {
      summon(empty);
    }
    task(state, 0);
  } catch (...) {
    error = std::current_exception();
  }
  for (std::size_t number = 1; number < count; ++number) {
    if (std::exception_ptr thrown = seats_[number] ? seats_[number]->withdraw() : nullptr) {
      error = std::move(thrown);
    }
  }
  if (error) {
    std::rethrow_exception(error);
  }
}

void Crew::summon(std::uint64_t empty) {
  // A task that is enqueued would get a worker even where the engine allows none.
  const std::size_t allowed =
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  for (std::size_t number = 1; number < std::min(allowed, seats_.size()); ++number) {
    if ((empty >> number & 1) == 0) {
      continue;
    }
    try {
      seats_[number]->summon(number);
    } catch (const std::exception&) {
      // The caller can do without. A helper may still come, so the seat is never used again.
      if (const std::exception_ptr thrown = std::exchange(seats_[number], {})->withdraw()) {
        std::rethrow_exception(thrown);
      }
    }
  }
}

bool Crew::is_worth_waking(std::int64_t bytes_each) {
  const Clock::time_point now = Clock::now();
  const bool follows = now - std::exchange(last_unhelped_, now) < 2 * kLongestIdle;
  unhelped_bytes_ = bytes_each + (follows ? std::min(unhelped_bytes_, kLeastBytesToWake) : 0);
  return unhelped_bytes_ >= kLeastBytesToWake;
}

}  // namespace ovl::cpu
