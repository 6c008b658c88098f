#include <evco/runtime/control/detail/combinator.h>

#include <exception>
#include <format>
#include <stdexcept>

namespace evco::detail {

void CombinatorPolicy::record_exit_loop(const Fiber& child, const char* combinator_name) noexcept {
  Scheduler& target = child.get_exit_scheduler();
  if (exit_scheduler_ == nullptr) exit_scheduler_ = &target;
  if (exit_scheduler_ == &target || failure()) return;
  try {
    throw std::logic_error(
        std::format("{}: two operations move the caller to different loops; use run_on for each",
                    combinator_name));
  } catch (...) {
    fail(std::current_exception());
  }
  cancel_children();
}

}  // namespace evco::detail
