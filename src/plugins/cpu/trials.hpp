#pragma once

// Whether it pays to write past the caches, and which order of reads the hardware follows best,
// differ up to threefold between processors, and with what else is running on them. An engine
// repeats its operations, so each thread times the ways of doing one, and keeps to the fastest.
// All ways give the same bytes.

#include <chrono>
#include <cstdint>
#include <optional>

#include "plugins/cpu/way.hpp"

namespace ovl::cpu {

/// What is known about one operation. It starts with way 0, and holds rounds of trials ever more
/// rarely. In a round, each challenger differs from the leader by one of Way::kChanges.
class Trials {
 public:
  using Duration = std::chrono::duration<float, std::micro>;

  /// Calls `try_run(way, is_timed)` until it returns a time, which it must for way 0. Unless
  /// `is_timed`, any will do.
  template <class TryRun>
  void run(const TryRun& try_run) {
    std::optional<Duration> time;
    while (!(time = try_run(Way{way_}, rest_ == 0))) {
      rule_out();
    }
    note(*time);
  }

 private:
  void note(Duration time);
  void rule_out();
  void next_challenger();

  /// The runs before the next round. A first run touches new pages, and may be the only one.
  std::uint16_t rest_ = 1;
  std::uint16_t next_rest_ = 32;
  std::uint8_t way_ = 0;
  std::uint8_t leader_ = 0;
  /// How many changes this round has come to. With none, the last round's winner is timed.
  std::uint8_t changes_ = 0;
  std::uint8_t runs_ = 0;
  /// What a challenger must beat.
  Duration lead_{};
  Duration previous_{};
  // A bit for each way.
  std::uint32_t tried_ = 0;
  std::uint32_t ruled_out_ = 0;
};

/// The calling thread's, for whatever `key` stands for. Another key may take its place at any call.
Trials load_trials(std::uint64_t key);
void store_trials(std::uint64_t key, const Trials& trials);

/// Calls `try_run(way)` until it returns true, which it must for way 0.
template <class TryRun>
void run_in_the_fastest_way(std::uint64_t key, const TryRun& try_run) {
  Trials trials = load_trials(key);
  trials.run([&](Way way, bool is_timed) {
    using Clock = std::chrono::steady_clock;
    const auto now = [&] { return is_timed ? Clock::now() : Clock::time_point(); };
    const Clock::time_point began = now();
    return try_run(way) ? std::optional<Trials::Duration>(now() - began) : std::nullopt;
  });
  store_trials(key, trials);
}

}  // namespace ovl::cpu
