#include <evco/runtime/base/detail/error_log.h>
#include <evco/runtime/prefetch.h>
#include <evco/runtime/scheduler/detail/fiber.h>
#include <evco/runtime/scheduler/detail/scheduler.h>
#include <pthread.h>

#include <utility>

namespace evco::detail {

constinit thread_local Scheduler* current_scheduler = nullptr;

namespace {

/// The thread of a child process runs no loop, even if a task called `fork`.
[[gnu::constructor]] void register_scheduler_fork_handler() noexcept {
  pthread_atfork(nullptr, nullptr, [] { current_scheduler = nullptr; });
}

/// A task's state is a chain of fiber, frame and waiter target. This prefetches one link for each
/// of the next three jobs.
void prefetch_following_jobs(const Job& job) noexcept {
  const Job* const first = job.next;
  if (first == nullptr) return;
  if (first->is_fiber()) static_cast<const Fiber*>(first)->prefetch_for_waiter();
  const Job* const second = first->next;
  if (second == nullptr) return;
  if (second->is_fiber()) static_cast<const Fiber*>(second)->prefetch_frame();
  prefetch_bytes(second->next, sizeof(Fiber));
}

}  // namespace

[[gnu::noinline]] Scheduler* Scheduler::load_current() noexcept {
  // The empty statement stops link-time optimization from deducing that the function is pure.
  asm volatile("");
  return current_scheduler;
}

bool Scheduler::send(Job& job, Scheduler* from) noexcept {
  if (from != nullptr) from->has_crossed_threads_ = true;
  const RemoteQueue::PushResult pushed = remote_queue_.push(job);
  // Only the push that finds the loop parked wakes it; the loop then drains the whole queue.
  if (pushed == RemoteQueue::PushResult::kQueuedNeedsWakeup) {
    driver_.wake();
    remote_queue_.finish_wakeup();
  }
  return pushed != RemoteQueue::PushResult::kClosed;
}

bool Scheduler::submit(Job& job) noexcept {
  if (current_scheduler != this) return send(job, current_scheduler);
  enqueue(job);
  return true;
}

void Scheduler::request_poll() noexcept { driver_.request_poll(); }

void Scheduler::run_hooks() noexcept {
  if (hooks_.empty()) return;
  // A hook that schedules itself again is queued after the sentinel, for the next call.
  hooks_.push_back(sentinel_hook_);
  while (sentinel_hook_.linked()) hooks_.pop_front().on_turn_end();
}

void report_current_exception() noexcept {
  if (current_scheduler == nullptr) return log_error(std::current_exception());
  current_scheduler->get_driver().report_error(std::current_exception());
}

Fiber& Scheduler::take_transfer() noexcept {
  return static_cast<Fiber&>(*std::exchange(transfers_, transfers_->next));
}

void Scheduler::run_fiber(Fiber& first) noexcept {
  budget_ = kBudget;
  // A step can free its fiber or pass it to another thread.
  for (Fiber* fiber = &first;; fiber = &take_transfer()) {
    fiber->step(*this);
    if (transfers_ == nullptr) break;
  }
  running_ = nullptr;
  running_name.store(nullptr, std::memory_order_relaxed);
  if (budget_ <= 0) [[unlikely]]
    is_budget_exhausted_ = true;
}

void Scheduler::run_transfers_since(const Job* mark) noexcept {
  while (transfers_ != mark) take_transfer().step(*this);
}

std::exception_ptr make_other_runtime_error() noexcept {
  return make_logic_error(
      "evco: a task cannot move to a loop of another Runtime; use that loop's spawn()");
}

[[gnu::flatten]] void Fiber::run() noexcept { scheduler().run_fiber(*this); }

void Scheduler::drain_remote_queue() noexcept {
  if (!remote_queue_.has_jobs()) return;
  jobs_queued.add(remote_queue_.take_into(run_queue_));
  has_crossed_threads_ = true;
}

template <Scheduler::Prefetch Mode>
std::size_t Scheduler::run_batch() noexcept {
  std::size_t count = 0;
  for (Job* job = run_queue_.take_all(); job != nullptr; ++count) {
    if constexpr (Mode == Prefetch::kYes) prefetch_following_jobs(*job);
    jobs_run.add();
    std::exchange(job, job->next)->run();
  }
  return count;
}

void Scheduler::run_batch_with_prefetch() noexcept { run_batch<Prefetch::kYes>(); }

[[gnu::flatten]] void Scheduler::run_batches(std::size_t min_job_count) noexcept {
  std::size_t count = 0;
  do {
    drain_remote_queue();
    count += run_batch<Prefetch::kNo>();
  } while (count < min_job_count && !is_budget_exhausted_ && has_work());
}

}  // namespace evco::detail
