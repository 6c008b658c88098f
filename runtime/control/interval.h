#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/loop/timer_handle.h>

namespace evco {

class Interval;

namespace detail {

class [[nodiscard]] TickOperation final : public SleepOperation {
 public:
  explicit TickOperation(Interval& interval) noexcept;
  void result() const noexcept;

 private:
  Interval& interval_;
};

}  // namespace detail

/// Ticks every `period` from its construction, without drift. A late tick completes immediately,
/// and any others that were missed are skipped.
///
/// Thread safety: one task at a time, on any loop.
class Interval {
 public:
  /// Throws: std::invalid_argument unless `period` is positive.
  explicit Interval(Delay period)
      : period_(detail::validate_period("Interval", period)), next_(period.after(Clock::now())) {}

  /// Waits for the next tick.
  ///
  /// Cancellation: the tick is kept for the next call.
  detail::TickOperation tick() noexcept { return detail::TickOperation(*this); }

 private:
  friend class detail::TickOperation;

  Clock::duration period_;
  Clock::time_point next_;
};

namespace detail {

inline TickOperation::TickOperation(Interval& interval) noexcept
    : SleepOperation(Expiry(Deadline(interval.next_))), interval_(interval) {}

inline void TickOperation::result() const noexcept {
  interval_.next_ = compute_next_tick(interval_.next_, interval_.period_, Clock::now());
}

}  // namespace detail
}  // namespace evco
