#pragma once

// Who owns a task
//
// Calling a coroutine makes a Task and runs nothing. The Task owns the frame until it is passed to
// one of three owners:
//
//   - the task that awaits it, directly or through `with_timeout`, `when_all` and the like;
//   - a TaskGroup, which ends only after all of its children;
//   - the runtime, through `spawn` or `block_on`, which cancels and joins it at shutdown.
//
// From then on the coroutine runs to its end: cancellation makes its waits throw, but nothing
// destroys a frame from outside. The frame, parameters included, is freed as the coroutine ends.

#include <evco/runtime/task/awaitable.h>
#include <evco/runtime/task/detail/frame.h>
#include <evco/runtime/task/detail/promise.h>

#include <concepts>
#include <coroutine>
#include <optional>
#include <source_location>
#include <utility>

namespace evco {

template <detail::Returnable T = void>
class Task;

namespace detail {

/// As a coroutine's first parameter: the task is named after the first one that it awaits.
struct Unnamed {};

template <Returnable T>
class TaskCall;

/// As a default argument of a promise's member: the location of the coroutine. GCC rejects
/// `std::source_location::current()` itself in that position in a class template.
struct CoroutineLocation {
  CoroutineLocation(std::source_location location = std::source_location::current()) noexcept
      : value(location) {}

  std::source_location value;
};

class TaskPromiseBase : public PromiseBase {
 public:
  /// Lets the coroutine run off its end if it succeeded on its caller's loop. The caller
  /// continues only after the frame has been destroyed.
  struct FinalAwaiter {
    bool await_ready() const noexcept { return is_fast_path; }

    template <std::derived_from<TaskPromiseBase> Promise>
    void await_suspend(std::coroutine_handle<Promise> self) const noexcept {
      self.promise().destroy_and_return(self);
    }

    void await_resume() const noexcept {}

    bool is_fast_path;
  };

  const char* name;  ///< The coroutine's function, or null if it is Unnamed.

 protected:
  /// Fails the call unless it has failed already.
  [[gnu::cold]] void fail_without_value() const noexcept;

 private:
  /// Destroys the frame first: another thread would not wait for that.
  void destroy_and_return(std::coroutine_handle<> self) const noexcept;
};

template <Returnable T>
struct ReturnsValue : TaskPromiseBase {
  template <std::convertible_to<T> U = T>
  void return_value(U&& value) {
    get_value().emplace(std::forward<U>(value));
  }

  FinalAwaiter final_suspend() const noexcept {
    if (get_value() && !call->failure()) [[likely]]
      return {try_return_locally()};
    fail_without_value();
    return {false};
  }

 private:
  std::optional<T>& get_value() const noexcept {
    return static_cast<TaskCall<T>*>(call)->storage.value;
  }
};

template <>
struct ReturnsValue<void> : TaskPromiseBase {
  void return_void() const noexcept {}

  FinalAwaiter final_suspend() const noexcept { return {!call->failure() && try_return_locally()}; }
};

template <Returnable T>
class TaskPromise final : public ReturnsValue<T> {
 public:
  TaskPromise() noexcept { this->name = nullptr; }
  template <class... Rest>
  explicit TaskPromise(Unnamed /*tag*/, const Rest&... /*rest*/) noexcept {
    this->name = &kNoName;
  }

  Task<T> get_return_object(CoroutineLocation location = {}) noexcept {
    const char* const function = location.value.function_name();
    this->name = this->name == &kNoName ? nullptr : function;
    return Task<T>(std::coroutine_handle<TaskPromise>::from_promise(*this));
  }

 private:
  static constexpr char kNoName = 0;  // Unlike a literal, it has one address in all files.
};

/// The operation of awaiting a Task. It holds the result, so the frame need not outlive the call.
template <Returnable T>
class TaskCall final : public Call {
 public:
  // Until it is entered, the task is stored in `caller`.
  explicit TaskCall(Task<T>&& task) noexcept { caller = std::exchange(task.coroutine_, nullptr); }
  TaskCall(TaskCall&& other) noexcept { caller = std::exchange(other.caller, nullptr); }
  ~TaskCall() {
    if (has_task()) [[unlikely]]
      destroy_frame(caller);
  }

