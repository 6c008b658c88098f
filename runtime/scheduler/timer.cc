#include <evco/runtime/scheduler/detail/scheduler.h>
#include <evco/runtime/timer.h>

namespace evco {

void Timer::arm(Loop& loop, Clock::time_point deadline) noexcept {
  detail::Scheduler& scheduler = detail::get_scheduler(loop);
  EVCO_ASSERT(scheduler.is_current_or_closed(), "Timer::arm was called outside its loop's thread");
  if (armed()) scheduler.get_timers().remove(*this);
  scheduler.get_timers().insert(*this, deadline);
  scheduler.request_iteration();
}

void Timer::disarm(Loop& loop) noexcept {
  if (armed()) detail::get_scheduler(loop).get_timers().remove(*this);
}

}  // namespace evco
