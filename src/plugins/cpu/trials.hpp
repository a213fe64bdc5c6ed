#pragma once

// Whether it pays to write past the caches, and which order of reads the hardware follows best,
// differ up to threefold between processors, and with what else is running on them. An engine
// repeats its operations, so each thread times the ways of doing one, and keeps to the fastest.
// All ways give the same bytes.

#include <array>
#include <chrono>
#include <cstdint>

namespace ovl::cpu {

/// What is known about one operation. It starts with way 0, and holds rounds of trials ever more
/// rarely.
class Trials {
 public:
  static constexpr unsigned kMostWays = 4;
  using Duration = std::chrono::duration<float, std::micro>;

  /// The way that the next run should take.
  unsigned way() const { return rest_ > 0 ? best_ : best_ ^ challenger_; }
  /// After a run in that way.
  void note(Duration time);
  /// Instead, if that way cannot do the work. Way 0 always can.
  void rule_out();

 private:
  void next_challenger();

  /// The runs before the next round. A first run touches new pages, and may be the only one.
  std::uint16_t rest_ = 1;
  std::uint16_t next_rest_ = 32;
  std::uint8_t best_ = 0;
  /// The bits in which the way on trial differs from the best.
  std::uint8_t challenger_ = 0;
  std::uint8_t runs_ = 0;
  std::uint8_t leader_ = 0;
  /// What a challenger must beat.
  Duration lead_{};
  std::array<bool, kMostWays> ruled_out_{};
};

/// The calling thread's, for whatever `key` stands for. Another key may take its place at any call.
Trials load_trials(std::uint64_t key);
void store_trials(std::uint64_t key, const Trials& trials);

/// Calls `try_run(way)` until it returns true, which it must for way 0.
template <class TryRun>
void run_in_the_fastest_way(std::uint64_t key, const TryRun& try_run) {
  Trials trials = load_trials(key);
  const auto began = std::chrono::steady_clock::now();
  while (!try_run(trials.way())) {
    trials.rule_out();
  }
  trials.note(std::chrono::steady_clock::now() - began);
  store_trials(key, trials);
}

}  // namespace ovl::cpu
