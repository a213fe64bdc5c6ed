#include "runtime/allocators/free_space.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/allocators/requests.hpp"

namespace ovl::detail {

std::size_t FreeSpace::list_for(std::size_t bytes) {
  bytes = std::max(bytes, kGranule);
  const auto doubling = static_cast<std::size_t>(63 - std::countl_zero(bytes));
  return doubling * kListsPerDoubling + (bytes >> (doubling - 3)) % kListsPerDoubling;
}

FreeSpace::Piece*& FreeSpace::bucket_for(std::uintptr_t address) {
  return buckets_[(address * 0x9E3779B97F4A7C15 >> 32) & (buckets_.size() - 1)];
}

FreeSpace::Piece*& FreeSpace::parking_for(std::size_t bytes) {
  return parked_[bytes * 0x9E3779B97F4A7C15 >> 59];
}

[[gnu::noinline]] void FreeSpace::unpark(Piece*& parked) noexcept {
  while (parked != nullptr) {
    release(std::exchange(parked, parked->previous));
  }
}

void FreeSpace::unpark() noexcept {
  for (Piece*& parked : parked_) {
    unpark(parked);
  }
}

[[gnu::noinline]] void FreeSpace::make_room() {
  while (spare_count_ < 3) {
    push_spare(&records_.emplace_back());
  }
  if (2 * taken_ >= buckets_.size()) {
    lists_.resize(kLists);
    std::vector<Piece*> old(std::max<std::size_t>(256, 2 * buckets_.size()));
    old.swap(buckets_);
    for (Piece* piece : old) {
      while (piece != nullptr) {
        Piece*& bucket = bucket_for(piece->address);
        Piece* next = std::exchange(piece->next, bucket);
        bucket = std::exchange(piece, next);
      }
    }
  }
}

void FreeSpace::add_and_take(const Segment& segment, std::size_t bytes) {
  make_room();
  Piece*& piece = segments_.emplace_back(segment, nullptr).second;
  piece = pop_spare();
  *piece = {segment.address, segment.bytes, nullptr, nullptr, nullptr, nullptr, State::free};
  carve(piece, bytes, 1);
}

FreeSpace::Piece* FreeSpace::find(std::size_t bytes, std::size_t alignment, bool thorough) const {
  // A list holds a range of sizes, so some pieces in the first may be too short.
  constexpr int kMostTries = 8;
  const std::size_t first = list_for(bytes);
  for (std::size_t word = first / 64; word < occupied_.size(); ++word) {
    std::uint64_t lists = occupied_[word] & (word == first / 64 ? ~std::uint64_t{0} << first % 64
                                                                : ~std::uint64_t{0});
    for (; lists != 0; lists &= lists - 1) {
      Piece* piece = lists_[word * 64 + static_cast<std::size_t>(std::countr_zero(lists))];
      for (int tries = 0; piece != nullptr && (thorough || tries < kMostTries);
           piece = piece->next, ++tries) {
        if (align_up(piece->address, alignment) - piece->address + bytes <= piece->bytes) {
          return piece;
        }
      }
    }
  }
  return nullptr;
}

std::uintptr_t FreeSpace::take(std::size_t bytes, std::size_t alignment, bool thorough) {
  const std::size_t room = align_up(bytes, kGranule);
  Piece*& parked = parking_for(room);
  if (parked != nullptr && parked->bytes == room && (parked->address & (alignment - 1)) == 0) {
    parked->state = State::taken;
    return std::exchange(parked, parked->previous)->address;
  }
  return cut(bytes, alignment, thorough);
}

[[gnu::noinline]] std::uintptr_t FreeSpace::cut(std::size_t bytes, std::size_t alignment,
                                                bool thorough) {
  // A large block must not be placed around parked pieces, and freeing them is cheap beside its
  // use.
  Piece* piece = bytes > 32 * kMostParkedBytes ? nullptr : find(bytes, alignment, thorough);
  if (piece == nullptr) {
    unpark();
    piece = find(bytes, alignment, thorough);
  }
  if (piece == nullptr) {
    return 0;
  }
  if (spare_count_ < 2 || 2 * taken_ >= buckets_.size()) {
    make_room();
  }
  unlink(piece);
  return carve(piece, bytes, alignment);
}

std::uintptr_t FreeSpace::carve(Piece* piece, std::size_t bytes, std::size_t alignment) noexcept {
  if (const std::size_t padding = align_up(piece->address, alignment) - piece->address;
      padding != 0) {
    link(std::exchange(piece, split(piece, padding)));
  }
  if (const std::size_t room = align_up(bytes, kGranule); piece->bytes > room) {
    link(split(piece, room));
  }
  piece->state = State::taken;
  piece->next = std::exchange(bucket_for(piece->address), piece);
  ++taken_;
  return piece->address;
}

bool FreeSpace::give(std::uintptr_t address, bool may_park) noexcept {
  if (taken_ == 0) {
    return false;
  }
  Piece* piece = bucket_for(address);
  while (piece != nullptr && piece->address != address) {
    piece = piece->next;
  }
  if (piece == nullptr || piece->state != State::taken) {
    return false;
  }
  if (!may_park || piece->bytes > kMostParkedBytes) {
    release(piece);
    return true;
  }
  Piece*& parked = parking_for(piece->bytes);
  if (parked != nullptr && parked->bytes != piece->bytes) {
    unpark(parked);
  }
  piece->state = State::parked;
  piece->previous = std::exchange(parked, piece);
  return true;
}

void FreeSpace::release(Piece* piece) noexcept {
  Piece** entry = &bucket_for(piece->address);
  while (*entry != piece) {
    entry = &(*entry)->next;
  }
  *entry = piece->next;
  --taken_;
  if (piece->after != nullptr && piece->after->state == State::free) {
    unlink(piece->after);
    absorb_next(piece);
  }
  if (piece->before != nullptr && piece->before->state == State::free) {
    piece = piece->before;
    unlink(piece);
    absorb_next(piece);
  }
  link(piece);
}

Segment FreeSpace::remove_idle_segment(std::size_t bytes, std::size_t alignment) noexcept {
  unpark();
  const auto idle = std::find_if(segments_.rbegin(), segments_.rend(), [&](const auto& entry) {
    return entry.second->state == State::free && entry.second->after == nullptr &&
           entry.first.bytes >= bytes && entry.first.address % alignment == 0;
  });
  if (idle == segments_.rend()) {
    return {};
  }
  const auto [segment, piece] = std::exchange(*idle, segments_.back());
  segments_.pop_back();
  unlink(piece);
  push_spare(piece);
  return segment;
}

FreeSpace::Piece* FreeSpace::split(Piece* piece, std::size_t bytes) noexcept {
  Piece* rest = pop_spare();
  rest->address = piece->address + bytes;
  rest->bytes = std::exchange(piece->bytes, bytes) - bytes;
  rest->before = piece;
  rest->after = std::exchange(piece->after, rest);
  if (rest->after != nullptr) {
    rest->after->before = rest;
  }
  return rest;
}

void FreeSpace::absorb_next(Piece* piece) noexcept {
  Piece* next = piece->after;
  piece->bytes += next->bytes;
  piece->after = next->after;
  if (piece->after != nullptr) {
    piece->after->before = piece;
  }
  push_spare(next);
}

void FreeSpace::link(Piece* piece) noexcept {
  const std::size_t list = list_for(piece->bytes);
  piece->state = State::free;
  piece->previous = nullptr;
  piece->next = std::exchange(lists_[list], piece);
  if (piece->next != nullptr) {
    piece->next->previous = piece;
  }
  occupied_[list / 64] |= std::uint64_t{1} << list % 64;
}

void FreeSpace::unlink(Piece* piece) noexcept {
  const std::size_t list = list_for(piece->bytes);
  (piece->previous != nullptr ? piece->previous->next : lists_[list]) = piece->next;
  if (piece->next != nullptr) {
    piece->next->previous = piece->previous;
  }
  if (lists_[list] == nullptr) {
    occupied_[list / 64] &= ~(std::uint64_t{1} << list % 64);
  }
}

FreeSpace::Piece* FreeSpace::pop_spare() noexcept {
  --spare_count_;
  return std::exchange(spares_, spares_->next);
}

void FreeSpace::push_spare(Piece* piece) noexcept {
  ++spare_count_;
  piece->next = std::exchange(spares_, piece);
}

}  // namespace ovl::detail
