#include <evco/runtime/base/detail/process_state.h>
#include <evco/runtime/detail/runtime_core.h>
#include <evco/runtime/diagnostics/detail/task_dump.h>
#include <evco/runtime/runtime.h>

#include <format>
#include <stdexcept>

namespace evco {
namespace {

detail::LoopGroup& get_usable_group(const detail::RuntimeCore& core) {
  if (core.get_group().is_inherited()) [[unlikely]] {
    detail::throw_logic_error(
        "Runtime: inherited through fork, which copies no threads; construct a new Runtime");
  }
  return core.get_group();
}

}  // namespace

Runtime::Runtime(RuntimeOptions options) : Runtime(std::move(options), nullptr) {}

Runtime::Runtime(RuntimeOptions options, std::unique_ptr<detail::VirtualTime> virtual_time) {
  detail::reserve_standard_descriptors();
  core_ = new detail::RuntimeCore(*this, std::move(options), std::move(virtual_time));
}

Runtime::~Runtime() {
  // `core_` keeps its value in both cases, because running tasks may still use this object.
  if (core_->try_stop_for_destruction()) {
    delete core_;
  } else {
    core_->abandon();
  }
}

std::size_t Runtime::size() const noexcept { return core_->get_group().get_loop_count(); }

Loop& Runtime::loop(std::size_t index) const {
  if (index >= size()) {
    throw std::out_of_range(std::format(
        "Runtime::loop: index ({}) must be less than the loop count ({})", index, size()));
  }
  return *get_usable_group(*core_).get_loops()[index];
}

Loop& Runtime::select_next_loop() { return get_usable_group(*core_).select_next_loop(); }

void Runtime::stop() {
  const detail::LoopGroup& group = core_->get_group();
  if (group.is_inherited()) return;
  const bool is_own_thread =
      group.is_current_thread_registered() || group.is_loop_thread(*group.get_loops().front());
  is_own_thread ? core_->request_stop() : core_->stop_and_wait();
}

void Runtime::request_stop() {
  if (!core_->get_group().is_inherited()) core_->request_stop();
}

RuntimeStats Runtime::stats() const {
  RuntimeStats stats;
  for (const auto& loop : core_->get_group().get_loops()) stats.loops.push_back(loop->stats());
  return stats;
}

std::string Runtime::dump_tasks(Delay timeout) const {
  return detail::dump_tasks(get_usable_group(*core_), timeout);
}

}  // namespace evco
