#pragma once

#include <evco/runtime/control/detail/scope.h>
#include <evco/runtime/task/awaitable.h>
#include <evco/runtime/task/work.h>

#include <exception>
#include <optional>
#include <stop_token>
#include <utility>

namespace evco {
namespace detail {

/// The stop callback cancels the child fiber directly, from whichever thread requests the stop.
/// Destroying the callback waits for a call in progress, so the fiber outlives that call.
template <Operation Op>
class [[nodiscard]] StopTokenOperation final : public Scope {
 public:
  static constexpr const char* kWaitsFor = "an operation with a stop token";

  template <Awaitable A>
  StopTokenOperation(std::stop_token token, A&& op)
      : token_(std::move(token)), child_(std::forward<A>(op)) {}
  StopTokenOperation(StopTokenOperation&& other)  // NOLINT(*-noexcept-move-*): Op's move may copy.
      : token_(std::move(other.token_)), child_(std::move(other.child_)) {}

  Started start() override {
    open_cancellable();
    if (token_.stop_requested()) cancel_children();
    child_.allow_cancel_from_any_thread();
    if (!begin_only_child(child_)) return Started::kDone;
    callback_.emplace(token_, CancelChild{&child_});
    return Started::kWaiting;
  }

  const std::exception_ptr& failure() const noexcept { return child_.failure(); }
  ResultOf<Op> result() { return child_.op.result(); }
  void restore_result() noexcept { restore_if_succeeded(child_.op); }

 private:
  struct CancelChild {
    void operator()() const noexcept { child->cancel(); }

    Fiber* child;
  };

  friend StopTokenOperation to_operation(StopTokenOperation&& other) {
    return {std::move(other.token_), std::move(other.child_.op)};
  }

  void child_ended(Fiber& child) noexcept override {
    callback_.reset();
    finish_after(child);
  }

  std::stop_token token_;
  Child<Op> child_;
  std::optional<std::stop_callback<CancelChild>> callback_;
};

}  // namespace detail

/// Awaits `work`, and cancels it when a stop is requested on `token`, from any thread. Work that
/// completes regardless delivers its result.
///
/// Throws: Cancelled, once `work` has unwound. The caller itself is not cancelled, and may catch
/// it.
/// Cancellation: reaches `work`.
template <class W, class... Args>
  requires AwaitableOrWork<W, Args...>
detail::StopTokenOperation<detail::WorkOperation<W, Args...>> with_stop_token(std::stop_token token,
                                                                              W&& work,
                                                                              Args&&... args) {
  return {std::move(token),
          detail::as_awaitable(std::forward<W>(work), std::forward<Args>(args)...)};
}

}  // namespace evco
