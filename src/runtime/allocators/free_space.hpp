#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

namespace ovl::detail {

/// A block from upstream.
struct Segment {
  std::uintptr_t address = 0;
  std::size_t bytes = 0;
  std::size_t alignment = 0;
};

/// Cuts segments into pieces, and joins free neighbours again. Free pieces wait in lists by size,
/// so both take constant time. A short piece that comes back is parked whole, since the next
/// request is usually of its size. Its records lie apart from the memory, which may be a device's.
/// Not thread-safe, and a call that throws has changed nothing.
class FreeSpace {
 public:
  /// Every piece starts on a multiple of this.
  static constexpr std::size_t kGranule = 64;

  /// Its address is a multiple of kGranule. Its first `bytes` are taken.
  void add_and_take(const Segment& segment, std::size_t bytes);
  /// 0 if no free piece fits. Unless `thorough`, it may overlook one that barely does.
  std::uintptr_t take(std::size_t bytes, std::size_t alignment, bool thorough = false);
  /// False if no taken piece starts there.
  bool give(std::uintptr_t address, bool may_park) noexcept;
  /// Removes one segment of which nothing is taken, and that would hold this. Its address is 0 if
  /// there is none.
  Segment remove_idle_segment(std::size_t bytes, std::size_t alignment) noexcept;

 private:
  enum class State : std::uint8_t { free, taken, parked };

  struct Piece {
    std::uintptr_t address;
    std::size_t bytes;
    /// Within the segment.
    Piece* before;
    Piece* after;
    /// In a list of free pieces, a bucket of the others, or the spare records.
    Piece* next;
    /// In a list of free or of parked pieces.
    Piece* previous;
    State state;
  };

  static constexpr std::size_t kListsPerDoubling = 8;
  static constexpr std::size_t kLists = 64 * kListsPerDoubling;

  /// Above this, cutting and joining cost little beside touching the memory.
  static constexpr std::size_t kMostParkedBytes = 16384;

  static std::size_t list_for(std::size_t bytes);
  Piece*& bucket_for(std::uintptr_t address);
  Piece*& parking_for(std::size_t bytes);
  /// Frees one list of parked pieces, or all.
  void unpark(Piece*& parked) noexcept;
  void unpark() noexcept;
  std::uintptr_t cut(std::size_t bytes, std::size_t alignment, bool thorough);
  void release(Piece* piece) noexcept;
  /// Does all the allocating that one `take` may need.
  void make_room();
  Piece* find(std::size_t bytes, std::size_t alignment, bool thorough) const;
  std::uintptr_t carve(Piece* piece, std::size_t bytes, std::size_t alignment) noexcept;
  /// Returns the part from `bytes` on.
  Piece* split(Piece* piece, std::size_t bytes) noexcept;
  void absorb_next(Piece* piece) noexcept;
  void link(Piece* piece) noexcept;
  void unlink(Piece* piece) noexcept;
  Piece* pop_spare() noexcept;
  void push_spare(Piece* piece) noexcept;

  std::array<std::uint64_t, kLists / 64> occupied_{};
  std::vector<Piece*> lists_;
  /// Each holds pieces of one size.
  std::array<Piece*, 32> parked_{};
  std::vector<Piece*> buckets_;
  /// Parked pieces too.
  std::size_t taken_ = 0;
  Piece* spares_ = nullptr;
  std::size_t spare_count_ = 0;
  std::deque<Piece> records_;
  /// Each with its first piece, whose record never changes.
  std::vector<std::pair<Segment, Piece*>> segments_;
};

}  // namespace ovl::detail
