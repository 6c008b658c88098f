#include <evco/runtime/waiter.h>
#include <semaphore.h>

namespace evco {

using detail::Fiber;

void Waiter::wake() noexcept {
  if (return_loop_ == kPlainThread) [[unlikely]] {
    sem_post(static_cast<sem_t*>(semaphore_));
    return;
  }
  Fiber& fiber = *fiber_;
  wait_phase_.store(WaitPhase::kWoken, std::memory_order_relaxed);
  fiber.scheduler().submit(fiber);
}

void Waiter::block_thread() {
  // Unlike std::binary_semaphore, a POSIX one may be destroyed as soon as the wait has returned,
  // and ThreadSanitizer delivers signals to a thread that waits on it.
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  semaphore_ = &semaphore;
  return_loop_ = kPlainThread;
  if (start() == Started::kWaiting) {
    while (sem_wait(&semaphore) != 0) continue;
  }
  semaphore_ = nullptr;
  sem_destroy(&semaphore);
}

void Waiter::restart(Loop& loop) noexcept { restart_on(detail::get_scheduler(loop)); }

Started Waiter::start_on(Loop& loop) {
  if (!fiber_->scheduler().shares_runtime_with(detail::get_scheduler(loop))) {
    detail::throw_failure(detail::make_other_runtime_error());
  }
  restart(loop);
  return Started::kMoved;
}

void Waiter::resume_on(Loop& loop) noexcept {
  return_loop_ = detail::get_scheduler(loop).get_index();
}

void Waiter::prepare_restart() noexcept {
  wait_phase_.store(WaitPhase::kWoken, std::memory_order_relaxed);
  fiber_->waiter_ = this;
  fiber_->step_ = Fiber::Step::kRestartWaiter;
}

void Waiter::restart_on(detail::Scheduler& target) noexcept {
  Fiber& fiber = *fiber_;
  prepare_restart();
  if (&target == &fiber.scheduler()) {
    target.enqueue(fiber);
  } else {
    if (return_loop_ == kNotMoved) resume_on(loop());
    fiber.move_to(target);
  }
}

void Waiter::start_again() noexcept {
  Fiber& fiber = *fiber_;
  wait_phase_.store(WaitPhase::kWaiting, std::memory_order_relaxed);
  Started started = Started::kDone;
  try {
    started = start();
  } catch (...) {
    failure_ = detail::current_failure();
  }
  if (started == Started::kMoved) return;
  detail::Scheduler& current = fiber.scheduler();
  if (return_loop_ != kNotMoved && return_loop_ != current.get_index()) [[unlikely]] {
    fiber.step_ = Fiber::Step::kReturnToWaitersLoop;
  }
  if (started == Started::kDone) {
    wait_phase_.store(WaitPhase::kWoken, std::memory_order_relaxed);
    current.schedule_next(fiber);
  } else if (fiber.cancelled()) {
    interrupt();
  }
}

void Waiter::interrupt() noexcept {
  WaitPhase expected = WaitPhase::kWaiting;
  if (!wait_phase_.compare_exchange_strong(expected, WaitPhase::kInterrupted,
                                           std::memory_order_relaxed))
    return;
  if (!withdraw()) return;
  failure_ = detail::cancellation();
  wake();
}

void detail::require_plain_thread(const char* message) {
  if (Scheduler::current() != nullptr) throw_logic_error(message);
}

}  // namespace evco
