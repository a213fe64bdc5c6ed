#pragma once

// A device's stream as the runtime accounts for it. A Queue outlives the user's Stream for as long
// as memory remembers having been used on it.
//
// Tickets: each piece of work takes the queue's next ticket after it has been submitted, and an
// event covers the tickets taken before it was recorded. So the host and other queues can tell what
// they have already waited for, and never wait for it again.

#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "openvino_like/plugin.h"
#include "openvino_like/stream.hpp"

namespace ovl::detail {

struct DeviceImpl;
class Queue;

using Ticket = std::uint64_t;

class EventImpl {
 public:
  /// Records it.
  EventImpl(const char* call, Queue& queue, Ticket covered);
  EventImpl(const EventImpl&) = delete;
  EventImpl& operator=(const EventImpl&) = delete;
  ~EventImpl();

  void synchronize(const char* call) const;
  bool is_complete(const char* call) const;
  Ticket ticket() const { return ticket_; }
  /// Null if it is gone.
  std::shared_ptr<Queue> queue() const { return queue_.lock(); }

 private:
  friend class Queue;

  /// False if a poll found it not ready.
  bool wait(const char* call, const DeviceImpl& waiter, std::uint32_t mode, void* stream) const;

  const DeviceImpl& device_;
  std::weak_ptr<Queue> queue_;
  Ticket ticket_;
  void* handle_ = nullptr;
};

class Queue : public std::enable_shared_from_this<Queue> {
 public:
  enum class Role { default_stream, owned, borrowed };

  Queue(const char* call, const DeviceImpl& device, Role role, void* borrowed_handle = nullptr);
  ~Queue();

  const DeviceImpl& device() const { return device_; }
  void* handle() const { return handle_; }
  bool is_default() const { return role_ == Role::default_stream; }

  /// An exposed queue may hold the engine's own work, or replays of ours, which took no tickets.
  bool is_exposed() const { return exposed_.load(); }
  void expose() { exposed_.store(true); }

  Ticket take_ticket() { return ++issued_; }
  /// A ticket that covers all that may be in the queue now, whoever put it there.
  Ticket tail();
  /// `ticket`, or the tail if the queue is exposed.
  Ticket covering(Ticket ticket) { return is_exposed() ? tail() : ticket; }
  bool has_completed(Ticket ticket) const;
  /// Whether it has been closed, and all its work is done.
  bool is_finished() noexcept;

  /// Null if all its work is known to be complete, as always on a device without streams.
  std::shared_ptr<EventImpl> record(const char* call);
  /// Blocks until all its work is done. It allocates nothing, and so serves where `record` failed.
  void finish(const char* call);
  void wait(const char* call, const EventImpl& event);
  /// Does nothing if this queue is known to be behind that work already.
  void wait_for(const char* call, Queue& other, Ticket ticket);

  /// Where this queue's work describes a bad index or split.
  ovl_fault* fault();
  /// Throws, once, a fault in this queue's work up to `ticket`, or in another's that this work
  /// needed. The other queue still reports its own. Call it where the user waits.
  void report_fault(const char* call, Ticket ticket = std::numeric_limits<Ticket>::max());

  /// Calls `work` with a Stream of this queue, unless it is closed. Closing waits for that, since
  /// the engine may destroy a borrowed stream straight afterward.
  bool while_open(const std::function<void(const Stream&)>& work);

  /// For when the user's Stream dies. Leaves a last event in the native stream's place.
  void close() noexcept;

  /// Set once, before the queue is used.
  std::weak_ptr<StreamImpl> stream;

 private:
  friend class EventImpl;

  struct Awaited {
    std::weak_ptr<Queue> queue;
    Ticket ticket;
  };

  /// Another queue's work, up to `ticket`, that this one's work after `since` builds on.
  struct Need {
    std::weak_ptr<Queue> queue;
    Ticket ticket;
    Ticket since;
    /// The tag of the fault that was last reported through this.
    Ticket reported = 0;
  };

  void note_need(Queue& other, Ticket ticket);
  void hold_back_for(const char* call, const EventImpl& event);
  /// A fault in the work up to `ticket`.
  std::optional<ovl_fault> read_fault(Ticket ticket, bool clear);

  const DeviceImpl& device_;
  const Role role_;
  void* handle_;
  std::atomic<bool> exposed_;
  std::atomic<Ticket> issued_{0};
  std::atomic<Ticket> completed_{0};
  /// In pinned memory, from its first use on.
  std::atomic<ovl_fault*> fault_{nullptr};

  /// Taken before mutex_.
  std::recursive_mutex closing_;
  std::mutex mutex_;
  bool closed_ = false;
  std::shared_ptr<EventImpl> last_event_;
  std::vector<Awaited> awaited_;
  /// Only of queues that have had indices or splits to check.
  std::vector<Need> needs_;
};

}  // namespace ovl::detail
