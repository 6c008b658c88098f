#pragma once

#include <evco/runtime/base/errors.h>
#include <evco/runtime/control/shield.h>
#include <evco/runtime/task/awaitable.h>
#include <evco/runtime/task/task.h>
#include <evco/runtime/task/work.h>

#include <exception>
#include <utility>

namespace evco {
namespace detail {

/// Awaits an operation, and leaves its result or failure in it.
template <Operation Op>
class Completion {
 public:
  explicit Completion(Op& op) noexcept : op_(op) {}

  bool launch(Fiber& fiber) noexcept { return detail::launch(op_, fiber); }
  const std::exception_ptr& failure() const noexcept { return no_failure_; }
  void result() const noexcept {}

 private:
  Op& op_;
  std::exception_ptr no_failure_;
};

template <Operation Op, Returnable Ignored>
Task<ResultOf<Op>> run_with_cleanup(Unnamed /*tag*/, Op op, Task<Ignored> cleanup) {
  const Scheduler* const initial_scheduler = Scheduler::current();
  co_await Completion<Op>(op);
  const bool has_moved = Scheduler::current() != initial_scheduler;
  try {
    co_await shield(cleanup);
    if (has_moved) {
      throw_logic_error(
          "with_cleanup: op moved to another loop, but the caller cannot follow it; await "
          "schedule_on or move_to directly");
    }
  } catch (...) {
    restore_if_succeeded(op);
    if (!op.failure() || is_cancellation(op.failure())) throw;
    report_current_exception();
  }
  if (op.failure()) throw_failure(op.failure());
  co_return op.result();
}

}  // namespace detail

/// Awaits `op`, then runs `cleanup` under `shield` however `op` ended, and then returns `op`'s
/// value or throws its exception. This is the `co_await` in a `catch` that C++ does not allow.
///
/// Throws: the failure of `cleanup`, unless `op` failed too: then it goes to `on_error`.
/// std::logic_error if `op` is a `schedule_on` or another operation that moves its caller.
template <Awaitable A, class Cleanup, class... Args>
  requires Work<Cleanup, Args...>
Task<AwaitResult<A>> with_cleanup(A&& op, Cleanup&& cleanup, Args&&... args) {
  return detail::run_with_cleanup(
      {}, detail::as_operation(std::forward<A>(op)),
      make_task(std::forward<Cleanup>(cleanup), std::forward<Args>(args)...));
}

}  // namespace evco
