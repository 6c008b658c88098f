#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <ratio>

namespace evco {

/// The monotonic clock of sleeps and timeouts. It is `std::chrono::steady_clock`, except on the
/// loops of a `testing::TestRuntime`, where it returns virtual time.
struct Clock {
  /// The type of a difference between two time points.
  using duration = std::chrono::steady_clock::duration;
  /// The type of a tick count.
  using rep = duration::rep;
  /// The length of a tick, in seconds.
  using period = duration::period;
  /// Interchangeable with that of `std::chrono::steady_clock`.
  using time_point = std::chrono::steady_clock::time_point;
  /// The clock never goes backward.
  static constexpr bool is_steady = true;

  /// Returns the current time.
  static time_point now() noexcept;
};

/// Any `std::chrono` duration as the length of a wait: rounded up to the clock's tick, zero if it
/// is negative, and forever if it is beyond the clock's range.
class Delay {
 public:
  /// Converts `length`, clamped to the range from zero to `forever()`.
  template <class Rep, class Period>
    requires std::convertible_to<Rep, long double>
  constexpr Delay(std::chrono::duration<Rep, Period> length) noexcept : length_(clamp(length)) {}

  /// Returns the delay that never expires.
  static constexpr Delay forever() noexcept { return Clock::duration::max(); }

  /// Returns the clamped duration.
  constexpr Clock::duration length() const noexcept { return length_; }
  /// Whether the delay never expires.
  constexpr bool is_forever() const noexcept { return length_ == Clock::duration::max(); }

  /// Returns `start` plus this delay, saturated at `time_point::max()`.
  constexpr Clock::time_point after(Clock::time_point start) const noexcept {
    Clock::rep sum = 0;
    if (__builtin_add_overflow(start.time_since_epoch().count(), length_.count(), &sum)) {
      return Clock::time_point::max();
    }
    return Clock::time_point(Clock::duration(sum));
  }

 private:
  template <class Rep, class Period>
    requires std::convertible_to<Rep, long double>
  static constexpr Clock::duration clamp(std::chrono::duration<Rep, Period> length) noexcept {
    using Scale = std::ratio_divide<Period, Clock::period>;
    constexpr Clock::rep kMax = Clock::duration::max().count();
    if (!(length.count() > 0)) return Clock::duration::zero();
    if constexpr (std::integral<Rep> && Scale::den == 1) {
      const bool fits = static_cast<std::uintmax_t>(length.count()) <= kMax / Scale::num;
      return Clock::duration(fits ? static_cast<Clock::rep>(length.count()) * Scale::num : kMax);
    } else {
      const long double ticks = static_cast<long double>(length.count()) * Scale::num / Scale::den;
      if (ticks >= static_cast<long double>(kMax)) return Clock::duration::max();
      const auto whole = static_cast<Clock::rep>(ticks);
      return Clock::duration(whole + (static_cast<long double>(whole) < ticks ? 1 : 0));
    }
  }

  Clock::duration length_;
};

/// A point on the monotonic clock, of any precision, as the end of a wait.
class Deadline {
 public:
  /// Converts `point`, clamped to the clock's range.
  template <class Duration>
    requires std::convertible_to<Duration, Delay>
  constexpr Deadline(std::chrono::time_point<std::chrono::steady_clock, Duration> point) noexcept
      : point_(Delay(point.time_since_epoch()).length()) {}

  /// Returns the clamped time point.
  constexpr Clock::time_point point() const noexcept { return point_; }

 private:
  Clock::time_point point_;
};

namespace detail {

/// A deadline, or a delay that counts from the moment the wait begins.
class Expiry {
 public:
  explicit Expiry(Delay delay) noexcept : ticks_(~delay.length().count()) {}
  explicit Expiry(Deadline deadline) noexcept
      : ticks_(deadline.point().time_since_epoch().count()) {}

  Clock::time_point resolve() const noexcept {
    if (is_delay()) return get_delay().after(Clock::now());
    return Clock::time_point(Clock::duration(ticks_));
  }

  bool is_delay() const noexcept { return ticks_ < 0; }
  /// Precondition: `is_delay()`.
  Delay get_delay() const noexcept { return Clock::duration(~ticks_); }

 private:
  Clock::rep ticks_;  // Neither kind is negative, so a delay is stored as its complement.
};

}  // namespace detail
}  // namespace evco
