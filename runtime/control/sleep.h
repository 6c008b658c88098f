#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/timer.h>
#include <evco/runtime/waiter.h>

namespace evco {

namespace detail {

class [[nodiscard]] SleepOperation : public Waiter, private Timer {
 public:
  static constexpr const char* kWaitsFor = "a timer";

  explicit SleepOperation(Expiry expiry) noexcept : expiry_(expiry) {}
  SleepOperation(SleepOperation&&) = default;
  virtual ~SleepOperation() = default;

  Started start() final {
    arm(loop(), expiry_.resolve());
    return Started::kWaiting;
  }

  bool try_select(const Loop& /*loop*/) const noexcept {
    if (expiry_.is_delay()) return expiry_.get_delay().length() == Clock::duration::zero();
    return expiry_.resolve() <= Clock::now();
  }
  void restore_result() const noexcept {}

 private:
  bool withdraw() noexcept final {
    disarm(loop());
    return true;
  }
  void on_deadline() noexcept final { wake(); }

  Expiry expiry_;
};

/// Represents a SleepOperation until it is awaited, so that a frame holds no second reference to
/// it.
struct [[nodiscard]] SleepRequest {
  friend SleepOperation to_operation(SleepRequest request) noexcept {
    return SleepOperation(request.expiry);
  }

  Expiry expiry;
};

}  // namespace detail

/// Waits for `delay`, counted from the co_await. It never ends early. A loop with nothing else to
/// do sleeps in whole milliseconds, so the wait may be up to 1 ms longer.
///
/// Cancellation: ends the wait immediately.
inline detail::SleepRequest sleep_for(Delay delay) noexcept { return {detail::Expiry(delay)}; }

/// Waits until `Clock::now()` has reached `deadline`.
inline detail::SleepRequest sleep_until(Deadline deadline) noexcept {
  return {detail::Expiry(deadline)};
}

}  // namespace evco
