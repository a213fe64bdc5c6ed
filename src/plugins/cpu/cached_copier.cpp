#include "plugins/cpu/cached_copier.hpp"

#include <pthread.h>

#include <array>
#include <atomic>

namespace ovl::cpu {
namespace {

constexpr int kSlotBits = 6;
using Cache = std::array<std::unique_ptr<CachedCopier::Entry>, 1U << kSlotBits>;

/// Negative if the process has no key to spare. It is atomic since ThreadSanitizer cannot see that
/// the loader orders the threads that race to load this plugin.
constinit std::atomic<std::int64_t> cache_key{-1};

/// A key's destructor runs after those of C++ thread-locals, which may still copy, and runs again
/// if another key's does.
[[gnu::constructor]] void create_key() {
  const auto close = [](void* cache) { delete static_cast<Cache*>(cache); };
  if (pthread_key_t key{}; pthread_key_create(&key, close) == 0) {
    cache_key = key;
  }
}

[[gnu::noinline]] Cache* open_cache(pthread_key_t key) {
  auto cache = std::make_unique<Cache>();
  return pthread_setspecific(key, cache.get()) == 0 ? cache.release() : nullptr;
}

Cache* own_cache() {
  const std::int64_t key = cache_key.load(std::memory_order_acquire);
  if (key < 0) {
    return nullptr;
  }
  auto* cache = static_cast<Cache*>(pthread_getspecific(static_cast<pthread_key_t>(key)));
  return cache != nullptr ? cache : open_cache(static_cast<pthread_key_t>(key));
}

/// Calls `visit(word)` for each word of a copy's key.
template <class Visit>
void for_each_word(const ovl_copy_op& copy, std::int64_t streaming_bytes, const Visit& visit) {
  visit(copy.src.type << 8 | copy.dst.type);
  visit(streaming_bytes);
  for (std::size_t axis = 0; axis < copy.rank; ++axis) {
    visit(copy.extents[axis]);
    visit(copy.src.strides[axis]);
    visit(copy.dst.strides[axis]);
  }
}

/// How many words `for_each_word` visits.
std::size_t word_count(const ovl_copy_op& copy) { return 2 + 3 * std::size_t{copy.rank}; }

[[gnu::noinline]] void replan(CachedCopier::Entry& entry, const Kernels& kernels,
                              const ovl_copy_op& copy, std::int64_t streaming_bytes) {
  // Until its key is whole, a failure leaves an entry that matches nothing.
  entry.key.clear();
  entry.key.reserve(word_count(copy));
  entry.copier.plan(kernels, copy, streaming_bytes);
  for_each_word(copy, streaming_bytes, [&](std::int64_t word) { entry.key.push_back(word); });
}

}  // namespace

CachedCopier::CachedCopier(const Kernels& kernels, const ovl_copy_op& copy,
                           std::int64_t streaming_bytes) {
  std::uint64_t hash = 0;
  for_each_word(copy, streaming_bytes,
                [&](std::int64_t word) { hash = hash * 33 + static_cast<std::uint64_t>(word); });
  Cache* const cache = own_cache();
  std::unique_ptr<Entry>* slot =
      cache != nullptr ? &(*cache)[hash * 0x9E3779B97F4A7C15 >> (64 - kSlotBits)] : &own_;
  if (!*slot || (*slot)->is_in_use) [[unlikely]] {
    slot = *slot ? &own_ : slot;
    *slot = std::make_unique<Entry>();
  }
  entry_ = slot->get();
  std::int64_t differences = entry_->key.size() == word_count(copy) ? 0 : 1;
  if (differences == 0) {
    const std::int64_t* known = entry_->key.data();
    for_each_word(copy, streaming_bytes,
                  [&](std::int64_t word) { differences |= word ^ *known++; });
  }
  if (differences != 0) {
    replan(*entry_, kernels, copy, streaming_bytes);
  }
  entry_->is_in_use = true;
}

}  // namespace ovl::cpu
