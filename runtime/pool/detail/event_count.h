#pragma once

#include <evco/runtime/base/cpu.h>

#include <atomic>
#include <chrono>
#include <concepts>
#include <cstdint>

namespace evco::detail {

/// Lets threads sleep until a condition holds, at no cost to notifiers while none is asleep.
///
/// Protocol: the condition is changed and checked under a mutex, and the notification follows the
/// change. A waiter counts itself before it checks, so either it sees the change or the notifier
/// sees the count.
class EventCount {
 public:
  /// Returns once `check` has returned true. `may_hold` is a cheap, unsynchronized estimate of it.
  template <std::predicate Estimate, std::predicate Check>
  void wait_until(Estimate may_hold, Check check) noexcept {
    // A sleep and wake-up takes about this long.
    constexpr std::chrono::microseconds kMaxSpinTime(30);
    const auto spin_end = std::chrono::steady_clock::now() + kMaxSpinTime;
    do {
      if (may_hold() && check()) return;
      cpu_relax();
    } while (std::chrono::steady_clock::now() < spin_end);

    waiter_count_.fetch_add(1);
    for (std::uint32_t epoch = epoch_.load(); !check(); epoch = epoch_.load()) epoch_.wait(epoch);
    waiter_count_.fetch_sub(1);
  }

  void notify_one() noexcept {
    if (advance_epoch()) epoch_.notify_one();
  }
  void notify_all() noexcept {
    if (advance_epoch()) epoch_.notify_all();
  }

 private:
  bool advance_epoch() noexcept {
    if (waiter_count_.load() == 0) return false;
    epoch_.fetch_add(1);
    return true;
  }

  std::atomic<std::uint32_t> epoch_ = 0;
  std::atomic<std::uint32_t> waiter_count_ = 0;
};

}  // namespace evco::detail
