#pragma once

#include <evco/runtime/base/errors.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/scheduler/detail/fiber.h>
#include <evco/runtime/task/task.h>
#include <evco/runtime/task/work.h>

#include <exception>
#include <utility>

namespace evco {
namespace detail {

/// An operation that only decides when and where its fiber continues.
class RescheduleOperation {
 public:
  const std::exception_ptr& failure() const noexcept { return failure_; }
  void result() const noexcept {}

 protected:
  bool fail_with(Fiber& fiber, std::exception_ptr error) noexcept {
    failure_ = std::move(error);
    return fiber.yield_if_over_budget();
  }

 private:
  std::exception_ptr failure_;
};

class [[nodiscard]] YieldOperation : public RescheduleOperation {
 public:
  bool launch(Fiber& fiber) noexcept {
    if (fiber.cancelled()) [[unlikely]]
      return fail_with(fiber, cancellation());
    fiber.scheduler().enqueue_without_wakeup(fiber);
    return true;
  }
};

class [[nodiscard]] SpendBudgetOperation : public RescheduleOperation {
 public:
  bool launch(Fiber& fiber) noexcept {
    if (fiber.cancelled()) [[unlikely]]
      return fail_with(fiber, cancellation());
    return fiber.yield_if_over_budget();
  }
};

class [[nodiscard]] ScheduleOnOperation : public RescheduleOperation {
 public:
  explicit ScheduleOnOperation(Loop& loop) noexcept : target_(get_scheduler(loop)) {}

  bool launch(Fiber& fiber) noexcept {
    if (fiber.cancelled()) [[unlikely]]
      return fail_with(fiber, cancellation());
    const Scheduler& current = fiber.scheduler();
    if (&target_ == &current) return fiber.yield_if_over_budget();
    if (!current.shares_runtime_with(target_)) [[unlikely]]
      return fail_with(fiber, make_other_runtime_error());
    fiber.move_to(target_);
    return true;
  }

 private:
  Scheduler& target_;
};

template <Returnable T>
Task<T> run_on_loop(Unnamed /*tag*/, Loop& loop, Task<T> task) {
  co_await ScheduleOnOperation(loop);
  co_return co_await task;
}

}  // namespace detail

/// Lets everything else that is ready on this loop run first.
///
/// Cancellation: throws Cancelled if the task has been cancelled.
inline detail::YieldOperation yield() noexcept { return {}; }

/// Yields only if the task has exhausted its budget of 256 awaits that did not have to wait. All of
/// evco's operations do this themselves; it is for long computations and hand-written loops.
///
/// Cancellation: throws Cancelled if the task has been cancelled.
inline detail::SpendBudgetOperation spend_budget() noexcept { return {}; }

/// Moves the calling coroutine to `loop`, until it moves again or returns. Its caller continues
/// where it was. Does nothing if the coroutine is already there.
///
/// Throws: std::logic_error if the loop belongs to another runtime.
/// Cancellation: a cancelled task stays where it is.
inline detail::ScheduleOnOperation schedule_on(Loop& loop) noexcept {
  return detail::ScheduleOnOperation(loop);
}

/// Runs `work` on `loop`, immediately if the caller is there, and returns its result on the
/// caller's loop.
///
/// Cancellation: reaches the work. Work that has not left this loop yet does not run.
template <class W, class... Args>
  requires Work<W, Args...>
Task<WorkResult<W, Args...>> run_on(Loop& loop, W&& work, Args&&... args) {
  return detail::run_on_loop({}, loop,
                             make_task(std::forward<W>(work), std::forward<Args>(args)...));
}

}  // namespace evco
