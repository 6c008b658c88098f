#pragma once

#include <evco/runtime/base/errors.h>
#include <evco/runtime/scheduler/detail/fiber.h>
#include <evco/runtime/task/detail/frame.h>
#include <evco/runtime/task/detail/promise.h>

#include <concepts>
#include <coroutine>
#include <cstdint>
#include <exception>
#include <forward_list>
#include <optional>
#include <utility>

namespace evco {
namespace detail {

/// The error of a `next()` after the generator has ended with `failure`.
std::exception_ptr make_ended_generator_error(const std::exception_ptr& failure) noexcept;

}  // namespace detail

/// A coroutine that produces values with `co_yield` and may `co_await` in between:
///
///   while (auto value = co_await generator.next()) ...
///
/// It runs only inside `next`, as part of the caller's task. Destroying it between two calls
/// destroys its local variables, so leaving such a loop early is safe. Like any coroutine, it
/// changes loop only where it says so, whichever loop its caller is on.
///
/// Thread safety: one task at a time, on any loop.
template <std::move_constructible T>
class [[nodiscard]] Generator {
 public:
  /// @cond
  class promise_type;

  class [[nodiscard]] NextOperation final : public detail::Call {
   public:
    explicit NextOperation(std::coroutine_handle<promise_type> coroutine) noexcept
        : coroutine_(coroutine) {}

    bool launch(detail::Fiber& fiber) noexcept { return detail::launch_call(*this, fiber); }

    [[gnu::always_inline]] bool begin_call(detail::Fiber& fiber) noexcept {
      if (!coroutine_ || fiber.cancelled()) [[unlikely]]
        return begin_call_slow_path(fiber);
      promise_type& promise = coroutine_.promise();
      detail::Scheduler& scheduler = fiber.scheduler();
      if (promise.resumable_on_ != &scheduler || promise.runtime_id_ != scheduler.get_runtime_id())
          [[unlikely]]
        return begin_call_slow_path(fiber);
      promise.resumable_on_ = nullptr;
      promise.enter(*this, fiber, scheduler);
      return fiber.call(coroutine_, scheduler);
    }

    std::optional<T> result() { return detail::move_optional(value_); }

    void restore_result() noexcept {
      if (!value_) return;
      promise_type& promise = coroutine_.promise();
      promise.resumable_on_ = nullptr;
      try {
        promise.restored_values_.push_front(std::move(*value_));
      } catch (...) {
        promise.final_failure_ = std::current_exception();
      }
    }

   private:
    friend class promise_type;

    [[gnu::noinline]] bool begin_call_slow_path(detail::Fiber& fiber) noexcept {
      if (fiber.cancelled()) {
        failure_ = detail::cancellation();
      } else if (!coroutine_) {
        failure_ = detail::make_logic_error("Generator::next: the generator was moved from");
      } else if (promise_type& promise = coroutine_.promise(); promise.call != nullptr) {
        failure_ = detail::make_logic_error("Generator::next: another task is already awaiting it");
      } else if (!promise.restored_values_.empty()) {
        take_restored_value(promise);
      } else if (promise.final_failure_) {
        failure_ = detail::make_ended_generator_error(promise.final_failure_);
      } else if (!coroutine_.done()) {
        return resume_on_last_loop(promise, fiber);
      }
      if (!fiber.yield_if_over_budget()) return true;
      fiber.prepare_to_return(*this);
      return false;
    }

    void take_restored_value(promise_type& promise) noexcept {
      try {
        value_.emplace(std::move(promise.restored_values_.front()));
        promise.restored_values_.pop_front();
      } catch (...) {
        failure_ = std::current_exception();
      }
    }

    bool resume_on_last_loop(promise_type& promise, detail::Fiber& fiber) noexcept {
      detail::Scheduler& scheduler = fiber.scheduler();
      const bool is_local =
          promise.last_scheduler_ == nullptr || promise.last_scheduler_ == &scheduler;
      if (promise.last_scheduler_ != nullptr && scheduler.get_runtime_id() != promise.runtime_id_) {
        failure_ = detail::make_other_runtime_error();
        return true;
      }
      promise.resumable_on_ = nullptr;
      promise.enter(*this, fiber, scheduler);
      if (is_local) return fiber.call(coroutine_, scheduler);
      fiber.coroutine = coroutine_;
      fiber.move_to(*promise.last_scheduler_);
      return false;
    }

    std::coroutine_handle<promise_type> coroutine_;
    std::optional<T> value_;
  };

  class promise_type final : public detail::PromiseBase {
   public:
    template <bool IsFinal>
    struct ReturnToCaller : std::suspend_always {
      [[gnu::always_inline]] void await_suspend(
          std::coroutine_handle<promise_type> self) const noexcept {
        promise_type& promise = self.promise();
        detail::Fiber& runner = *promise.fiber;
        detail::Scheduler& scheduler = runner.scheduler();
        promise.last_scheduler_ = &scheduler;
        promise.runtime_id_ = scheduler.get_runtime_id();
        if constexpr (!IsFinal) promise.resumable_on_ = &scheduler;
        const bool is_local = promise.try_return_locally();
        detail::Call& caller = *std::exchange(promise.call, nullptr);
        if (!is_local) return_to_origin(caller, runner);
      }
    };

    promise_type() noexcept { call = nullptr; }

    Generator get_return_object() noexcept {
      return Generator(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    ReturnToCaller<true> final_suspend() const noexcept { return {}; }
    void return_void() const noexcept {}
    void unhandled_exception() noexcept {
      final_failure_ = detail::current_failure();
      set_failure(final_failure_);
    }

    template <std::convertible_to<T> U = T>
    ReturnToCaller<false> yield_value(U&& value) {
      static_cast<NextOperation*>(call)->value_.emplace(std::forward<U>(value));
      return {};
    }

   private:
    friend class Generator;
    friend class NextOperation;

    /// `last_scheduler_` while a `next()` there needs no other check, and otherwise null.
    detail::Scheduler* resumable_on_ = nullptr;
    detail::Scheduler* last_scheduler_ = nullptr;
    /// Shows whether `last_scheduler_` is still valid: its runtime may have been destroyed.
    std::uint64_t runtime_id_ = 0;
    std::forward_list<T> restored_values_;
    std::exception_ptr final_failure_;
  };
  /// @endcond

  /// @{
  /// A generator is move-only.
  Generator(Generator&& other) noexcept : coroutine_(std::exchange(other.coroutine_, nullptr)) {}
  Generator& operator=(Generator other) noexcept {
    std::swap(coroutine_, other.coroutine_);
    return *this;
  }
  /// @}
  ~Generator() {
    if (!coroutine_) return;
    if (coroutine_.promise().final_failure_) {
      detail::destroy_failed_frame(coroutine_);
    } else {
      detail::destroy_frame(coroutine_);
    }
  }

  /// Runs the generator to its next `co_yield`. Returns nullopt once it has returned.
  ///
  /// Throws: the exception that ended the generator, from that call and from every later one.
  /// Cancellation: reaches the wait inside the generator, and so ends it unless it catches
  /// Cancelled. Later calls then throw `std::system_error(operation_canceled)`.
  NextOperation next() noexcept { return NextOperation(coroutine_); }

 private:
  explicit Generator(std::coroutine_handle<promise_type> coroutine) noexcept
      : coroutine_(coroutine) {}

  std::coroutine_handle<promise_type> coroutine_;
};

}  // namespace evco
