#include "plugins/cpu/cached_copier.hpp"

#include "core/per_thread.hpp"

namespace ovl::cpu {
namespace {

constexpr int kSlotBits = 6;

/// Calls `visit(word)` for each word of a copy's key.
template <class Visit>
void for_each_word(const ovl_copy_op& copy, Way way, const Visit& visit) {
  visit(copy.src.type << 16 | copy.dst.type << 8 | way.bits);
  for (std::size_t axis = 0; axis < copy.rank; ++axis) {
    visit(copy.extents[axis]);
    visit(copy.src.strides[axis]);
    visit(copy.dst.strides[axis]);
  }
}

/// How many words `for_each_word` visits.
std::size_t word_count(const ovl_copy_op& copy) { return 1 + 3 * std::size_t{copy.rank}; }

[[gnu::noinline]] void replan(CachedCopier::Entry& entry, const Kernels& kernels,
                              const ovl_copy_op& copy, Way way) {
  // Until its key is whole, a failure leaves an entry that matches nothing.
  entry.key.clear();
  entry.key.reserve(word_count(copy));
  entry.copier.plan(kernels, copy, way);
  for_each_word(copy, way, [&](std::int64_t word) { entry.key.push_back(word); });
}

}  // namespace

std::uint64_t hash_of(const ovl_copy_op& copy, Way way) {
  std::uint64_t hash = 0;
  for_each_word(copy, way,
                [&](std::int64_t word) { hash = hash * 1025 + static_cast<std::uint64_t>(word); });
  return hash;
}

CachedCopier::CachedCopier(const Kernels& kernels, const ovl_copy_op& copy, Way way) {
  auto* slot = detail::recent_slot<std::unique_ptr<Entry>, kSlotBits>(hash_of(copy, way));
  slot = slot != nullptr ? slot : &own_;
  if (!*slot || (*slot)->is_in_use) [[unlikely]] {
    slot = *slot ? &own_ : slot;
    *slot = std::make_unique<Entry>();
  }
  entry_ = slot->get();
  std::int64_t differences = entry_->key.size() == word_count(copy) ? 0 : 1;
  if (differences == 0) {
    const std::int64_t* known = entry_->key.data();
    for_each_word(copy, way, [&](std::int64_t word) { differences |= word ^ *known++; });
  }
  if (differences != 0) {
    replan(*entry_, kernels, copy, way);
  }
  entry_->is_in_use = true;
}

}  // namespace ovl::cpu
