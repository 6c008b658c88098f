#include <evco/runtime/prefetch.h>
#include <evco/runtime/scheduler/detail/fiber.h>
#include <evco/runtime/waiter.h>

#include <new>
#include <utility>

namespace evco::detail {

/// Carries a cancellation to the loop that runs a fiber, following it if it moves, and then returns
/// to the fiber's owner. It lives in the fiber's CancelRequestStorage, and has no other state.
class CancelRequest {
 public:
  static void submit(Fiber& fiber) noexcept {
    fiber.scheduler().submit(*new (fiber.cancel_request_bytes) StageJob<deliver>);
  }

 private:
  template <void (*Stage)(Fiber&, Job&) noexcept>
  struct StageJob final : Job {
    void run() noexcept override {
      Stage(static_cast<Fiber&>(*reinterpret_cast<CancelRequestStorage*>(this)), *this);
    }
  };

  static void deliver(Fiber& fiber, Job& request) noexcept {
    Scheduler* const current = Scheduler::current();
    Scheduler* const target = fiber.scheduler_.load(std::memory_order_acquire);
    if (target != current) {
      target->send(request, current);
      return;
    }
    fiber.interrupt();
    if (&fiber.get_owner_scheduler() == current) return acknowledge(fiber, request);
    fiber.get_owner_scheduler().send(*new (fiber.cancel_request_bytes) StageJob<acknowledge>,
                                     current);
  }

  static void acknowledge(Fiber& fiber, Job& /*request*/) noexcept {
    const std::uint8_t state =
        fiber.state_.fetch_and(~Fiber::kCancelRequestPending, std::memory_order_acq_rel);
    if ((state & Fiber::kEnded) == 0) return;
    fiber.step_ = Fiber::Step::kLeaveGroup;
    fiber.get_owner_scheduler().run_fiber(fiber);
  }
};

void Fiber::cancel() noexcept {
  // Deeper levels of a tree are cancelled through the run queue, which bounds the stack.
  constexpr int kMaxDirectCancelDepth = 64;
  Scheduler* const current = Scheduler::current();
  const bool is_direct =
      is_owned_and_scheduled_on(current) && current->cancel_depth < kMaxDirectCancelDepth;
  const std::uint8_t bits = is_direct ? kCancelled : kCancelled | kCancelRequestPending;
  std::uint8_t state = state_.load(std::memory_order_relaxed);
  do {
    if ((state & (kCancelled | kEnded)) != 0) return;
  } while (!state_.compare_exchange_weak(state, state | bits, std::memory_order_acq_rel,
                                         std::memory_order_relaxed));
  // The fiber cannot leave its group now, so its runtime is alive and the loop accepts the request.
  if (!is_direct) return CancelRequest::submit(*this);
  ++current->cancel_depth;
  interrupt();
  --current->cancel_depth;
}

void Fiber::interrupt() noexcept {
  if (waiter_ != nullptr) waiter_->interrupt();
}

void Fiber::prefetch_frame() const noexcept {
  constexpr std::size_t kTypicalFrameBytes = 256;
  constexpr std::size_t kTypicalWaiterBytes = 96;
  prefetch_bytes(coroutine.address(), kTypicalFrameBytes);
  prefetch_bytes(waiter_, kTypicalWaiterBytes);
}

void Fiber::prefetch_for_waiter() const noexcept {
  if (step_ == Step::kRestartWaiter) waiter_->prefetch();
}

void Fiber::run_control_step() noexcept {
  switch (std::exchange(step_, Step::kResume)) {
    case Step::kBegin:
      if (begin()) return;
      return end();
    case Step::kResume:
      std::unreachable();
    case Step::kReturn:
      return resume(static_cast<Continuation*>(coroutine.address())->caller, scheduler());
    case Step::kRemoteSpawn:
      return group_->on_remote_spawn(*this);
    case Step::kRestartWaiter:
      return waiter_->start_again();
    case Step::kReturnToWaitersLoop:
      return move_to(scheduler().sibling(waiter_->return_loop_));
    case Step::kLeaveGroup:
      return leave_group();
  }
}

[[gnu::noinline]] void Fiber::end() noexcept {
  if (&scheduler() != &get_owner_scheduler()) [[unlikely]] {
    exit_loop_number_ = static_cast<std::uint32_t>(scheduler().get_index()) + 1;
    return move_to(get_owner_scheduler());
  }
  std::uint8_t state = state_.load(std::memory_order_acquire);
  if ((state & kHasHandle) != 0) {
    state = state_.fetch_or(kEnded, std::memory_order_acq_rel);
  } else {
    state_.store(state | kEnded, std::memory_order_relaxed);
  }
  if ((state & kCancelRequestPending) == 0) leave_group();
}

void Fiber::leave_group() noexcept {
  unlink();
  group_->child_ended(*this);
}

void FiberGroup::cancel_children() noexcept {
  if (std::exchange(cancelled_, true)) return;
  if (starting_ != nullptr) starting_->cancel();
  children_.for_each([](Fiber& child) { child.cancel(); });
}

}  // namespace evco::detail
