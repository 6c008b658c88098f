#pragma once

#include <evco/runtime/control/detail/combinator.h>
#include <evco/runtime/task/awaitable.h>
#include <evco/runtime/task/task.h>
#include <evco/runtime/task/work.h>

#include <concepts>
#include <exception>
#include <utility>
#include <vector>

namespace evco {
namespace detail {

class FirstSuccessPolicy : public CombinatorPolicy {
 public:
  static constexpr const char* kWaitsFor = "first_success";
  static constexpr bool kDeliversOneResult = true;

 protected:
  FirstSuccessPolicy() = default;
  FirstSuccessPolicy(FirstSuccessPolicy&&) = default;
  ~FirstSuccessPolicy() = default;

  [[noreturn]] static Started start_without_children();
  static void on_all_started() noexcept {}
  bool is_delivered(const Fiber& child) const noexcept { return &child == winner_; }
  void on_child_completed(const Fiber& child, const std::exception_ptr& error) noexcept;

 private:
  const Fiber* winner_ = nullptr;
};

/// The result of `first_success`. It is awaited in place, or stored as a Task.
template <Operation Op>
class [[nodiscard]] FirstSuccessOperation {
 public:
  template <class... Args>
    requires std::constructible_from<Op, Args...>
  explicit FirstSuccessOperation(std::in_place_t /*tag*/, Args&&... args)
      : op_(std::forward<Args>(args)...) {}

  bool launch(Fiber& fiber) noexcept { return detail::launch(op_, fiber); }
  const std::exception_ptr& failure() const noexcept { return op_.failure(); }
  ResultOf<Op> result() { return op_.result(); }
  void restore_result() noexcept { op_.restore_result(); }

  operator Task<ResultOf<Op>>() && { return make_task(std::move(op_)); }

 private:
  Op op_;
};

}  // namespace detail

/// Starts all the operations and returns the value of the first to succeed, after the others have
/// been cancelled and have completed. Use it for alternatives, such as one query to several
/// servers. Whatever another receive, read or accept had taken is returned to the front of its
/// source; other values and failures are discarded. The returned object converts to a Task.
///
/// Throws: the earliest failure if all fail, and std::invalid_argument if `ops` is empty.
/// Cancellation: reaches every operation. One that completes regardless is delivered.
template <Awaitable A>
auto first_success(std::vector<A>&& ops) {
  using Combinator = detail::VectorCombinator<detail::FirstSuccessPolicy, A>;
  return detail::FirstSuccessOperation<Combinator>(std::in_place, std::move(ops));
}

/// `first_success` for a fixed number of operations with the same result type.
template <AwaitableOrWork A, AwaitableOrWork... As>
  requires(std::same_as<detail::ResultOf<detail::WorkOperation<A>>,
                        detail::ResultOf<detail::WorkOperation<As>>> &&
           ...)
auto first_success(A&& first, As&&... rest) {
  using Combinator = detail::TupleCombinator<detail::FirstSuccessPolicy, detail::WorkOperation<A>,
                                             detail::WorkOperation<As>...>;
  return detail::FirstSuccessOperation<Combinator>(std::in_place, std::in_place,
                                                   detail::as_awaitable(std::forward<A>(first)),
                                                   detail::as_awaitable(std::forward<As>(rest))...);
}

}  // namespace evco
