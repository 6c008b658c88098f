#include <evco/runtime/base/cpu.h>
#include <evco/runtime/base/standard_error.h>
#include <evco/runtime/loop/detail/loop_group.h>
#include <evco/runtime/loop/detail/poller.h>
#include <evco/runtime/loop/detail/reactor.h>
#include <evco/runtime/loop/detail/virtual_time.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace evco::detail {

using std::chrono::steady_clock;

Reactor::Reactor(LoopGroup& group, const SchedulerConfig& config, struct ev_loop* ev)
    : group_(group),
      virtual_time_(group.get_virtual_time()),
      ev_(ev),
      poller_(std::make_unique<Poller>(
          ev, [](void* reactor) noexcept { static_cast<Reactor*>(reactor)->run_iteration(); },
          this)),
      is_adopted_(ev == group.get_options().adopt),
      scheduler_(*this, config),
      root_(scheduler_),
      iteration_time_(now()) {
  request_poll();
}

Reactor::~Reactor() { close(); }

Clock::time_point Reactor::now() const noexcept {
  return virtual_time_ != nullptr ? virtual_time_->now() : steady_clock::now();
}

void Reactor::report_error(const std::exception_ptr& error) const noexcept {
  group_.report_error(error);
}

void Reactor::wake() noexcept { poller_->wake(); }

void Reactor::request_poll() noexcept {
  scheduler_.set_iteration_pending(true);
  if (poller_ != nullptr) poller_->disable_blocking();
}

void Reactor::run_until_closed() noexcept {
  Scheduler::set_current(&scheduler_);
  while (poller_ != nullptr) {
    // The parent and the child would take each other's events from the shared epoll set.
    if (group_.is_inherited()) [[unlikely]] {
      write_to_stderr("evco: the child of a fork in a task must call exec or _exit\n");
      std::abort();
    }
    ev_run(ev_, EVRUN_ONCE);
  }
}

void Reactor::run_iteration() noexcept {
  // How long a loop with ready tasks runs before it polls for I/O again.
  constexpr Clock::duration kTimeSlice = std::chrono::microseconds(100);
  if (std::exchange(is_in_iteration_, true)) return;  // A task has called ev_run.
  scheduler_.begin_iteration();
  if (std::exchange(may_have_slept_, false)) wakeup_count_.add();

  const Clock::time_point start = steady_clock::now();
  iteration_time_ = virtual_time_ != nullptr ? virtual_time_->now() : start;
  load_meter_.begin_iteration(start);
  group_.notify_activity();

  run_ready_batch();
  fire_timers();

  const Clock::time_point slice_end = start + kTimeSlice;
  Clock::time_point now;
  Clock::duration spin_time{};
  for (bool has_more_work = true; has_more_work;) {
    const bool is_idle = run_until_idle(slice_end);
    scheduler_.run_hooks();
    const Clock::time_point work_end = now = steady_clock::now();
    has_more_work =
        is_idle && (scheduler_.has_work() || spin_for_remote_job(now)) && work_end < slice_end;
    spin_time += now - work_end;
  }
  load_meter_.end_iteration(now, spin_time);

  if (is_stopping_ && has_work_unit_ && root_.children().empty()) {
    has_work_unit_ = false;
    group_.finish_work();
  }
  accepts_posts() ? prepare_to_poll(now) : close();
  is_in_iteration_ = false;
}

void Reactor::run_ready_batch() noexcept {
  scheduler_.drain_remote_queue();
  if (virtual_time_ != nullptr) [[unlikely]]
    virtual_time_->shuffle(scheduler_.get_run_queue());
  // Jobs that the previous time slice left over are still in the CPU's cache.
  if (std::exchange(has_leftover_jobs_, false)) return scheduler_.run_batches(0);
  scheduler_.run_batch_with_prefetch();
}

void Reactor::fire_timers() noexcept {
  TimerHeap& timers = scheduler_.get_timers();
  const std::optional<Clock::time_point> barrier_time = poller_->take_completed_barrier();
  if (timers.get_earliest_deadline() > iteration_time_) return;
  // Virtual time advances only while no descriptor is ready, so it needs no barrier.
  if (virtual_time_ != nullptr || (watchers_.empty() && !is_adopted_)) {
    return timers.fire_expired(iteration_time_);
  }
  // A timeout must not fire before the data that preceded its deadline has been dispatched.
  if (barrier_time) timers.fire_expired(*barrier_time);
  if (timers.get_earliest_deadline() <= iteration_time_) poller_->start_barrier(iteration_time_);
}

