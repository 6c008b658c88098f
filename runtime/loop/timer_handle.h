#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/scheduler/detail/job.h>
#include <evco/runtime/timer.h>

#include <atomic>
#include <concepts>
#include <memory>
#include <optional>
#include <utility>

namespace evco {
namespace detail {

/// The timer behind `call_after` and `call_every`.
///
/// Protocol: only the loop arms the timer and calls or destroys its function. The first `cancel`
/// sets `is_cancelled_` and queues this object as a Job, so it allocates nothing. The object owns
/// itself while it is armed, and while it is queued.
class CallbackTimer : private Timer, private Job {
 public:
  virtual ~CallbackTimer() = default;

  void start(std::shared_ptr<CallbackTimer> self, Loop& loop, Delay delay, bool repeats);
  void cancel(std::shared_ptr<CallbackTimer> self) noexcept;

 private:
  virtual void invoke_function() = 0;
  virtual void destroy_function() noexcept = 0;

  void on_deadline() noexcept final;
  void on_loop_stopped() noexcept final { finish(); }
  /// Completes a cancellation, on the loop.
  void run() noexcept final;
  void finish() noexcept;

  std::shared_ptr<Loop> loop_;
  std::shared_ptr<CallbackTimer> armed_self_;
  std::shared_ptr<CallbackTimer> queued_self_;
  Clock::time_point deadline_;
  Clock::duration period_{};
  // Relaxed: it only stops calls. The loop's queue orders the cleanup.
  std::atomic<bool> is_cancelled_ = false;
};

template <std::invocable Function>
class CallbackTimerFor final : public CallbackTimer {
 public:
  explicit CallbackTimerFor(Function function) : function_(std::move(function)) {}

 private:
  void invoke_function() override { (*function_)(); }
  void destroy_function() noexcept override { function_.reset(); }

  std::optional<Function> function_;
};

/// Returns the first of `previous + period`, `previous + 2 * period`, ... that is later than `now`.
Clock::time_point compute_next_tick(Clock::time_point previous, Clock::duration period,
                                    Clock::time_point now) noexcept;

/// Returns the length of `period`.
///
/// Throws: std::invalid_argument, naming `function_name`, unless it is positive.
Clock::duration validate_period(const char* function_name, Delay period);

}  // namespace detail

/// Refers to a callback timer. Destroying the handle leaves the timer running.
///
/// Thread safety: usable on any thread, and after the runtime is gone.
class TimerHandle {
 public:
  TimerHandle() = default;
  /// For `Loop::call_after` and `Loop::call_every`.
  explicit TimerHandle(std::weak_ptr<detail::CallbackTimer> timer) noexcept
      : timer_(std::move(timer)) {}

  /// Stops the timer and destroys its function on the loop. If another thread calls this, a call
  /// that the loop has already started runs to completion.
  void cancel() const noexcept {
    std::shared_ptr<detail::CallbackTimer> reference = timer_.lock();
    if (detail::CallbackTimer* const timer = reference.get()) timer->cancel(std::move(reference));
  }

 private:
  std::weak_ptr<detail::CallbackTimer> timer_;
};

}  // namespace evco
