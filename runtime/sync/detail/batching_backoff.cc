#include <evco/runtime/scheduler/detail/scheduler.h>
#include <evco/runtime/sync/detail/batching_backoff.h>

#include <chrono>

namespace evco::detail {

void BatchingBackoff::spin_if_idle(const BiasedLock& other_end) noexcept {
  using std::chrono::steady_clock;
  const Scheduler* const caller = Scheduler::current();
  // Spin only on a loop that has a dedicated CPU and an empty run queue.
  if (caller == nullptr || !caller->can_spin() || caller->has_work()) return;
  if (other_end.get_last_holder() == caller) return;
  const auto end = steady_clock::now() + std::chrono::microseconds(1);
  while (steady_clock::now() < end) cpu_relax();
}

}  // namespace evco::detail
