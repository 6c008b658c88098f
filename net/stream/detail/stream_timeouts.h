#pragma once

#include <evco/runtime/base/clock.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace evco::detail {

/// A stream's read, write and idle timeouts. A stream that keeps the defaults allocates nothing.
///
/// Protocol:
/// 1. Any thread calls `request`, which stores a requested value, and then notifies the loop.
/// 2. The loop calls `apply`, which makes that value current together with its start time.
/// 3. Everything else is for the loop, and reads only current values.
class StreamTimeouts {
 public:
  enum Kind : std::uint8_t { kRead, kWrite, kIdle };

  static constexpr Clock::duration kDisabled = Clock::duration::max();
  static constexpr Clock::duration kDefaultWriteTimeout = std::chrono::seconds(60);
  static constexpr Clock::time_point kNoDeadline = Clock::time_point::max();

  StreamTimeouts() = default;
  StreamTimeouts(const StreamTimeouts&) = delete;
  StreamTimeouts& operator=(const StreamTimeouts&) = delete;
  ~StreamTimeouts();

  /// Throws: std::bad_alloc.
  void request(Kind kind, Delay timeout);
  void apply(Kind kind, Clock::time_point now) noexcept;

  Clock::duration get_timeout(Kind kind) const noexcept {
    const Settings* const settings = get_settings();
    return settings != nullptr ? settings->current[kind] : kDefaults[kind];
  }
  bool is_enabled(Kind kind) const noexcept { return get_timeout(kind) != kDisabled; }

  /// For an enabled read or idle timeout. The stream keeps the start of a write stall itself.
  void restart(Kind kind, Clock::time_point now) noexcept { get_settings()->start[kind] = now; }
  /// For the read or idle timeout.
  Clock::time_point get_deadline(Kind kind) const noexcept {
    if (!is_enabled(kind)) return kNoDeadline;
    return Delay(get_timeout(kind)).after(get_settings()->start[kind]);
  }

 private:
  struct Settings {
    // Relaxed: the notification that follows a store orders it.
    std::array<std::atomic<Clock::duration>, 3> requested;
    std::array<Clock::duration, 3> current;
    std::array<Clock::time_point, 3> start;
  };

  static constexpr std::array kDefaults{kDisabled, kDefaultWriteTimeout, kDisabled};

  Settings* get_settings() const noexcept { return settings_.load(std::memory_order_acquire); }

  std::atomic<Settings*> settings_ = nullptr;  // Acquire and release publish its initial values.
};

}  // namespace evco::detail