bool Reactor::run_until_idle(Clock::time_point slice_end) noexcept {
  if (virtual_time_ != nullptr) [[unlikely]] {
    // The limit is a batch count and not a time, so that a seed always produces the same run.
    constexpr int kMaxBatchCount = 8;
    for (int count = 0; count < kMaxBatchCount && scheduler_.has_work(); ++count) run_ready_batch();
    return false;
  }
  // A clock read costs as much as several short jobs. It is made after 1, 2, 4, ... 128 jobs, which
  // detects slow jobs early and adds little to fast ones.
  constexpr std::size_t kMaxStride = 128;
  for (std::size_t stride = 1; scheduler_.has_work(); stride = std::min(2 * stride, kMaxStride)) {
    const bool was_budget_exhausted = scheduler_.take_budget_exhausted_flag();
    if ((stride > 1 || was_budget_exhausted) && steady_clock::now() >= slice_end) return false;
    scheduler_.run_batches(stride);
  }
  return true;
}

bool Reactor::spin_for_remote_job(Clock::time_point& now) noexcept {
  // A sleep and wake-up takes much longer than a reply from another running loop. So a loop that
  // has just exchanged a job with another thread spins, with exponential backoff after failures.
  constexpr Clock::duration kMaxSpinTime = std::chrono::microseconds(50);
  constexpr int kMaxFailedSpinCount = 8;
  constexpr int kChecksPerClockRead = 8;
  if (!scheduler_.take_cross_thread_flag() || !scheduler_.can_spin()) return false;
  if (spins_to_skip_ > 0) {
    --spins_to_skip_;
    return false;
  }
  for (const Clock::time_point end = now + kMaxSpinTime; now < end; now = steady_clock::now()) {
    for (int check = 0; check < kChecksPerClockRead; ++check) {
      if (scheduler_.get_remote_queue().has_jobs()) {
        failed_spin_count_ = std::max(failed_spin_count_ - 1, 0);
        return true;
      }
      cpu_relax();
    }
  }
  failed_spin_count_ = std::min(failed_spin_count_ + 1, kMaxFailedSpinCount);
  spins_to_skip_ = (1 << failed_spin_count_) - 1;
  return false;
}

void Reactor::prepare_to_poll(Clock::time_point now) noexcept {
  poller_->set_keep_alive(!is_adopted_ || is_stopping_ || !root_.children().empty());
  if (virtual_time_ != nullptr) now = virtual_time_->now();
  has_leftover_jobs_ = virtual_time_ == nullptr && !scheduler_.get_run_queue().empty();
  const Clock::time_point deadline = scheduler_.get_timers().get_earliest_deadline();
  if (scheduler_.has_local_work() || deadline <= now || !scheduler_.get_remote_queue().try_park()) {
    return request_poll();
  }
  scheduler_.set_iteration_pending(false);
  may_have_slept_ = true;
  poller_->enable_blocking();
  if (virtual_time_ == nullptr) poller_->arm_wakeup_timer(deadline, now);
}

void Reactor::begin_stop() noexcept {
  is_stopping_ = true;
  root_.cancel_children();
}

bool Reactor::try_take_work_unit() noexcept { return has_work_unit_ = group_.try_add_work(); }

void Reactor::close() noexcept {
  if (poller_ == nullptr) return;
  // Once the RemoteQueue has closed, other threads destroy this loop's objects themselves. So it
  // closes last, when no timer, hook or watcher refers to them.
  RemoteQueue& remote_queue = scheduler_.get_remote_queue();
  do {
    while (scheduler_.has_local_work() || remote_queue.has_jobs()) {
      run_ready_batch();
      scheduler_.run_hooks();
    }
    scheduler_.get_timers().stop_all();
    while (!watchers_.empty()) watchers_.front().unwatch();
  } while (scheduler_.has_local_work() || !remote_queue.try_close());
  remote_queue.wait_for_wakeups();

  poller_.reset();
  ev_ = nullptr;
  scheduler_.set_iteration_pending(false);
  if (Scheduler::current() == &scheduler_) Scheduler::set_current(nullptr);
}

}  // namespace evco::detail
