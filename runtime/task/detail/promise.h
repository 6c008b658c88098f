#pragma once

#include <evco/runtime/block_pool.h>
#include <evco/runtime/scheduler/detail/fiber.h>
#include <evco/runtime/task/awaitable.h>

#include <concepts>
#include <coroutine>
#include <exception>
#include <source_location>
#include <type_traits>
#include <utility>

namespace evco::detail {

/// Runs an operation, held as `Held`, on the awaiting coroutine's fiber.
template <class Held>
  requires Operation<std::remove_reference_t<Held>>
struct Awaiter {
  bool await_ready() const noexcept { return false; }

  template <std::derived_from<FrameAllocated> Promise>
  [[gnu::always_inline]] bool await_suspend(
      std::coroutine_handle<Promise> self,
      std::source_location location = std::source_location::current()) noexcept {
    auto& operation = op;
    Fiber& fiber = *self.promise().fiber;
    fiber.set_location(location);
    fiber.coroutine = self;
    return launch(operation, fiber);
  }

  ResultOf<std::remove_reference_t<Held>> await_resume() {
    if (op.failure()) [[unlikely]]
      throw_failure(op.failure());
    return op.result();
  }

  Held op;
};

/// An operation with the fast path that Waiter describes.
template <class Op>
concept HasFastPath = requires(Op& op, const Scheduler& scheduler) {
  { op.try_complete(scheduler) } -> std::same_as<bool>;
};

template <HasFastPath Op>
struct FastPathAwaiter : Awaiter<Op&> {
  [[gnu::always_inline]] bool await_ready() const {
    Scheduler& scheduler = fiber.scheduler();
    if (fiber.cancelled() || !scheduler.has_budget() || !this->op.try_complete(scheduler))
        [[unlikely]]
      return false;
    scheduler.consume_budget(1);
    return true;
  }

  const Fiber& fiber;
};

/// The caller's side of a call into a coroutine: the continuation, and the callee's failure. A
/// derived operation has `bool begin_call(Fiber&)`, which returns as `Fiber::call` does.
class Call : public Continuation {
 public:
  const std::exception_ptr& failure() const noexcept { return failure_; }

 protected:
  friend class PromiseBase;

  /// Fails the call. Returns true, as a `begin_call` that has completed does.
  [[gnu::cold]] bool fail_for_empty_task() noexcept;

  Scheduler* origin_ = nullptr;  // Null until the callee has been entered.
  std::exception_ptr failure_;
};

template <class A>
concept MakesCall = MakesOperation<A> && std::derived_from<OperationOf<A>, Call>;

/// The `launch` of a Call.
template <std::derived_from<Call> Op>
[[gnu::always_inline]] inline bool launch_call(Op& op, Fiber& fiber) noexcept {
  const std::coroutine_handle<> caller = fiber.coroutine;
  if (op.begin_call(fiber)) return false;
  op.caller = caller;
  return true;
}

/// Awaits a Call, held as `Held`. If the callee does not wait, the caller never suspends.
template <class Held>
  requires std::derived_from<std::remove_reference_t<Held>, Call>
struct CallAwaiter : Awaiter<Held> {
  [[gnu::always_inline]] bool await_ready() noexcept { return this->op.begin_call(fiber); }
  void await_suspend(std::coroutine_handle<> self) noexcept { this->op.caller = self; }

  Fiber& fiber;
};

/// What the promises of Task and Generator share.
class PromiseBase : public FrameAllocated {
 public:
  PromiseBase() noexcept {}  // NOLINT(*-member-init,*-equals-default): `enter` sets the members.

  std::suspend_always initial_suspend() const noexcept { return {}; }
  void unhandled_exception() const noexcept { call->failure_ = current_failure(); }

  /// The awaitable is a temporary or a variable of the coroutine, so it can be borrowed.
  template <Awaitable A>
  auto await_transform(A&& awaitable) const {
    if constexpr (HasFastPath<std::remove_reference_t<A>>) {
      return FastPathAwaiter<std::remove_reference_t<A>>{{awaitable}, *fiber};
    } else if constexpr (std::derived_from<std::remove_reference_t<A>, Call>) {
      return CallAwaiter<A&>{{awaitable}, *fiber};
    } else if constexpr (MakesCall<A>) {
      return CallAwaiter<OperationOf<A>>{{to_operation(std::forward<A>(awaitable))}, *fiber};
    } else if constexpr (Operation<std::remove_cvref_t<A>>) {
      return Awaiter<std::remove_reference_t<A>&>{awaitable};
    } else if constexpr (MakesOperation<A>) {
      return Awaiter<OperationOf<A>>{to_operation(std::forward<A>(awaitable))};
    } else {
      return Awaiter<ExternalAwaitableAdapter<A&&>>{
          ExternalAwaitableAdapter<A&&>(std::forward<A>(awaitable))};
    }
  }

  /// Binds the coroutine to `runner`, which runs it on `scheduler` on behalf of `caller`.
  void enter(Call& caller, Fiber& runner, Scheduler& scheduler) noexcept {
    caller.origin_ = &scheduler;
    fiber = &runner;
    call = &caller;
  }

  void set_failure(std::exception_ptr error) const noexcept { call->failure_ = std::move(error); }

  /// Returns false, and does nothing, if the coroutine is not on its caller's loop.
  [[gnu::always_inline]] bool try_return_locally() const noexcept {
    Scheduler& origin = *call->origin_;
    if (&fiber->scheduler() != &origin) [[unlikely]]
      return false;
    origin.set_continuation(*call);
    return true;
  }

  /// Continues `caller` on its own loop. The callee has suspended or has been destroyed.
  static void return_to_origin(Call& caller, Fiber& runner) noexcept;

  // Set by `enter`.
  Fiber* fiber;
  Call* call;
};

}  // namespace evco::detail
