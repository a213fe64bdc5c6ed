#include "plugins/cpu/trials.hpp"

#include <algorithm>

#include "core/per_thread.hpp"

namespace ovl::cpu {
namespace {

constexpr int kSlotBits = 8;

struct Slot {
  std::uint64_t key = 0;
  Trials trials;
};

Slot* slot_for(std::uint64_t key) { return detail::recent_slot<Slot, kSlotBits>(key); }

}  // namespace

void Trials::note(Duration time) {
  if (rest_ > 0) {
    --rest_;
    return;
  }
  // Noise alone should not change the way.
  constexpr float kMargin = 1.04F;
  // After each of its runs, a way that takes this many times as long cannot catch up. Its first
  // finds the caches as another way left them.
  constexpr std::array kMostBehind{4.0F, 1.3F, 0.0F};
  const bool is_first = challenger_ == 0 && runs_ == 0;
  if (const Duration score = challenger_ == 0 ? time / kMargin : time; is_first || score < lead_) {
    lead_ = score;
    leader_ = static_cast<std::uint8_t>(way());
  }
  if (time < kMostBehind[runs_++] * lead_) {
    return;
  }
  // What is so slow would be felt as a stall in every round.
  ruled_out_[way()] = way() != 0 && challenger_ != 0 && time > 3 * lead_;
  next_challenger();
}

void Trials::rule_out() {
  ruled_out_[way()] = true;
  if (way() == best_) {
    *this = {};
  } else {
    next_challenger();
  }
}

void Trials::next_challenger() {
  runs_ = 0;
  while (++challenger_ < kMostWays && ruled_out_[way()]) {
  }
  if (challenger_ == kMostWays) {
    constexpr int kLongestRest = 8192;
    best_ = leader_;
    challenger_ = 0;
    rest_ = next_rest_;
    next_rest_ = static_cast<std::uint16_t>(std::min(4 * next_rest_, kLongestRest));
  }
}

Trials load_trials(std::uint64_t key) {
  const Slot* const slot = slot_for(key);
  return slot != nullptr && slot->key == key ? slot->trials : Trials();
}

void store_trials(std::uint64_t key, const Trials& trials) {
  if (Slot* const slot = slot_for(key)) {
    *slot = {key, trials};
  }
}

}  // namespace ovl::cpu
