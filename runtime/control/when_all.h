#pragma once

#include <evco/runtime/control/detail/combinator.h>
#include <evco/runtime/task/awaitable.h>

#include <exception>
#include <utility>
#include <vector>

namespace evco {
namespace detail {

class WhenAllPolicy : public CombinatorPolicy {
 public:
  static constexpr const char* kWaitsFor = "when_all";
  static constexpr bool kDeliversOneResult = false;

  template <Operation Op>
  static NonVoid<ResultOf<Op>> get_child_result(Child<Op>& child) {
    return non_void_result(child.op);
  }

 protected:
  WhenAllPolicy() = default;
  WhenAllPolicy(WhenAllPolicy&&) = default;
  ~WhenAllPolicy() = default;

  static Started start_without_children() noexcept { return Started::kDone; }
  static void on_all_started() noexcept {}
  static bool is_delivered(const Fiber& /*child*/) noexcept { return true; }

  void on_child_completed(const Fiber& child, const std::exception_ptr& error) noexcept {
    if (error) [[unlikely]] {
      keep_or_report(error, child);
      cancel_children();
    }
  }
};

}  // namespace detail

/// Runs the operations concurrently, starting them in order on this loop, and returns their values
/// as a tuple, with `std::monostate` for void. Wrap one in `run_on` to run it on another loop.
///
/// Throws: the first failure, after the other operations have been cancelled and have completed.
/// Further failures go to `on_error`.
/// Cancellation: reaches every operation. After a failure or a cancellation, whatever a receive,
/// read or accept among them had taken is returned to the front of its source.
template <Awaitable... As>
detail::TupleCombinator<detail::WhenAllPolicy, detail::OperationOf<As>...> when_all(As&&... ops) {
  return detail::TupleCombinator<detail::WhenAllPolicy, detail::OperationOf<As>...>(
      std::in_place, std::forward<As>(ops)...);
}

/// `when_all` for any number of operations of one type. Returns a vector.
template <Awaitable A>
detail::VectorCombinator<detail::WhenAllPolicy, A> when_all(std::vector<A>&& ops) {
  return detail::VectorCombinator<detail::WhenAllPolicy, A>(std::move(ops));
}

}  // namespace evco
