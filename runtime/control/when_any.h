#pragma once

#include <evco/runtime/control/detail/combinator.h>
#include <evco/runtime/task/awaitable.h>

#include <exception>
#include <optional>
#include <utility>
#include <vector>

namespace evco {
namespace detail {

class WhenAnyPolicy : public CombinatorPolicy {
 public:
  static constexpr const char* kWaitsFor = "when_any";
  static constexpr bool kDeliversOneResult = false;
  static constexpr bool kDeliversAllReadyResults = true;

  template <Operation Op>
  static std::optional<NonVoid<ResultOf<Op>>> get_child_result(Child<Op>& child) {
    if (child.failure()) return std::nullopt;
    return std::optional<NonVoid<ResultOf<Op>>>(std::in_place, non_void_result(child.op));
  }

 protected:
  WhenAnyPolicy() = default;
  WhenAnyPolicy(WhenAnyPolicy&&) = default;
  ~WhenAnyPolicy() = default;

  [[noreturn]] static Started start_without_children();
  bool has_winner() const noexcept { return has_winner_; }
  void on_all_started() noexcept {
    if (has_winner_) cancel_children();
  }
  static bool is_delivered(const Fiber& /*child*/) noexcept { return true; }
  void on_child_completed(const Fiber& child, const std::exception_ptr& error) noexcept;

 private:
  bool has_winner_ = false;
};

}  // namespace detail

/// Starts all the operations. When the first completes, cancels the others and waits for them.
/// Returns a tuple of optionals: an operation that is ready at the start, or completes before its
/// cancellation arrives, delivers too. So no value is lost, and a busy operation starves no other.
///
/// Throws: the failure of the first to complete. Whatever a receive, read or accept had taken is
/// then returned to the front of its source. Later failures go to `on_error`.
/// Cancellation: reaches every operation. One that completes regardless is delivered.
template <Awaitable A, Awaitable... As>
auto when_any(A&& first, As&&... rest) {
  return detail::TupleCombinator<detail::WhenAnyPolicy, detail::OperationOf<A>,
                                 detail::OperationOf<As>...>(std::in_place, std::forward<A>(first),
                                                             std::forward<As>(rest)...);
}

/// `when_any` for any number of operations of one type. Returns a vector of optionals.
///
/// Throws: std::invalid_argument if `ops` is empty.
template <Awaitable A>
detail::VectorCombinator<detail::WhenAnyPolicy, A> when_any(std::vector<A>&& ops) {
  return detail::VectorCombinator<detail::WhenAnyPolicy, A>(std::move(ops));
}

}  // namespace evco
