#include "plugins/cpu/trials.hpp"

#include <algorithm>
#include <utility>

#include "core/per_thread.hpp"

namespace ovl::cpu {
namespace {

constexpr int kSlotBits = 8;

struct Slot {
  std::uint64_t key = 0;
  Trials trials;
};

Slot* slot_for(std::uint64_t key) { return detail::recent_slot<Slot, kSlotBits>(key); }

/// After so many runs, a way that takes this many times as long as the leader will not catch up.
/// Its first finds the caches as another way left them, and the last level may take five to adapt.
float most_behind(int runs, bool is_settling) {
  constexpr int kMostRuns = 6;
  if (runs == 1) {
    return 4;
  }
  if (is_settling && runs < kMostRuns) {
    return 2;
  }
  return runs == 2 ? 1.3F : 0;
}

}  // namespace

void Trials::note(Duration time) {
  if (rest_ > 0) {
    --rest_;
    return;
  }
  // Noise alone should not change the way.
  constexpr float kMargin = 1.04F;
  const bool is_first = changes_ == 0 && runs_ == 0;
  if (const Duration score = changes_ == 0 ? time / kMargin : time; is_first || score < lead_) {
    lead_ = score;
    leader_ = way_;
  }
  const bool is_settling = time < 0.92F * std::exchange(previous_, time);
  if (time < most_behind(++runs_, is_settling) * lead_) {
    return;
  }
  // What is so slow would be felt as a stall in every round.
  if (way_ != 0 && changes_ != 0 && time > 3 * lead_) {
    ruled_out_ |= 1U << way_;
  }
  next_challenger();
}

void Trials::rule_out() {
  if (way_ == leader_) {
    *this = {};
  } else {
    ruled_out_ |= 1U << way_;
    next_challenger();
  }
}

void Trials::next_challenger() {
  runs_ = 0;
  tried_ |= 1U << way_;
  while (changes_ < Way::kChanges.size()) {
    way_ = Way{leader_}.changed_by(Way::kChanges[changes_++]).bits;
    if (((tried_ | ruled_out_) >> way_ & 1) == 0) {
      return;
    }
  }
  constexpr int kLongestRest = 8192;
  way_ = leader_;
  changes_ = 0;
  tried_ = 0;
  rest_ = next_rest_;
  next_rest_ = static_cast<std::uint16_t>(std::min(4 * next_rest_, kLongestRest));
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
