#pragma once

#include <evco/runtime/base/assert.h>
#include <evco/runtime/base/clock.h>

#include <cstdint>

namespace evco {

class Loop;

namespace detail {
class TimerHeap;
}

/// A timer for custom waiters. Arming and disarming make no system call and cannot fail. It never
/// fires early. Timers with equal deadlines fire in the order in which they were armed, and only
/// after the loop has dispatched all I/O that was ready at the deadline.
///
/// Thread safety: only on the loop that it is armed on. Disarm it before destroying it.
class Timer {
 public:
  Timer() = default;
  /// Precondition: `other` is not armed.
  Timer(Timer&& other) noexcept { EVCO_ASSERT(!other.armed(), "an armed Timer was moved"); }
  Timer& operator=(Timer&&) = delete;

  /// Replaces the previous deadline, if any. It also works when memory is exhausted.
  void arm(Loop& loop, Clock::time_point deadline) noexcept;
  /// Removes the deadline, if any. `loop` is the one that was passed to `arm`.
  void disarm(Loop& loop) noexcept;
  /// Whether a deadline is pending.
  bool armed() const noexcept { return state_ != kNotArmed; }

 protected:
  ~Timer() { EVCO_ASSERT(!armed(), "an armed Timer was destroyed"); }

  /// Called at the deadline. The timer is disarmed, and may be armed again or destroyed.
  virtual void on_deadline() noexcept = 0;
  /// Called instead of `on_deadline` if the loop stops first.
  virtual void on_loop_stopped() noexcept {}

 private:
  friend class detail::TimerHeap;

  static constexpr Clock::rep kNotArmed = -1;
  static constexpr Clock::rep kInHeap = -2;

  struct HeapPosition {
    std::uint32_t index;
    std::uint32_t sequence;  // Orders equal deadlines.
  };
  union Link {
    HeapPosition heap;
    Timer* next_overflow;
  };

  // kNotArmed, kInHeap, or the deadline in ticks of a timer in TimerHeap's overflow list.
  Clock::rep state_ = kNotArmed;
  Link link_{};
};

}  // namespace evco
