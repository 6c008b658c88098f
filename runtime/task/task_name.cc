#include <evco/runtime/scheduler/detail/fiber.h>
#include <evco/runtime/task/task.h>

namespace evco {

void set_task_name(TaskName name) noexcept {
  detail::Scheduler* const scheduler = detail::Scheduler::current();
  if (scheduler == nullptr || scheduler->running() == nullptr) return;
  scheduler->running()->take_name(name.c_str(), *scheduler);
}

}  // namespace evco
