#include <evco/runtime/control/first_success.h>

#include <stdexcept>

namespace evco::detail {

Started FirstSuccessPolicy::start_without_children() {
  throw std::invalid_argument("first_success: operations must not be empty");
}

void FirstSuccessPolicy::on_child_completed(const Fiber& child,
                                            const std::exception_ptr& error) noexcept {
  if (winner_ != nullptr) return;
  if (!error) {
    winner_ = &child;
    fail(nullptr);
    cancel_children();
  } else if (!failure() || (children_cancelled() && is_cancellation(error))) {
    // If some were cancelled, not all have failed, and an enclosing timeout must see that.
    fail(error);
  }
}

}  // namespace evco::detail
