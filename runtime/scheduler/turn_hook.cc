#include <evco/runtime/scheduler/detail/scheduler.h>
#include <evco/runtime/turn_hook.h>

namespace evco {

void TurnHook::add_to(Loop& loop) noexcept { detail::get_scheduler(loop).add_hook(*this); }

}  // namespace evco