  [[gnu::always_inline]] bool launch(Fiber& fiber) noexcept { return launch_call(*this, fiber); }

  [[gnu::always_inline]] bool begin_call(Fiber& fiber) noexcept {
    if (!has_task()) [[unlikely]]
      return fail_for_empty_task();
    const std::coroutine_handle<> callee = caller;
    TaskPromise<T>& promise = get_promise();
    Scheduler& scheduler = fiber.scheduler();
    promise.enter(*this, fiber, scheduler);
    if (fiber.name() == nullptr) [[unlikely]]
      fiber.take_name(promise.name, scheduler);
    return fiber.call(callee, scheduler);
  }

  /// Makes the task the operation of `fiber` and its first coroutine, from any thread.
  void enter(Fiber& fiber) noexcept {
    if (!has_task()) [[unlikely]] {
      fail_for_empty_task();
      return;
    }
    fiber.set_name(get_promise().name);
    get_promise().enter(*this, fiber, fiber.scheduler());
    fiber.coroutine = std::exchange(caller, nullptr);
  }

  /// Destroys the task unstarted, and ends as cancelled.
  void cancel_before_start() noexcept {
    if (caller) destroy_failed_frame(std::exchange(caller, nullptr));
    failure_ = cancellation();
  }

  T result() { return storage.take(); }

  [[no_unique_address]] ResultStorage<T> storage;

 private:
  bool has_task() const noexcept { return origin_ == nullptr && caller; }
  TaskPromise<T>& get_promise() const noexcept {
    return std::coroutine_handle<TaskPromise<T>>::from_address(caller.address()).promise();
  }
};

}  // namespace detail

/// The return type of an evco coroutine. It is lazy, move-only and awaited once. `co_await task`
/// returns its value or throws its exception, on the loop where the caller was.
///
/// Cancellation: the task shares its caller's. It runs until its next wait, which throws Cancelled.
template <detail::Returnable T>
class [[nodiscard]] Task {
 public:
  /// For the compiler.
  using promise_type = detail::TaskPromise<T>;
  /// The type of the `co_await` expression.
  using value_type = T;

  Task() = default;
  Task(Task&& other) noexcept : coroutine_(std::exchange(other.coroutine_, nullptr)) {}
  Task& operator=(Task other) noexcept {
    std::swap(coroutine_, other.coroutine_);
    return *this;
  }
  ~Task() {
    if (coroutine_) detail::destroy_frame(coroutine_);
  }

  /// False if the task is empty, moved from or already awaited.
  explicit operator bool() const& noexcept { return static_cast<bool>(coroutine_); }
  explicit operator bool() && = delete;  // The call lacks its co_await.

  /// Identifies the coroutine until it ends; see `Waiter::get_awaiting_task_id`.
  const void* id() const noexcept { return coroutine_.address(); }

 private:
  friend promise_type;
  friend class detail::TaskCall<T>;

  explicit Task(std::coroutine_handle<promise_type> coroutine) noexcept : coroutine_(coroutine) {}

  friend detail::TaskCall<T> to_operation(Task&& task) noexcept {
    return detail::TaskCall<T>(std::move(task));
  }
  friend detail::TaskCall<T> to_operation(Task& task) noexcept {
    return detail::TaskCall<T>(std::move(task));
  }

  std::coroutine_handle<promise_type> coroutine_;
};

/// A string literal, which outlives every task and every dump.
class TaskName {
 public:
  /// Accepts only a constant expression.
  consteval TaskName(const char* literal) noexcept : text_(literal) {}
  /// Returns the literal.
  const char* c_str() const noexcept { return text_; }

 private:
  const char* text_;
};

/// Names the calling task in dumps and stall reports, instead of its coroutine's name.
void set_task_name(TaskName name) noexcept;

}  // namespace evco
