#include "openvino_like/memory_plan.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <queue>
#include <span>

#include "runtime/allocators/occupancy.hpp"
#include "runtime/allocators/requests.hpp"
#include "runtime/tensor/tensor_impl.hpp"

namespace ovl {
namespace {

using namespace detail;

void check(const std::vector<BufferRequest>& requests) {
  constexpr const char* kCall = "plan_memory";
  std::size_t room = kMaxElements;
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const BufferRequest& request = requests[index];
    if (!std::has_single_bit(request.alignment)) {
      fail(ErrorCode::invalid_argument, kCall, "request ", index, " has alignment ",
           request.alignment, ", which is not a power of two.");
    }
    if (request.last_use < request.first_use) {
      fail(ErrorCode::invalid_argument, kCall, "request ", index,
           " has a lifetime that ends at step ", request.last_use, ", before it starts at ",
           request.first_use, ".");
    }
    if (request.bytes > room || request.alignment > (room - request.bytes) / 2) {
      fail(ErrorCode::overflow, kCall, "the sizes overflow at request ", index, ", of ",
           request.bytes, " bytes.");
    }
    room -= request.bytes + 2 * request.alignment;
  }
}

/// Places buffers one at a time in a given order. Starts from the largest first, and then searches
/// for better orders for a bounded amount of work.
class Planner {
 public:
  explicit Planner(const std::vector<BufferRequest>& requests) : requests_(requests) {
    // Two lifetimes meet only if one holds the other's start, so the starts are the only steps
    // needed.
    std::vector<std::size_t> starts;
    for (std::size_t index = 0; index < requests.size(); ++index) {
      starts.push_back(requests[index].first_use);
      plan_.sizes.push_back(requests[index].bytes);
      plan_.alignment = std::max(plan_.alignment, requests[index].alignment);
      granule_ = std::min(granule_, requests[index].alignment);
      if (requests[index].bytes != 0) {
        order_.push_back(index);
      }
    }
    std::sort(starts.begin(), starts.end());
    starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
    steps_ = starts.size();

    std::vector<std::size_t> changes(steps_ + 1);
    for (const BufferRequest& request : requests) {
      const auto begin = std::lower_bound(starts.begin(), starts.end(), request.first_use);
      const auto end = std::upper_bound(begin, starts.end(), request.last_use);
      lifetimes_.push_back({static_cast<std::size_t>(begin - starts.begin()),
                            static_cast<std::size_t>(end - starts.begin())});
      changes[lifetimes_.back().begin] += request.bytes;
      changes[lifetimes_.back().end] -= request.bytes;
    }
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
    plan_.lower_bound = *std::max_element(changes.begin(), changes.end());
    plan_.slab_bytes = unlimited;
  }

  MemoryPlan run() && {
    const auto bytes = [&](std::size_t index) {
      return static_cast<double>(requests_[index].bytes);
    };
    const auto life = [&](std::size_t index) {
      return static_cast<double>(lifetimes_[index].end - lifetimes_[index].begin);
    };
    sort_by(bytes);
    place(true);
    if (plan_.slab_bytes > plan_.lower_bound) {
      place(false);
    }

    std::array<std::vector<double>, 4> priorities;
    for (std::size_t index = 0; index < requests_.size(); ++index) {
      priorities[0].push_back(static_cast<double>(steps_ - lifetimes_[index].begin));
      priorities[1].push_back(life(index));
      priorities[2].push_back(life(index) * bytes(index));
      priorities[3].push_back(static_cast<double>(lifetimes_[index].end));
    }
    constexpr std::size_t kMostRounds = 32;
    for (std::size_t round = 0; round < kMostRounds && !is_near_the_bound(); ++round) {
      std::vector<double>& priority = priorities[round % priorities.size()];
      sort_by([&](std::size_t index) { return priority[index]; });
      if (!stack_from_the_bottom()) {
        break;
      }
      place(false);
      // What ended above the lower bound came too late.
      for (const std::size_t index : order_) {
        priority[index] *= offsets_[index] + requests_[index].bytes > plan_.lower_bound ? 1.5 : 1;
      }
    }
    return std::move(plan_);
  }

 private:
  bool is_near_the_bound() const {
    return plan_.slab_bytes - plan_.lower_bound <= plan_.lower_bound / 1000;
  }

  /// The highest key first, and ties in the order of the requests.
  template <class Key>
  void sort_by(const Key& key) {
    std::sort(order_.begin(), order_.end(), [&](std::size_t left, std::size_t right) {
      return std::pair(key(right), left) < std::pair(key(left), right);
    });
  }

