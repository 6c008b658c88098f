#pragma once

#include <evco/runtime/control/detail/scope.h>
#include <evco/runtime/task/awaitable.h>
#include <evco/runtime/task/work.h>

#include <exception>
#include <utility>

namespace evco {
namespace detail {

template <Operation Op>
class [[nodiscard]] ShieldOperation final : public Scope {
 public:
  static constexpr const char* kWaitsFor = "a shielded operation";

  template <Awaitable A>
  ShieldOperation(std::in_place_t /*tag*/, A&& op) : child_(std::forward<A>(op)) {}

  Started start() override {
    open();
    return begin_only_child(child_) ? Started::kWaiting : Started::kDone;
  }

  const std::exception_ptr& failure() const noexcept { return child_.failure(); }
  ResultOf<Op> result() { return child_.op.result(); }
  void restore_result() noexcept { restore_if_succeeded(child_.op); }

 private:
  friend ShieldOperation to_operation(ShieldOperation&& other) {
    return {std::in_place, std::move(other.child_.op)};
  }

  bool withdraw() noexcept override { return false; }
  void child_ended(Fiber& child) noexcept override { finish_after(child); }

  Child<Op> child_;
};

}  // namespace detail

/// Runs `work` to completion even if the task is, or becomes, cancelled. Timeouts inside it still
/// fire; set one, because shutdown waits for shielded work too.
///
/// Cancellation: takes effect at the first wait after it.
template <class W, class... Args>
  requires AwaitableOrWork<W, Args...>
detail::ShieldOperation<detail::WorkOperation<W, Args...>> shield(W&& work, Args&&... args) {
  return {std::in_place, detail::as_awaitable(std::forward<W>(work), std::forward<Args>(args)...)};
}

}  // namespace evco
