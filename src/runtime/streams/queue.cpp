#include "runtime/streams/queue.hpp"

#include <algorithm>

#include "core/fault.hpp"
#include "runtime/access.hpp"
#include "runtime/devices/device_impl.hpp"
#include "runtime/devices/plugin_call.hpp"
#include "runtime/log.hpp"
#include "runtime/memory/tracked_memory.hpp"
#include "runtime/process.hpp"
#include "runtime/streams/stream_impl.hpp"

namespace ovl::detail {
namespace {

constexpr const char* kClosing = "Destroying a Stream";

/// Takes no reference, whose release might destroy a queue under a lock.
bool is_same(const std::weak_ptr<Queue>& left, const std::shared_ptr<Queue>& right) {
  return !left.owner_before(right) && !right.owner_before(left);
}

}  // namespace

EventImpl::EventImpl(const char* call, Queue& queue, Ticket covered)
    : device_(queue.device()), queue_(queue.weak_from_this()), ticket_(covered) {
  call_plugin(call, device_.name, device_.table->record_event, device_.handle, queue.handle(),
              &handle_);
}

EventImpl::~EventImpl() {
  if (!forked_or_exiting.load()) {
    device_.table->destroy_event(device_.handle, handle_);
  }
}

void EventImpl::synchronize(const char* call) const { wait(call, device_, OVL_WAIT_HOST, nullptr); }

bool EventImpl::is_complete(const char* call) const {
  return wait(call, device_, OVL_WAIT_POLL, nullptr);
}

bool EventImpl::wait(const char* call, const DeviceImpl& waiter, std::uint32_t mode,
                     void* stream) const {
  waiter.require_usable(call);
  Message message;
  const ovl_status status =
      waiter.table->wait_event(waiter.handle, handle_, mode, stream, message.get());
  if (status == OVL_NOT_READY && mode == OVL_WAIT_POLL) {
    return false;
  }
  if (status != OVL_OK) {
    fail_plugin_call(call, waiter.name, status, message);
  }
  if (const std::shared_ptr<Queue> queue = queue_.lock(); queue && mode != OVL_WAIT_STREAM) {
    Ticket known = queue->completed_.load();
    while (known < ticket_ && !queue->completed_.compare_exchange_weak(known, ticket_)) {
    }
  }
  return true;
}

Queue::Queue(const char* call, const DeviceImpl& device, Role role, void* borrowed_handle)
    : device_(device), role_(role), handle_(borrowed_handle), exposed_(role == Role::borrowed) {
  device.require_usable(call);
  if (role != Role::borrowed && device.has_streams()) {
    call_plugin(call, device.name, device.table->create_stream, device.handle, &handle_);
  }
}

Queue::~Queue() {
  if (fault_ == nullptr || forked_or_exiting.load()) {
    return;
  }
  log_failure(kClosing, [&] { report_fault("Stream"); });
  TrackedMemory::Block block{device_.pinned_memory, fault_, sizeof(ovl_fault), nullptr};
  if (!last_event_ || !log_failure(kClosing, [&] { retire(block, {last_event_}); })) {
    log_failure(kClosing, [&] {
      finish("Stream");
      block.give_back();
    });
  }
}

ovl_fault* Queue::fault() {
  if (fault_ == nullptr) {
    ovl_fault* none = nullptr;
    auto* made = new (device_.pinned_memory.allocate(sizeof(ovl_fault))) ovl_fault{};
    if (!fault_.compare_exchange_strong(none, made)) {
      device_.pinned_memory.deallocate(made, sizeof(ovl_fault));
    }
  }
  return fault_;
}

std::optional<ovl_fault> Queue::read_fault(Ticket ticket, bool clear) {
  ovl_fault* const fault = fault_;
  if (fault == nullptr) {
    return std::nullopt;
  }
  const std::scoped_lock lock(mutex_);
  const std::atomic_ref state(fault->state);
  if (state.load() != OVL_FAULT_WRITTEN || fault->tag > ticket) {
    return std::nullopt;
  }
  const ovl_fault found = *fault;
  state.store(clear ? OVL_FAULT_CLEAR : OVL_FAULT_WRITTEN);
  return found;
}

void Queue::report_fault(const char* call, Ticket ticket) {
  const auto report = [&](const Queue& queue, const ovl_fault& found) {
    fail(ErrorCode::out_of_range, call, "in an earlier ", name_of_call(found), " on ",
         queue.device_.name, ", ", found);
  };
  if (const auto own = read_fault(ticket, true)) {
    report(*this, *own);
  }
  std::unique_lock lock(mutex_);
  const std::vector<Need> needs = needs_;
  lock.unlock();
  for (const Need& need : needs) {
    const std::shared_ptr<Queue> other = need.since < ticket ? need.queue.lock() : nullptr;
    if (const auto found = other ? other->read_fault(need.ticket, false) : std::nullopt;
        found && found->tag != need.reported) {
      lock.lock();
      for (Need& kept : needs_) {
        kept.reported = is_same(kept.queue, other) ? found->tag : kept.reported;
      }
      lock.unlock();
      report(*other, *found);
    }
  }
}

void Queue::note_need(Queue& other, Ticket ticket) {
  if (&other == this || other.fault_ == nullptr) {
    return;
  }
  const std::shared_ptr<Queue> shared = other.shared_from_this();
  const std::scoped_lock lock(mutex_);
  std::erase_if(needs_, [](const Need& need) { return need.queue.expired(); });
  const auto known = std::find_if(needs_.begin(), needs_.end(),
                                  [&](const Need& need) { return is_same(need.queue, shared); });
  if (known == needs_.end()) {
    needs_.push_back({shared, ticket, issued_.load()});
  } else if (ticket > known->ticket) {
    *known = {shared, ticket, issued_.load(), known->reported};
  }
}

Ticket Queue::tail() {
  const std::scoped_lock lock(mutex_);
  return closed_ ? issued_.load() : take_ticket();
}

bool Queue::has_completed(Ticket ticket) const {
  return !device_.has_streams() || ticket <= completed_.load();
}

bool Queue::is_finished() noexcept {
  bool finished = false;
  log_failure("Polling a destroyed Stream", [&] {
    const std::scoped_lock lock(mutex_);
    finished = closed_ && (has_completed(issued_.load()) ||
                           (last_event_ && last_event_->is_complete("Stream")));
  });
  return finished;
}

std::shared_ptr<EventImpl> Queue::record(const char* call) {
  device_.require_usable(call);
  if (!device_.has_streams()) {
    return nullptr;
  }
  const std::scoped_lock lock(mutex_);
  if (!closed_) {
    return std::make_shared<EventImpl>(call, *this, issued_.load());
  }
  if (!last_event_ && !has_completed(issued_.load())) {
    fail(ErrorCode::plugin, call, "a stream of ", device_.name,
         " failed as it was destroyed, so its work may be unfinished.");
  }
  return last_event_;
}

void Queue::finish(const char* call) {
  if (!device_.has_streams()) {
    return;
  }
  std::unique_lock lock(mutex_);
  if (!closed_) {
    const EventImpl event(call, *this, take_ticket());
    lock.unlock();
    event.synchronize(call);
    return;
  }
  lock.unlock();
  if (const std::shared_ptr<EventImpl> last = record(call)) {
    last->synchronize(call);
  }
}

void Queue::wait(const char* call, const EventImpl& event) {
  if (const std::shared_ptr<Queue> other = event.queue()) {
    note_need(*other, event.ticket_);
  }
  hold_back_for(call, event);
}

void Queue::hold_back_for(const char* call, const EventImpl& event) {
  if (event.device_.table != device_.table) {
    event.synchronize(call);
    return;
  }
  event.wait(call, device_, OVL_WAIT_STREAM, handle_);
  const std::shared_ptr<Queue> other = event.queue_.lock();
  const std::scoped_lock lock(mutex_);
  std::erase_if(awaited_, [&](const Awaited& entry) {
    return entry.queue.expired() || (is_same(entry.queue, other) && entry.ticket <= event.ticket_);
  });
  awaited_.push_back({other, event.ticket_});
}

void Queue::wait_for(const char* call, Queue& other, Ticket ticket) {
  note_need(other, ticket);
  if (&other == this || other.has_completed(ticket)) {
    return;
  }
  {
    const std::shared_ptr<Queue> shared = other.shared_from_this();
    const std::scoped_lock lock(mutex_);
    if (std::any_of(awaited_.begin(), awaited_.end(), [&](const Awaited& entry) {
          return entry.ticket >= ticket && is_same(entry.queue, shared);
        })) {
      return;
    }
  }
  if (const std::shared_ptr<EventImpl> event = other.record(call)) {
    hold_back_for(call, *event);
  }
}

bool Queue::while_open(const std::function<void(const Stream&)>& work) {
  const std::scoped_lock lock(closing_);
  if (!closed_) {
    const auto loan = std::make_shared<StreamImpl>(StreamOptions{});
    loan->queue = shared_from_this();
    loan->closes_queue = false;
    work(Access::handle(loan));
    return true;
  }
  return false;
}

void Queue::close() noexcept {
  if (forked_or_exiting.load()) {
    return;
  }
  const std::scoped_lock after_loans(closing_);
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  if (device_.has_streams()) {
    if (!log_failure(kClosing, [&] {
          last_event_ = std::make_shared<EventImpl>("Stream", *this, take_ticket());
        })) {
      log_failure(kClosing,
                  [&] { EventImpl("Stream", *this, take_ticket()).synchronize("Stream"); });
    }
    if (role_ != Role::borrowed) {
      device_.table->destroy_stream(device_.handle, handle_);
    }
  }
}

}  // namespace ovl::detail
