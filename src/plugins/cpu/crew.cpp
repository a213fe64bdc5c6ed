#include "plugins/cpu/crew.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <sched.h>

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
// However busy its caller, a helper then goes back to oneTBB, which may have other work for it.
constexpr std::chrono::microseconds kLongestStay{2000};

/// Linux may wake a thread on its waker's core, and leave both there for a tenth of a second while
/// another idles. This moves the calling thread if it may run elsewhere, and keeps its affinity.
void leave_core(int core) {
  cpu_set_t allowed;
  if (core < 0 || sched_getcpu() != core || sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    return;
  }
  cpu_set_t others = allowed;
  CPU_CLR(static_cast<std::size_t>(core), &others);
  // The engine may set another meanwhile, which then stands.
  cpu_set_t now;
  if (CPU_COUNT(&others) != 0 && sched_setaffinity(0, sizeof others, &others) == 0 &&
      sched_getaffinity(0, sizeof now, &now) == 0 && CPU_EQUAL(&now, &others)) {
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
}

}  // namespace

/// One helper's place.
class Crew::Seat {
 public:
  /// False if no helper is here.
  bool offer(ovl_task task, void* state) {
    task_ = task;
    state_ = state;
    return (flags_.fetch_or(kOffered) & kPresent) != 0;
  }

  /// False if a helper has taken the offer.
  bool withdraw() {
    return (flags_.load() & kOffered) != 0 && (flags_.fetch_and(~kOffered) & kOffered) != 0;
  }

  /// Waits for the helper, and returns what it threw.
  std::exception_ptr finish() {
    detail::spin_until([&] { return (flags_.load() & kWorking) == 0; });
    return error_ ? std::exchange(error_, {}) : nullptr;
  }

  /// An earlier summons may be stuck in an arena that has no workers, or that the caller has left.
  /// So it is repeated, ever more rarely.
  void summon(std::size_t number, Clock::time_point now) {
    const bool repeats = is_awaited_.exchange(true);
    if (repeats && now - summoned_ < patience_) {
      return;
    }
    patience_ = repeats ? 2 * patience_ : Clock::duration(kLongestStay);
    summoned_ = now;
    try {
      tbb::this_task_arena::enqueue([this, number, core = sched_getcpu()] {
        leave_core(core);
        attend(number);
      });
    } catch (const std::exception&) {
      // Without memory or threads, the caller does the work alone.
      return;
    }
  }

 private:
  static constexpr unsigned kPresent = 1;
  static constexpr unsigned kOffered = 2;
  static constexpr unsigned kWorking = 4;

  /// It never leaves an offer behind, whose caller would count on it.
  void attend(std::size_t number) noexcept {
    is_awaited_ = false;
    if ((flags_.fetch_or(kPresent) & kPresent) != 0) {
      return;
    }
    const Clock::time_point came = Clock::now();
    for (Clock::time_point now = came;; now = Clock::now()) {
      if (!await_offer(now + kLongestIdle)) {
        if (try_change(kPresent, 0)) {
          return;
        }
      } else if (try_change(kPresent | kOffered, kPresent | kWorking)) {
        work(number);
        const bool stays = now - came < kLongestStay;
        flags_ = stays ? kPresent : 0;
        if (!stays) {
          return;
        }
      }
    }
  }

  bool await_offer(Clock::time_point deadline) const {
    constexpr unsigned kLooksPerClock = 32;
    for (unsigned look = 1; (flags_.load(std::memory_order_relaxed) & kOffered) == 0; ++look) {
      if (look % kLooksPerClock == 0 && Clock::now() > deadline) {
        return false;
      }
      detail::relax();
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

  // One cache line holds all that passes between the two threads.
  alignas(64) std::atomic<unsigned> flags_{0};
  std::atomic<bool> is_awaited_{false};
  ovl_task task_ = nullptr;
  void* state_ = nullptr;
  std::exception_ptr error_;
  Clock::time_point summoned_;
  Clock::duration patience_{};
};

Crew::Lease::Lease() {
  static constinit std::atomic<Crew*> first{nullptr};
  for (crew_ = first; crew_ != nullptr; crew_ = crew_->next_) {
    if (!crew_->is_leased_.exchange(true)) {
      return;
    }
  }
  crew_ = new Crew;
  while (!first.compare_exchange_weak(crew_->next_, crew_)) {
  }
}

void Crew::run(std::int64_t workers, std::int64_t bytes_each, ovl_task task, void* state) {
  const auto count = static_cast<std::size_t>(workers);
  for (std::size_t number = 1; number < count; ++number) {
    if (seats_[number] == nullptr) [[unlikely]] {
      seats_[number] = new Seat;
    }
  }
  std::bitset<kMostWorkers> empty;
  for (std::size_t number = 1; number < count; ++number) {
    empty[number] = !seats_[number]->offer(task, state);
  }
  std::exception_ptr error;
  try {
    if (empty.any()) {
      summon_if_worthwhile(empty, bytes_each);
    }
    for (std::size_t number = 0; number < count; ++number) {
      if (number == 0 || seats_[number]->withdraw()) {
        task(state, number);
      }
    }
  } catch (...) {
    error = std::current_exception();
  }
  for (std::size_t number = 1; number < count; ++number) {
    seats_[number]->withdraw();
    if (std::exception_ptr thrown = seats_[number]->finish()) {
      error = std::move(thrown);
    }
  }
  if (error) {
    std::rethrow_exception(error);
  }
  if (empty.any()) {
    last_unhelped_ = Clock::now();
  }
}

void Crew::summon_if_worthwhile(std::bitset<kMostWorkers> empty, std::int64_t bytes_each) {
  // Waking a thread takes the caller about 10 us, which a smaller share does not repay.
  constexpr std::int64_t kLeastBytesToWake = std::int64_t{1} << 20;
  // A pause of up to about eight times the work does not end a burst.
  const std::chrono::microseconds longest_pause(bytes_each / 4096);
  const Clock::time_point now = Clock::now();
  const bool follows = now - last_unhelped_ < longest_pause;
  unhelped_bytes_ = bytes_each + (follows ? std::min(unhelped_bytes_, kLeastBytesToWake) : 0);
  if (unhelped_bytes_ < kLeastBytesToWake) {
    return;
  }
  // A task that is enqueued would get a worker even where the engine allows none.
  const std::size_t allowed =
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  for (std::size_t number = 1; number < std::min(allowed, empty.size()); ++number) {
    if (empty[number]) {
      seats_[number]->summon(number, now);
    }
  }
}

}  // namespace ovl::cpu
