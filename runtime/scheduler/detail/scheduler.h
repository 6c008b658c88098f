#pragma once

#include <evco/runtime/base/counter.h>
#include <evco/runtime/base/cpu.h>
#include <evco/runtime/base/intrusive_list.h>
#include <evco/runtime/scheduler/detail/job.h>
#include <evco/runtime/scheduler/detail/loop_base.h>
#include <evco/runtime/scheduler/detail/remote_queue.h>
#include <evco/runtime/scheduler/detail/timer_heap.h>
#include <evco/runtime/turn_hook.h>

#include <atomic>
#include <concepts>
#include <coroutine>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <source_location>
#include <span>
#include <utility>

namespace evco::detail {

class Fiber;
class FiberGroup;

class Scheduler;

extern constinit thread_local Scheduler* current_scheduler;

/// Where a coroutine returns to.
struct Continuation {
  /// Null if the coroutine is its fiber's operation. Only the caller's loop accesses it.
  std::coroutine_handle<> caller;
};

struct SchedulerConfig {
  std::uint64_t runtime_id = 0;
  /// The runtime's schedulers by index, including this one.
  std::span<Scheduler* const> siblings;
  bool can_spin = false;
  std::size_t index = 0;
};

/// The part of a loop that every await uses: its queues, timers and hooks, and the trampoline.
///
/// Protocol: the loop's thread owns all state. Other threads use only `send`, `submit`, the atomics
/// and the constant configuration. A job from another thread goes through the RemoteQueue, which
/// the Driver drains into the run queue before each batch.
class Scheduler {
 public:
  /// The number of awaits that a task may complete without yielding.
  static constexpr int kBudget = 256;

  Scheduler(Driver& driver, const SchedulerConfig& config) noexcept
      : driver_(driver), config_(config) {}

  /// Returns this thread's scheduler, or null.
  static Scheduler* current() noexcept {
#ifdef __clang__
    // Clang could reuse a thread-local address after a suspension that changes thread.
    return load_current();
#else
    return current_scheduler;
#endif
  }
  static void set_current(Scheduler* scheduler) noexcept { current_scheduler = scheduler; }

  Loop& loop() const noexcept { return *loop_; }
  /// Lets a waiter's `try_complete` take either type.
  operator const Loop&() const noexcept { return *loop_; }
  Driver& get_driver() const noexcept { return driver_; }
  Fiber* running() const noexcept { return running_; }
  std::size_t get_index() const noexcept { return config_.index; }

  /// Returns a nonzero id that no other runtime of this process has had.
  std::uint64_t get_runtime_id() const noexcept { return config_.runtime_id; }
  bool shares_runtime_with(const Scheduler& other) const noexcept {
    return get_runtime_id() == other.get_runtime_id();
  }
  /// Returns the scheduler of the runtime's loop `index`.
  Scheduler& sibling(std::size_t index) const noexcept { return *config_.siblings[index]; }
  /// Returns whether every loop has its own CPU, so that spinning delays no other loop.
  bool can_spin() const noexcept { return config_.can_spin; }
  bool is_closed() const noexcept { return remote_queue_.is_closed(); }
  /// Returns whether the calling thread may use this scheduler's timers and watchers.
  bool is_current_or_closed() const noexcept { return current() == this || is_closed(); }

  TimerHeap& get_timers() noexcept { return timers_; }
  void add_hook(TurnHook& hook) noexcept {
    hooks_.push_back(hook);
    request_iteration();
  }

  bool has_work() const noexcept { return !run_queue_.empty() || remote_queue_.has_jobs(); }

  void enqueue(Job& job) noexcept {
    enqueue_without_wakeup(job);
    request_iteration();
  }

  void enqueue_without_wakeup(Job& job) noexcept {
    run_queue_.push(job);
    jobs_queued.add();
  }

  /// Calls `wake`. If that queues one task and nothing else, the task goes to the front.
  template <std::invocable Wake>
  void wake_to_front(Wake wake) noexcept {
    Job** const old_end = run_queue_.end;
    wake();
    const Job* const woken = *old_end;
    if (woken != nullptr && woken->next == nullptr && woken->is_fiber()) run_queue_.rotate(old_end);
  }

  /// Prevents the next poll from blocking.
  void request_iteration() noexcept {
    if (!is_iteration_pending_) [[unlikely]]
      request_poll();
  }

  /// Queues a job through the RemoteQueue. Returns false if the loop has closed. `from` is
  /// `current()`.
  bool send(Job& job, Scheduler* from) noexcept;

  /// Queues a job from any thread. Returns false if the loop has closed.
  bool submit(Job& job) noexcept;

  /// Runs `fiber` as soon as the running coroutine has suspended, ahead of the run queue.
  void schedule_next(Job& fiber) noexcept {
    fiber.next = transfers_;
    transfers_ = &fiber;
  }

  /// A coroutine of the running fiber returns. Whoever resumed it takes `continuation` next.
  void set_continuation(const Continuation& continuation) noexcept {
    continuation_ = &continuation;
  }
  /// Returns null if the coroutine that was resumed has suspended instead.
  const Continuation* take_continuation() noexcept {
    const Continuation* const continuation = continuation_;
    if (continuation != nullptr) continuation_ = nullptr;
    return continuation;
  }

