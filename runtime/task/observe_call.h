#pragma once

#include <evco/runtime/task/task.h>

#include <concepts>
#include <exception>
#include <type_traits>
#include <utility>

namespace evco {

/// Takes the `Task::id()` of a caller and of its callee.
template <class Observer>
concept CallObserver = std::move_constructible<Observer> &&
                       std::is_nothrow_invocable_v<Observer&, const void*, const void*>;

namespace detail {

template <Returnable T, CallObserver Observer>
class [[nodiscard]] ObservedCall {
 public:
  ObservedCall(Task<T> task, Observer observer)
      : task_id_(task.id()), call_(std::move(task)), observer_(std::move(observer)) {}

  bool launch(Fiber& fiber) noexcept {
    observer_(fiber.coroutine.address(), task_id_);
    return call_.launch(fiber);
  }

  const std::exception_ptr& failure() const noexcept { return call_.failure(); }
  T result() { return call_.result(); }

 private:
  const void* task_id_;
  TaskCall<T> call_;
  Observer observer_;
};

}  // namespace detail

/// Awaits `task`, and first calls `observer(caller_id, task.id())`. `caller_id` identifies the
/// awaiting coroutine, as in `Waiter::get_awaiting_task_id`. The observer is destroyed with the
/// returned operation. This lets a library grant a right to one directly awaited coroutine.
///
/// Throws: what `task` throws.
/// Cancellation: as for `task`.
template <detail::Returnable T, CallObserver Observer>
detail::ObservedCall<T, Observer> observe_call(Task<T> task, Observer observer) {
  return {std::move(task), std::move(observer)};
}

}  // namespace evco
