#include <evco/runtime/control/when_any.h>

#include <stdexcept>

namespace evco::detail {

Started WhenAnyPolicy::start_without_children() {
  throw std::invalid_argument("when_any: operations must not be empty");
}

void WhenAnyPolicy::on_child_completed(const Fiber& child,
                                       const std::exception_ptr& error) noexcept {
  if (!error) {
    if (!has_winner_ && (!failure() || is_cancellation(failure()))) {
      has_winner_ = true;
      fail(nullptr);
    }
  } else if (has_winner_) {
    report_failure(error, child);
  } else {
    keep_or_report(error, child);
  }
  // A winner lets the others start, or one that is always ready would starve those behind it.
  if (starting_ == nullptr || !has_winner_) cancel_children();
}

}  // namespace evco::detail
