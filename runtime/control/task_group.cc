#include <evco/runtime/control/task_group.h>

#include <memory>
#include <system_error>

namespace evco::detail {

void GroupScope::start_body(Fiber& body, bool body_returns_value) noexcept {
  body_ = &body;
  body_returns_value_ = body_returns_value;
  open_cancellable();
  body.attach_to_group(*this, get_owner_scheduler(), &owner());
  add_child(body);
  body.prepare_to_begin();
  get_owner_scheduler().schedule_next(body);
}

void GroupScope::start_child(GroupChild* child, Loop* loop) {
  std::unique_ptr<GroupChild> owned_child(child);
  Scheduler& owner_scheduler = get_owner_scheduler();
  Scheduler* const current = Scheduler::current();
  Scheduler* target = loop != nullptr ? &get_scheduler(*loop) : current;
  if (target == nullptr || !owner_scheduler.shares_runtime_with(*target)) {
    if (loop != nullptr) throw_failure(make_other_runtime_error());
    target = &owner_scheduler;
  }
  child->initial_scheduler = target;
  child->attach_to_group(*this, owner_scheduler, current != nullptr ? current->running() : nullptr);
  if (current == &owner_scheduler) return run_child(*owned_child.release());
  in_flight_count_.fetch_add(1, std::memory_order_relaxed);
  owned_child.release()->post_to_owner(current);
}

void GroupScope::on_remote_spawn(Fiber& child) noexcept {
  in_flight_count_.fetch_sub(1, std::memory_order_relaxed);
  run_child(static_cast<GroupChild&>(child));
}

void GroupScope::run_child(GroupChild& child) noexcept {
  add_child(child);
  ++spawned_child_count_;
  if (is_join_cancelled_) [[unlikely]]
    child.cancel();
  get_owner_scheduler().tasks.add();
  child.enter();
  if (child.initial_scheduler == &get_owner_scheduler()) {
    get_owner_scheduler().enqueue(child);
  } else {
    child.move_to(*child.initial_scheduler);
  }
}

void GroupScope::request_cancel() noexcept {
  Scheduler* const current = Scheduler::current();
  if (current == &get_owner_scheduler()) return cancel_children();
  if (is_cancel_requested_.exchange(true, std::memory_order_relaxed)) return;
  in_flight_count_.fetch_add(1, std::memory_order_relaxed);
  get_owner_scheduler().send(*this, current);
}

void GroupScope::run() noexcept {
  in_flight_count_.fetch_sub(1, std::memory_order_relaxed);
  cancel_children();
  finish_if_empty(/*in_step=*/false);
}

void GroupScope::child_ended(Fiber& child) noexcept {
  if (const std::exception_ptr& error = child.failure()) [[unlikely]] {
    // A cancellation is a failure if it came from outside the group, or if the body received it by
    // awaiting a cancelled task.
    if (!is_cancellation(error) || owner().cancelled() ||
        (&child == body_ && !children_cancelled())) {
      keep_or_report(error, child);
      cancel_children();
    }
  }
  if (&child != body_) {
    get_owner_scheduler().tasks.subtract();
    // First, because a value's destructor may spawn a task, which inherits the locals.
    child.locals = LocalsRef();
    delete static_cast<GroupChild*>(&child);
    --spawned_child_count_;
  }
  finish_if_empty(/*in_step=*/true);
}

void GroupScope::finish_if_empty(bool in_step) noexcept {
  if (has_spawned_children()) return;
  if (!children().empty()) return wake_joiners();
  if (body_returns_value_ && body_->failure() && !failure()) {
    try {
      throw std::system_error(
          std::make_error_code(std::errc::operation_canceled),
          "with_task_group: cancel() ended the body before it returned its value");
    } catch (...) {
      fail(std::current_exception());
    }
  }
  if (in_step) return finish();
  close();
  wake();
}

bool GroupScope::has_spawned_children() const noexcept {
  return spawned_child_count_ != 0 || in_flight_count_.load(std::memory_order_relaxed) != 0;
}

bool GroupScope::is_inside_body(const Fiber& fiber) const noexcept {
  const Fiber* ancestor = &fiber;
  while (ancestor != nullptr && ancestor != body_) ancestor = ancestor->get_group().parent();
  return ancestor != nullptr;
}

void GroupScope::cancel_spawned_children() noexcept {
  is_join_cancelled_ = true;
  children().for_each([this](Fiber& child) {
    if (&child != body_) child.cancel();
  });
}

void GroupScope::wake_joiners() noexcept {
  const bool is_cancelled = std::exchange(is_join_cancelled_, false) || children_cancelled();
  while (!joiners_.empty()) {
    JoinGroupOperation& joiner = joiners_.pop_front();
    if (is_cancelled) joiner.fail(cancellation());
    joiner.wake();
  }
}

Started JoinGroupOperation::start() {
  const Fiber& fiber = WaiterAccess::fiber(*this);
  if (!scope_.is_inside_body(fiber)) {
    throw_logic_error("TaskGroup::join: only the group's body may await it");
  }
  Loop& owner_loop = scope_.get_owner_scheduler().loop();
  if (&loop() != &owner_loop) return start_on(owner_loop);
  if (!scope_.has_spawned_children()) {
    if (fiber.cancelled() || scope_.children_cancelled()) fail(cancellation());
    return Started::kDone;
  }
  scope_.joiners_.push_back(*this);
  if (fiber.cancelled()) scope_.cancel_spawned_children();
  return Started::kWaiting;
}

bool JoinGroupOperation::withdraw() noexcept {
  scope_.cancel_spawned_children();
  return false;
}

}  // namespace evco::detail