  /// Reorders the buffers so that the next is always the one that would rest lowest on those before
  /// it, with ties in their present order. False if the search has run out of work.
  bool stack_from_the_bottom() {
    using Candidate =
        std::pair<std::size_t, std::size_t>;  // A height that it rests at or above; its place.
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
    for (std::size_t place = 0; place < order_.size(); ++place) {
      candidates.emplace(0, place);
    }
    std::vector<std::size_t> skyline(steps_);
    std::vector<std::size_t> stacked;
    while (!candidates.empty()) {
      const auto [known, place] = candidates.top();
      candidates.pop();
      const std::size_t index = order_[place];
      const std::span under(skyline.data() + lifetimes_[index].begin,
                            skyline.data() + lifetimes_[index].end);
      constexpr std::size_t kWorkOfATurn = 128;
      if (kWorkOfATurn + under.size() > work_left_) {
        return false;
      }
      work_left_ -= kWorkOfATurn + under.size();
      if (const std::size_t height = *std::max_element(under.begin(), under.end());
          height > known) {
        candidates.emplace(height, place);
      } else {
        std::fill(under.begin(), under.end(), align_up(height + requests_[index].bytes, granule_));
        stacked.push_back(index);
      }
    }
    order_ = std::move(stacked);
    return true;
  }

  void place(bool tightest) {
    Occupancy occupancy(steps_);
    offsets_.assign(requests_.size(), 0);
    std::size_t top = 0;
    for (const std::size_t index : order_) {
      const BufferRequest& request = requests_[index];
      const std::size_t offset =
          occupancy.find_gap(lifetimes_[index], request.bytes, request.alignment, tightest);
      // Padding that no buffer could start in counts as taken, so that neighbours merge.
      occupancy.add(lifetimes_[index], {offset, align_up(offset + request.bytes, granule_)});
      offsets_[index] = offset;
      top = std::max(top, offset + request.bytes);
    }
    if (top < plan_.slab_bytes) {
      plan_.slab_bytes = top;
      plan_.offsets = offsets_;
    }
  }

  const std::vector<BufferRequest>& requests_;
  std::vector<Span> lifetimes_;
  std::size_t steps_ = 0;
  std::size_t granule_ = std::size_t{1} << 62;
  /// In steps looked at. It lasts about a third of a second.
  std::size_t work_left_ = 300000000;
  std::vector<std::size_t> order_;
  /// Of the latest attempt.
  std::vector<std::size_t> offsets_;
  MemoryPlan plan_;
};

}  // namespace

MemoryPlan plan_memory(const std::vector<BufferRequest>& requests) {
  check(requests);
  return Planner(requests).run();
}

Slab::Slab(MemoryPlan plan, const Allocator& allocator) : plan_(std::move(plan)) {
  const std::size_t bytes = std::max<std::size_t>(plan_.slab_bytes, 1);
  void* base = allocator.allocate(bytes, plan_.alignment);
  const std::shared_ptr<void> owner(base,
                                    [allocator, bytes, alignment = plan_.alignment](void* block) {
                                      allocator.deallocate(block, bytes, alignment);
                                    });
  bytes_ = Tensor::wrap(element::u8, {plan_.slab_bytes}, base, bytes,
                        {.owner = owner, .space = allocator.memory_space()});
}

Tensor Slab::tensor(std::size_t index, element::Type type, const Shape& shape) const {
  constexpr const char* kCall = "Slab::tensor";
  if (index >= std::min(plan_.offsets.size(), plan_.sizes.size())) {
    fail(ErrorCode::out_of_range, kCall, "the plan has ", plan_.offsets.size(),
         " requests, so there is no request ", index, ".");
  }
  check_defined(kCall, type);
  const std::size_t bytes = byte_size(checked_size(kCall, shape), type.storage_bits());
  if (bytes > plan_.sizes[index]) {
    fail(ErrorCode::out_of_range, kCall, type, " ", shape, " needs ", bytes, " bytes, but request ",
         index, " has ", plan_.sizes[index], ".");
  }
  const std::size_t offset = plan_.offsets[index];
  // The last byte of packed values may hold one too many.
  return Tensor(Tensor(bytes_, {offset}, {offset + bytes}).reinterpret(type), Coordinate{0},
                Coordinate{shape_size(shape)})
      .reshape(shape);
}

}  // namespace ovl
