#include <evco/runtime/task/detail/frame.h>
#include <evco/runtime/task/task.h>

#include <exception>
#include <format>
#include <stdexcept>

namespace evco::detail {

void TaskPromiseBase::fail_without_value() const noexcept {
  if (call->failure()) return;
  try {
    throw std::logic_error(std::format("Task: {} ended without co_return of a value", name));
  } catch (...) {
    set_failure(std::current_exception());
  }
}

void TaskPromiseBase::destroy_and_return(std::coroutine_handle<> self) const noexcept {
  Fiber& runner = *fiber;
  Call& caller = *call;
  caller.failure() ? destroy_failed_frame(self) : self.destroy();
  return_to_origin(caller, runner);
}

void PromiseBase::return_to_origin(Call& caller, Fiber& runner) noexcept {
  Scheduler& origin = *caller.origin_;
  if (&origin == &runner.scheduler()) return origin.set_continuation(caller);
  runner.prepare_to_return(caller);
  runner.move_to(origin);
}

bool Call::fail_for_empty_task() noexcept {
  failure_ = make_logic_error("co_await: the Task is empty, moved from or already awaited");
  return true;
}

}  // namespace evco::detail
