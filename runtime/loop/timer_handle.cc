#include <evco/runtime/loop/loop.h>
#include <evco/runtime/loop/timer_handle.h>

#include <format>
#include <stdexcept>

namespace evco::detail {

Clock::time_point compute_next_tick(Clock::time_point previous, Clock::duration period,
                                    Clock::time_point now) noexcept {
  if (now > previous) previous += (now - previous) / period * period;
  return Delay(period).after(previous);
}

Clock::duration validate_period(const char* function_name, Delay period) {
  if (period.length() == Clock::duration::zero()) {
    throw std::invalid_argument(
        std::format("{}: period must be positive, got 0 or less", function_name));
  }
  return period.length();
}

void CallbackTimer::start(std::shared_ptr<CallbackTimer> self, Loop& loop, Delay delay,
                          bool repeats) {
  if (repeats) period_ = validate_period("Loop::call_every", delay);
  loop_ = loop.get_shared_ptr();
  deadline_ = delay.after(loop.now());
  auto arm_timer = [this, self = std::move(self)]() mutable {
    if (is_cancelled_.load(std::memory_order_relaxed)) return;
    arm(*loop_, deadline_);
    armed_self_ = std::move(self);
  };
  if (Loop::current() == &loop) return arm_timer();
  loop.post(std::move(arm_timer));
}

void CallbackTimer::cancel(std::shared_ptr<CallbackTimer> self) noexcept {
  if (is_cancelled_.exchange(true, std::memory_order_relaxed)) return;
  queued_self_ = std::move(self);
  // It is not armed during a call of its function, which may be the caller and must stay alive.
  if (Loop::current() == loop_.get() && armed()) return run();
  if (!get_scheduler(*loop_).submit(*this)) self = std::move(queued_self_);
}

void CallbackTimer::run() noexcept {
  const std::shared_ptr<CallbackTimer> self = std::move(queued_self_);
  disarm(*loop_);
  finish();
}

void CallbackTimer::on_deadline() noexcept {
  if (is_cancelled_.load(std::memory_order_relaxed)) return finish();
  try {
    invoke_function();
  } catch (...) {
    report_current_exception();
  }
  if (period_ == Clock::duration::zero()) return finish();
  deadline_ = compute_next_tick(deadline_, period_, loop_->now());
  arm(*loop_, deadline_);
}

void CallbackTimer::finish() noexcept {
  destroy_function();
  const std::shared_ptr<CallbackTimer> self = std::move(armed_self_);
}

}  // namespace evco::detail
