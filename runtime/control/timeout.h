#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/base/errors.h>
#include <evco/runtime/control/detail/scope.h>
#include <evco/runtime/task/awaitable.h>
#include <evco/runtime/task/work.h>
#include <evco/runtime/timer.h>

#include <concepts>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

namespace evco {
namespace detail {

enum class OnTimeout : bool { kThrow, kReturnEmpty };

/// The TimedOut of `with_timeout` or `with_deadline`, whose message states the duration.
std::exception_ptr make_timeout_error(Expiry expiry) noexcept;

template <Operation Op, OnTimeout Mode>
class [[nodiscard]] TimeoutOperation final : public Scope, private Timer {
 public:
  static constexpr const char* kWaitsFor = "an operation with a timeout";

  template <Awaitable A>
  TimeoutOperation(Expiry expiry, A&& op) : expiry_(expiry), child_(std::forward<A>(op)) {}

  Started start() override {
    open_cancellable();
    // An operation that does not wait needs no timer. A leaf needs no clock read either, whereas
    // the time that a coroutine runs before it waits counts toward its timeout.
    const Expiry expiry = kIsLeaf ? expiry_ : Expiry(Deadline(expiry_.resolve()));
    if (!begin_only_child(child_)) {
      take_failure();
      return Started::kDone;
    }
    arm(loop(), expiry.resolve());
    return Started::kWaiting;
  }

  auto result() {
    if constexpr (Mode == OnTimeout::kThrow) {
      return child_.op.result();
    } else if constexpr (std::is_void_v<ResultOf<Op>>) {
      if (!timed_out_) child_.op.result();
      return !timed_out_;
    } else {
      using Optional = std::optional<ResultOf<Op>>;
      return timed_out_ ? Optional() : Optional(std::in_place, child_.op.result());
    }
  }

  void restore_result() noexcept { restore_if_succeeded(child_.op); }

 private:
  static constexpr bool kIsLeaf = std::derived_from<Op, Waiter> && !std::derived_from<Op, Scope>;

  friend TimeoutOperation to_operation(TimeoutOperation&& other) {
    return {other.expiry_, std::move(other.child_.op)};
  }

  void on_deadline() noexcept override { cancel_children(); }

  void child_ended(Fiber& child) noexcept override {
    disarm(loop());
    take_failure();
    finish_after(child);
  }

  void take_failure() noexcept {
    const std::exception_ptr& error = child_.failure();
    if (!error) [[likely]]
      return;
    timed_out_ = is_cancellation(error) && children_cancelled() && !owner().cancelled();
    if (!timed_out_) return fail(error);
    if constexpr (Mode == OnTimeout::kThrow) fail(make_timeout_error(expiry_));
  }

  Expiry expiry_;
  bool timed_out_ = false;
  Child<Op> child_;
};

}  // namespace detail

/// Awaits `work`, and cancels it if it has not completed after `delay`. Work that completes
/// delivers its result, however late. Timeouts nest, and each reports only its own timer.
///
/// Throws: TimedOut, once `work` has unwound.
/// Cancellation: reaches `work`.
template <class W, class... Args>
  requires AwaitableOrWork<W, Args...>
detail::TimeoutOperation<detail::WorkOperation<W, Args...>, detail::OnTimeout::kThrow> with_timeout(
    Delay delay, W&& work, Args&&... args) {
  return {detail::Expiry(delay),
          detail::as_awaitable(std::forward<W>(work), std::forward<Args>(args)...)};
}

/// `with_timeout` up to a point in time.
template <class W, class... Args>
  requires AwaitableOrWork<W, Args...>
detail::TimeoutOperation<detail::WorkOperation<W, Args...>, detail::OnTimeout::kThrow>
with_deadline(Deadline deadline, W&& work, Args&&... args) {
  return {detail::Expiry(deadline),
          detail::as_awaitable(std::forward<W>(work), std::forward<Args>(args)...)};
}

/// `with_timeout` that returns an optional, or a bool for void. It is empty only if this timer
/// fired: a TimedOut from inside `work` is still thrown.
template <class W, class... Args>
  requires AwaitableOrWork<W, Args...>
detail::TimeoutOperation<detail::WorkOperation<W, Args...>, detail::OnTimeout::kReturnEmpty>
try_with_timeout(Delay delay, W&& work, Args&&... args) {
  return {detail::Expiry(delay),
          detail::as_awaitable(std::forward<W>(work), std::forward<Args>(args)...)};
}

}  // namespace evco
