#pragma once

#include <evco/runtime/base/assert.h>
#include <evco/runtime/base/intrusive_list.h>

#include <array>
#include <cstddef>

struct ev_io;
struct ev_loop;

namespace evco {

class Loop;

namespace detail {

/// Holds an `ev_io` without including ev.h. As a base class, it leads from that to its IoWatcher.
struct EvIoStorage {
  alignas(void*) std::array<std::byte, 48> ev_io_bytes{};
};

}  // namespace detail

/// The directions in which a descriptor is watched, or is ready.
struct IoEvents {
  /// A read would not block.
  bool read = false;
  /// A write would not block.
  bool write = false;

  /// Compares both directions.
  bool operator==(const IoEvents&) const = default;
};

/// A level-triggered watch on a descriptor that stays registered between waits. Each change of
/// `watch` costs a system call, so keep watching for reads until an event has no waiter.
///
/// Thread safety: only on its loop, or on any thread once that loop has stopped. Call `unwatch`
/// before closing the descriptor or destroying the watcher, and `detach` before another thread
/// uses the descriptor.
class IoWatcher : private ListNode, private detail::EvIoStorage {
 public:
  IoWatcher() = default;
  /// Precondition: `other` is not watching.
  IoWatcher(IoWatcher&& other) noexcept : IoWatcher() {
    EVCO_ASSERT(!other.linked(), "an active IoWatcher was moved");
  }

  /// Replaces the previous descriptor and events. Empty `events` mean `unwatch`.
  void watch(Loop& loop, int descriptor, IoEvents events) noexcept;
  /// Stops watching. Does nothing if no event is watched.
  void unwatch() noexcept;
  /// Returns the events that are watched.
  IoEvents watching() const noexcept { return events_; }

  /// Removes `descriptor`, which is no longer watched, from the epoll set of `loop` immediately.
  /// Otherwise libev removes it at its next event; if another thread has closed it by then, libev
  /// rebuilds the whole set. Does nothing if `descriptor` is negative or `loop` has stopped.
  static void detach(Loop& loop, int descriptor) noexcept;

 protected:
  ~IoWatcher() { EVCO_ASSERT(!linked(), "an active IoWatcher was destroyed"); }

  /// An error or a hang-up counts as ready, so that the next system call reports it. So does a
  /// descriptor that is not open, which also ends the watch.
  virtual void on_ready(IoEvents ready) noexcept = 0;

 private:
  friend class IntrusiveList<IoWatcher>;

  static void dispatch(struct ev_loop* loop, ev_io* io, int events) noexcept;
  ev_io& get_ev_io() noexcept;

  IoEvents events_;
};

}  // namespace evco
