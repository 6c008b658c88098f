#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/timer.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace evco::detail {

/// A loop's armed timers, ordered by deadline and then by insertion.
///
/// If the heap's array cannot grow, a timer goes into the overflow list, a sorted list that is
/// linked through the timers. The next insertion that finds capacity moves it into the heap.
class TimerHeap {
 public:
  bool empty() const noexcept { return entries_.empty() && overflow_head_ == nullptr; }

  /// Returns `time_point::max()` if there is no timer.
  Clock::time_point get_earliest_deadline() const noexcept {
    return std::min(get_heap_deadline(), get_overflow_deadline());
  }

  void insert(Timer& timer, Clock::time_point deadline) noexcept;
  void remove(Timer& timer) noexcept;

  /// Calls `on_deadline` of the timers whose deadline is at most `time`. A timer that a callback
  /// arms is left for the next call.
  void fire_expired(Clock::time_point time) noexcept { pop_expired(time, &Timer::on_deadline); }

  /// Calls `on_loop_stopped` of every timer, including those that the callbacks arm.
  void stop_all() noexcept {
    while (!empty()) pop_expired(Clock::time_point::max(), &Timer::on_loop_stopped);
  }

 private:
  // Four children per node halve the depth, and so the cache misses of a large heap.
  static constexpr std::size_t kArity = 4;

  struct Entry {
    bool is_before(const Entry& other) const noexcept {
      if (deadline != other.deadline) [[likely]]
        return deadline < other.deadline;
      return static_cast<std::int32_t>(timer->link_.heap.sequence -
                                       other.timer->link_.heap.sequence) < 0;
    }

    Clock::time_point deadline;
    Timer* timer;
  };

  Clock::time_point get_heap_deadline() const noexcept {
    return entries_.empty() ? Clock::time_point::max() : entries_.front().deadline;
  }
  Clock::time_point get_overflow_deadline() const noexcept {
    if (overflow_head_ == nullptr) return Clock::time_point::max();
    return Clock::time_point(Clock::duration(overflow_head_->state_));
  }

  void pop_expired(Clock::time_point time, void (Timer::*callback)() noexcept) noexcept;

  /// Precondition: `entries_` has unused capacity.
  void push_to_heap(Timer& timer, Clock::time_point deadline) noexcept;
  /// Reserves capacity for one timer and the overflow list, and empties that list into the heap.
  bool try_grow() noexcept;
  void insert_into_overflow(Timer& timer, Clock::time_point deadline) noexcept;
  void remove_from_overflow(Timer& timer) noexcept;

  void store_entry(std::size_t index, const Entry& entry) noexcept;
  void sift_up(std::size_t index, const Entry& entry) noexcept;
  void sift_down(std::size_t index, const Entry& entry) noexcept;

  std::vector<Entry> entries_;
  Timer* overflow_head_ = nullptr;
  std::uint32_t overflow_count_ = 0;
  std::uint32_t next_sequence_ = 0;  // Wraps around.
};

}  // namespace evco::detail
