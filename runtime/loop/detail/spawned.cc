#include <evco/runtime/loop/detail/loop_group.h>
#include <evco/runtime/loop/detail/reactor.h>
#include <evco/runtime/loop/detail/spawned.h>
#include <evco/runtime/loop/loop.h>

namespace evco::detail {

void Spawned::start_on(Scheduler& owner_scheduler) noexcept {
  Scheduler* const current = Scheduler::current();
  Reactor& reactor = get_reactor(owner_scheduler);
  attach_to_group(reactor.root(), owner_scheduler,
                  current != nullptr ? current->running() : nullptr);
  // A task in flight to a loop counts as outstanding work until that loop receives it.
  if (!(current == &owner_scheduler ? reactor.try_retain_work()
                                    : reactor.get_group().try_add_work())) [[unlikely]] {
    cancel_before_start();
    state_.store(kHasHandle | kEnded | kCompleted, std::memory_order_relaxed);
    return;
  }
  enter();
  if (current == &owner_scheduler) {
    reactor.root().add(*this);
  } else {
    post_to_owner(current);
  }
}

void RootFiberGroup::on_remote_spawn(Fiber& child) noexcept {
  Reactor& reactor = get_reactor(get_owner_scheduler());
  reactor.try_retain_work();
  reactor.get_group().finish_work();
  add(child);
}

void RootFiberGroup::child_ended(Fiber& child) noexcept {
  get_owner_scheduler().tasks.subtract();
  static_cast<Spawned&>(child).complete_task();
}

void Spawned::complete_task() noexcept {
  if (const std::exception_ptr& error = failure(); error && !is_cancellation(error)) [[unlikely]] {
    reporting_loop_ = get_owner_scheduler().loop().get_shared_ptr();
  }
  locals = LocalsRef();
  std::uint8_t state = state_.load(std::memory_order_acquire);
  if ((state & kHasHandle) != 0) state = state_.fetch_or(kCompleted, std::memory_order_acq_rel);
  if ((state & kHasHandle) == 0) return report_and_delete();
  if ((state & kHasJoiner) != 0) joiner_->wake();
}

void Spawned::drop_shared_handle() noexcept {
  const std::uint8_t state = state_.fetch_and(~kHasHandle, std::memory_order_acq_rel);
  if ((state & kCompleted) != 0) report_and_delete();
}

void Spawned::report_and_delete() noexcept {
  if (reporting_loop_ != nullptr && !is_result_consumed_) [[unlikely]]
    reporting_loop_->report_error(failure(), name());
  delete this;
}

Started Spawned::join(Waiter& joiner) {
  if (is_result_consumed_ && !failure())
    throw_logic_error("co_await: the JoinHandle was awaited again after it returned its value");
  std::uint8_t state = state_.load(std::memory_order_acquire);
  if ((state & kCompleted) != 0) return Started::kDone;
  if ((state & kHasJoiner) != 0)
    throw_logic_error("co_await: another task already awaits the JoinHandle");
  joiner_ = &joiner;
  state = state_.fetch_or(kHasJoiner, std::memory_order_acq_rel);
  return (state & kCompleted) != 0 ? Started::kDone : Started::kWaiting;
}

bool Spawned::withdraw_joiner() noexcept {
  return (state_.fetch_and(~kHasJoiner, std::memory_order_acq_rel) & kCompleted) == 0;
}

}  // namespace evco::detail
