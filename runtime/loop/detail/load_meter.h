#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/base/counter.h>

#include <atomic>
#include <optional>

namespace evco::detail {

/// Measures how busy a loop is, in real time, from the two clock reads that each iteration makes
/// anyway. Readers compute the time since the last update, so an idle loop need not wake for it.
class LoadMeter {
 public:
  struct Reading {
    double busy_share;
    Clock::duration scheduling_delay;
  };

  void begin_iteration(Clock::time_point now) noexcept { iteration_start_.store(now); }
  /// `spin_time` is the part of the iteration that was spent waiting for other threads.
  void end_iteration(Clock::time_point now, Clock::duration spin_time) noexcept;

  // From any thread.

  Reading read(Clock::time_point now) const noexcept;
  Clock::duration get_busy_time() const noexcept { return Clock::duration(busy_ticks_.get()); }
  /// When the iteration in progress began.
  std::optional<Clock::time_point> get_iteration_start() const noexcept;

 private:
  /// The averages at `now`, which is the end of a busy period of length `iteration`.
  Reading read_with_iteration(Clock::time_point now, Clock::duration iteration) const noexcept;

  // Sequentially consistent: either a parking watchdog sees the iteration, or the iteration sees it
  // parked.
  std::atomic<Clock::time_point> iteration_start_{};
  Counter busy_ticks_;

  // The averages as of `window_start_`, and what has happened since. Relaxed: a reader that mixes
  // two windows is off by one window's weight, once.
  std::atomic<Clock::time_point> window_start_{};
  std::atomic<double> share_ = 0;
  std::atomic<double> delay_ticks_ = 0;
  Counter window_busy_ticks_;
  Counter window_max_ticks_;
};

}  // namespace evco::detail