  /// Whether a coroutine may be resumed from here rather than from the trampoline.
  bool can_resume_inline() const noexcept { return get_stack_position() > stack_floor_; }

  /// For a step that has run part of another fiber by itself: runs what was transferred to since
  /// `transfer_mark()` returned `mark`. The step's own fiber then has to `set_as_current` again.
  const Job* transfer_mark() const noexcept { return transfers_; }
  void run_transfers_since(const Job* mark) noexcept;

  /// Records the running fiber, for task-local values and stall reports.
  void set_running(Fiber& fiber) noexcept { running_ = &fiber; }
  void set_running(Fiber& fiber, const char* name, std::source_location since) noexcept {
    running_ = &fiber;
    running_name.store(name, std::memory_order_relaxed);
    running_since.store(since, std::memory_order_relaxed);
  }

  /// Counts an await that did not have to wait. Returns false once the task should yield.
  bool spend_budget() noexcept { return --budget_ > 0; }
  bool has_budget() const noexcept { return budget_ > 1; }
  void consume_budget(int awaits) noexcept { budget_ -= awaits; }

  /// The trampoline: runs `first` and everything that it transfers to, with a flat stack.
  void run_fiber(Fiber& first) noexcept;

  /// The recursion depth of the cancellation in progress.
  int cancel_depth = 0;
  /// Every fiber group that is open on this loop, for task dumps.
  IntrusiveList<FiberGroup> fiber_groups;
  /// The group of spawned tasks while it is in `fiber_groups` and not cancelled. Otherwise null.
  FiberGroup* open_root_group = nullptr;

  Counter tasks;
  Counter jobs_queued;
  Counter jobs_run;
  // Relaxed: both point to static data, and a mismatched pair only makes a report imprecise.
  std::atomic<const char*> running_name = nullptr;
  std::atomic<std::source_location> running_since{};

  // The rest is for the Driver.

  void set_loop(Loop& loop) noexcept { loop_ = &loop; }
  JobQueue& get_run_queue() noexcept { return run_queue_; }
  RemoteQueue& get_remote_queue() noexcept { return remote_queue_; }
  bool has_local_work() const noexcept { return !run_queue_.empty() || !hooks_.empty(); }

  /// Whether another iteration follows even if no event arrives.
  bool is_iteration_pending() const noexcept { return is_iteration_pending_; }
  void set_iteration_pending(bool is_pending) noexcept { is_iteration_pending_ = is_pending; }

  /// Makes this the current scheduler, and measures inline resumption from the caller's frame.
  void begin_iteration() noexcept {
    set_current(this);
    stack_floor_ = get_stack_position() - kMaxInlineStackBytes;
    is_iteration_pending_ = true;
    remote_queue_.unpark();
  }

  /// Each returns whether the event has occurred since the last call.
  bool take_budget_exhausted_flag() noexcept { return std::exchange(is_budget_exhausted_, false); }
  bool take_cross_thread_flag() noexcept { return std::exchange(has_crossed_threads_, false); }

  void drain_remote_queue() noexcept;
  /// Runs the first batch after a poll, whose tasks are unlikely to be in the CPU's cache.
  void run_batch_with_prefetch() noexcept;
  /// Runs batches until `min_job_count` jobs have run, none is left, or one exhausts its budget.
  void run_batches(std::size_t min_job_count) noexcept;
  void run_hooks() noexcept;

 private:
  enum class Prefetch : bool { kNo, kYes };

  struct SentinelHook final : TurnHook {
    void on_turn_end() noexcept override {}
  };

  /// The stack that nested resumptions may use before they go through the trampoline.
  static constexpr std::uintptr_t kMaxInlineStackBytes = 16 * 1024;

  [[gnu::always_inline]] static std::uintptr_t get_stack_position() noexcept {
    return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  }

  static Scheduler* load_current() noexcept;
  void request_poll() noexcept;
  Fiber& take_transfer() noexcept;

  /// Runs the jobs that are in the run queue now, but none that they add. Returns their count.
  template <Prefetch Mode>
  std::size_t run_batch() noexcept;

  JobQueue run_queue_;
  Job* transfers_ = nullptr;
  const Continuation* continuation_ = nullptr;
  Fiber* running_ = nullptr;
  std::uintptr_t stack_floor_ = UINTPTR_MAX;
  int budget_ = 0;
  bool is_iteration_pending_ = false;
  bool is_budget_exhausted_ = false;
  bool has_crossed_threads_ = false;
  TimerHeap timers_;
  IntrusiveList<TurnHook> hooks_;
  SentinelHook sentinel_hook_;

  // Other threads read these, so they are on a cache line that the loop does not write.
  alignas(kCacheLine) Loop* loop_ = nullptr;
  Driver& driver_;
  const SchedulerConfig config_;
  RemoteQueue remote_queue_;
};

/// Returns the error for a task that moves to a loop of another runtime, which would not wait for
/// it.
std::exception_ptr make_other_runtime_error() noexcept;

}  // namespace evco::detail
