#pragma once

#include <evco/runtime/scheduler/detail/fiber.h>
#include <evco/runtime/scheduler/detail/locals.h>
#include <evco/runtime/task/task.h>
#include <evco/runtime/task/work.h>

#include <concepts>
#include <memory>
#include <utility>

namespace evco {
namespace detail {

/// Binds a value in the running task until it is destroyed.
class LocalBinding {
 public:
  LocalBinding(const void* key, std::shared_ptr<const void> value)
      : fiber_(*Scheduler::current()->running()),
        previous_locals_(std::exchange(fiber_.locals, fiber_.locals.with(key, std::move(value)))) {}
  LocalBinding(const LocalBinding&) = delete;
  ~LocalBinding() { fiber_.locals = previous_locals_; }

 private:
  Fiber& fiber_;
  LocalsRef previous_locals_;
};

template <Returnable T>
Task<T> run_with_local(Unnamed /*tag*/, const void* key, std::shared_ptr<const void> value,
                       Task<T> task) {
  const LocalBinding binding(key, std::move(value));
  co_return co_await task;
}

}  // namespace detail

/// A value, such as a request's id, that follows a task across loops and into every task that it
/// starts. The object is only the key, and is usually a global.
///
/// Thread safety: any thread. Tasks on several loops share one value, which is why it is const.
template <std::move_constructible T>
class TaskLocal {
 public:
  TaskLocal() = default;
  TaskLocal(const TaskLocal&) = delete;
  TaskLocal& operator=(const TaskLocal&) = delete;

  /// Runs `work` with `value` bound. The value lives until the last task that inherited it ends.
  template <class W, class... Args>
    requires Work<W, Args...>
  Task<WorkResult<W, Args...>> with(T value, W&& work, Args&&... args) const {
    return detail::run_with_local({}, this, std::make_shared<T>(std::move(value)),
                                  make_task(std::forward<W>(work), std::forward<Args>(args)...));
  }

  /// The running task's value. Null if it has none, or if no task is running on this thread.
  const T* get() const noexcept {
    const detail::Scheduler* const scheduler = detail::Scheduler::current();
    if (scheduler == nullptr || scheduler->running() == nullptr) return nullptr;
    return static_cast<const T*>(scheduler->running()->locals.find(this));
  }
};

}  // namespace evco
