#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/base/counter.h>
#include <evco/runtime/base/intrusive_list.h>
#include <evco/runtime/io_watcher.h>
#include <evco/runtime/loop/detail/load_meter.h>
#include <evco/runtime/loop/detail/spawned.h>
#include <evco/runtime/scheduler/detail/scheduler.h>

#include <atomic>
#include <cstdint>
#include <memory>

struct ev_loop;

namespace evco::detail {

class LoopGroup;
class Poller;
class VirtualTime;

/// Runs a Scheduler on a libev loop. After each poll it runs one iteration:
///  1. the jobs that I/O and other threads have made ready;
///  2. the expired timers;
///  3. the jobs that those have made ready, until none is left or the time slice ends;
///  4. the TurnHooks.
/// LoopGroup describes the shutdown protocol.
///
/// Thread safety: only on the loop's thread, unless a member says otherwise.
class Reactor final : public Driver {
 public:
  /// Throws: std::system_error if a descriptor cannot be created.
  Reactor(LoopGroup& group, const SchedulerConfig& config, struct ev_loop* ev);
  ~Reactor();

  Scheduler& get_scheduler() noexcept { return scheduler_; }
  struct ev_loop* native_handle() const noexcept { return ev_; }
  RootFiberGroup& root() noexcept { return root_; }
  IntrusiveList<IoWatcher>& get_watchers() noexcept { return watchers_; }

  /// Returns the loop's time at the start of this iteration.
  Clock::time_point get_cached_time() const noexcept { return iteration_time_; }
  bool is_in_iteration() const noexcept { return is_in_iteration_; }

  /// Polls and runs iterations until the loop has closed.
  void run_until_closed() noexcept;

  /// Takes the loop's unit of outstanding work for a new task, unless it has the unit already.
  /// Returns false if the runtime has finished.
  bool try_retain_work() noexcept { return has_work_unit_ || try_take_work_unit(); }

  /// Step 5 of the shutdown. Does nothing if the loop has closed.
  void close() noexcept;

  // From any thread.

  LoopGroup& get_group() const noexcept { return group_; }
  const LoadMeter& get_load_meter() const noexcept { return load_meter_; }
  std::uint64_t get_wakeup_count() const noexcept { return wakeup_count_.get(); }
  Clock::time_point now() const noexcept;
  bool accepts_posts() const noexcept { return accepts_posts_.load(std::memory_order_relaxed); }
  void post_stop_job() noexcept { scheduler_.submit(stop_job_); }
  void post_close_job() noexcept { scheduler_.submit(close_job_); }
  void report_error(const std::exception_ptr& error) const noexcept override;

 private:
  /// A preallocated job that calls a member function.
  class MemberJob final : public Job {
   public:
    using Function = void (Reactor::*)() noexcept;
    MemberJob(Reactor& reactor, Function function) noexcept
        : reactor_(reactor), function_(function) {}
    void run() noexcept override { (reactor_.*function_)(); }

   private:
    Reactor& reactor_;
    Function function_;
  };

  void wake() noexcept override;
  void request_poll() noexcept override;

  void run_iteration() noexcept;
  void run_ready_batch() noexcept;
  void fire_timers() noexcept;
  /// Returns false if it stopped at `slice_end` with jobs left.
  bool run_until_idle(Clock::time_point slice_end) noexcept;
  /// Returns whether a remote job arrived. Updates `now`.
  bool spin_for_remote_job(Clock::time_point& now) noexcept;
  void prepare_to_poll(Clock::time_point now) noexcept;

  void begin_stop() noexcept;
  void reject_posts() noexcept { accepts_posts_.store(false, std::memory_order_relaxed); }
  bool try_take_work_unit() noexcept;

  LoopGroup& group_;
  VirtualTime* const virtual_time_;
  struct ev_loop* ev_;
  std::unique_ptr<Poller> poller_;  // Null once the loop has closed.
  const bool is_adopted_;
  // Relaxed: it only bounds the remaining work. The RemoteQueue decides whether a job is accepted.
  std::atomic<bool> accepts_posts_ = true;
  MemberJob stop_job_{*this, &Reactor::begin_stop};
  MemberJob close_job_{*this, &Reactor::reject_posts};
  Scheduler scheduler_;

  RootFiberGroup root_;
  IntrusiveList<IoWatcher> watchers_;
  LoadMeter load_meter_;
  Counter wakeup_count_;
  Clock::time_point iteration_time_;
  int failed_spin_count_ = 0;
  int spins_to_skip_ = 0;
  bool is_in_iteration_ = false;
  bool has_leftover_jobs_ = false;
  bool may_have_slept_ = false;
  bool is_stopping_ = false;
  bool has_work_unit_ = true;
};

inline Reactor& get_reactor(const Scheduler& scheduler) noexcept {
  return static_cast<Reactor&>(scheduler.get_driver());
}

inline Reactor& get_reactor(Loop& loop) noexcept { return get_reactor(get_scheduler(loop)); }

}  // namespace evco::detail
