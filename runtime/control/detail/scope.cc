#include <evco/runtime/control/detail/scope.h>
#include <evco/runtime/loop/loop.h>

namespace evco::detail {

void Scope::keep_or_report(const std::exception_ptr& error, const Fiber& child) noexcept {
  // A failure replaces a cancellation, which stays in force anyway.
  if (!failure() || is_cancellation(failure())) return fail(error);
  report_failure(error, child);
}

void Scope::report_failure(const std::exception_ptr& error, const Fiber& child) const noexcept {
  if (!is_cancellation(error)) loop().report_error(error, child.name());
}

}  // namespace evco::detail
