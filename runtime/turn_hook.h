#pragma once

#include <evco/runtime/base/assert.h>
#include <evco/runtime/base/intrusive_list.h>

namespace evco {

class Loop;

namespace detail {
class Scheduler;
}

/// A callback at the end of an event loop iteration: when the run queue is empty or tasks have run
/// for about 100 µs, and always before the loop polls. Streams use it to coalesce small writes.
///
/// Thread safety: only on the loop that it is scheduled on. Unschedule it before destroying it.
class TurnHook : private ListNode {
 public:
  /// Requests one call of `on_turn_end`. Does nothing if a call is already pending.
  void schedule(Loop& loop) noexcept {
    if (!linked()) add_to(loop);
  }
  /// Cancels the pending call, if any.
  void unschedule() noexcept {
    if (linked()) unlink();
  }

 protected:
  ~TurnHook() { EVCO_ASSERT(!linked(), "a scheduled TurnHook was destroyed"); }

  /// Called on the loop, once per `schedule`, before the loop polls.
  virtual void on_turn_end() noexcept = 0;

 private:
  friend class detail::Scheduler;
  friend class IntrusiveList<TurnHook>;

  void add_to(Loop& loop) noexcept;
};

}  // namespace evco
