#pragma once

#include <evco/runtime/base/errors.h>
#include <evco/runtime/base/intrusive_list.h>
#include <evco/runtime/scheduler/detail/fiber_group.h>
#include <evco/runtime/scheduler/detail/job.h>
#include <evco/runtime/scheduler/detail/locals.h>
#include <evco/runtime/scheduler/detail/scheduler.h>

#include <atomic>
#include <coroutine>
#include <cstddef>
#include <cstdint>
#include <source_location>

namespace evco {
class Waiter;
}

namespace evco::detail {

/// Room for the one job that carries a fiber's cancellation, so that cancelling needs no memory.
struct CancelRequestStorage {
  alignas(Job) std::byte cancel_request_bytes[sizeof(Job)];
};

/// One line of execution: a chain of coroutines that await each other, on one loop at a time. It is
/// also the only unit of cancellation. `spawn` and a group's children allocate a fiber;
/// `with_timeout`, `shield` and `when_all` hold theirs by value.
///
/// Protocol:
/// 1. A fiber belongs to a FiberGroup, whose loop is the fiber's owner. Only the owner links,
///    unlinks and frees it, so the tree of fibers needs no lock.
/// 2. The loop in `scheduler_` runs the fiber. A move stores the target and then queues the fiber
///    there. A fiber that ends on another loop returns to its owner first.
/// 3. `cancel` sets kCancelled. Unless the caller both owns and runs the fiber, it also sets
///    kCancelRequestPending and queues a CancelRequest, which follows the fiber, interrupts its
///    waiter and returns to the owner.
/// 4. The fiber leaves its group once it has ended and no CancelRequest is pending.
class Fiber : public Job, public ListNode, private CancelRequestStorage {
 public:
  Fiber() noexcept {}  // NOLINT(*-member-init,*-equals-default): the storage stays uninitialized.
  /// Precondition: `other` is not attached to a group.
  Fiber(Fiber&& /*other*/) noexcept : Fiber() {}

  /// Returns the failure of the fiber's operation, or null for success.
  virtual const std::exception_ptr& failure() const noexcept = 0;

  /// Sets the fiber's group, and inherits the locals and location of `origin`, which may be null.
  void attach_to_group(FiberGroup& group, Scheduler& owner, const Fiber* origin) noexcept {
    group_ = &group;
    scheduler_.store(&owner, std::memory_order_relaxed);
    if (origin != nullptr) {
      if (!origin->locals.empty()) [[unlikely]]
        locals = origin->locals;
      set_location(origin->location());
    }
  }

  /// From any thread but the owner's: passes the fiber to its group's `on_remote_spawn`.
  void post_to_owner(Scheduler* from) noexcept {
    step_ = Step::kRemoteSpawn;
    get_owner_scheduler().send(*this, from);
  }

  /// Makes the next step start the fiber's operation.
  void prepare_to_begin() noexcept { step_ = Step::kBegin; }

  /// Before the fiber starts: lets threads other than the owner's call `cancel`.
  void allow_cancel_from_any_thread() noexcept {
    state_.store(kHasHandle, std::memory_order_relaxed);
  }

  /// On the owner's thread, or on any after `allow_cancel_from_any_thread`.
  void cancel() noexcept;
  bool cancelled() const noexcept {
    return (state_.load(std::memory_order_relaxed) & kCancelled) != 0;
  }

  const FiberGroup& get_group() const noexcept { return *group_; }
  Scheduler& get_owner_scheduler() const noexcept { return group_->get_owner_scheduler(); }

  /// For an ended fiber: whether its operation completed on a loop other than the owner, and which.
  bool has_exit_loop() const noexcept { return exit_loop_number_ != 0; }
  Scheduler& get_exit_scheduler() const noexcept {
    return get_owner_scheduler().sibling(exit_loop_number_ - 1);
  }

  // The rest is for the thread that runs the fiber.

  Scheduler& scheduler() const noexcept { return *scheduler_.load(std::memory_order_relaxed); }

  /// Runs the next step ahead of the run queue, unless the budget is exhausted.
  void schedule_next_step() noexcept {
    Scheduler& current = scheduler();
    if (current.spend_budget()) [[likely]] {
      current.schedule_next(*this);
    } else {
      current.enqueue_without_wakeup(*this);
    }
  }

  /// Runs `callee` on the loop `current`, on the caller's stack if there is room. Returns true if
  /// it has returned. Otherwise the fiber may belong to another thread, and the caller must
  /// suspend; it is resumed only by this thread, so it need not have suspended yet.
  [[gnu::always_inline]] bool call(std::coroutine_handle<> callee, Scheduler& current) noexcept {
    if (!current.can_resume_inline() || !current.spend_budget()) [[unlikely]] {
      coroutine = callee;
      schedule_next_step();
      return false;
    }
    callee.resume();
    return current.take_continuation() != nullptr;
  }

  /// Makes the next step return to `continuation`.
  void prepare_to_return(Continuation& continuation) noexcept {
    coroutine = std::coroutine_handle<>::from_address(&continuation);
    step_ = Step::kReturn;
  }

  /// Completes an await that did not wait. Returns true if the fiber was queued to let others run.
  bool yield_if_over_budget() noexcept {
    Scheduler& current = scheduler();
    if (current.spend_budget()) [[likely]]
      return false;
    current.enqueue_without_wakeup(*this);
    return true;
  }

  /// Runs the next step on `target`. The caller must not access the fiber afterwards.
  void move_to(Scheduler& target) noexcept {
    Scheduler& current = scheduler();
    scheduler_.store(&target, std::memory_order_release);
    target.send(*this, &current);
  }

  /// Records this as the fiber that `current`, its loop, is running.
  void set_as_current(Scheduler& current) noexcept {
    current.set_running(*this, name(), location());
  }

  void stop_waiting() noexcept {
    waiter_ = nullptr;
    set_waits_for(nullptr);
  }

  void step(Scheduler& current) noexcept {
    set_as_current(current);
    if (step_ != Step::kResume) [[unlikely]]
      return run_control_step();
    stop_waiting();
    resume(coroutine, current);
  }

  /// For a child whose operation completed without suspending. Returns false if a CancelRequest is
  /// pending; the child then leaves through `FiberGroup::child_ended` as any other does.
  bool try_complete_inline() noexcept {
    const std::uint8_t state = state_.load(std::memory_order_relaxed);
    state_.store(state | kEnded, std::memory_order_relaxed);
    return (state & kCancelRequestPending) == 0;
  }

  /// For a queued fiber: prefetch its frame, and then what its waiter will use.
  void prefetch_frame() const noexcept;
  void prefetch_for_waiter() const noexcept;

  void run() noexcept final;
  bool is_fiber() const noexcept final { return true; }

  // The entry in a task dump. The owner reads these while another loop may run the fiber.
  // Relaxed: all point to static data.
  const char* name() const noexcept { return name_.load(std::memory_order_relaxed); }
  const char* waits_for() const noexcept { return waits_for_.load(std::memory_order_relaxed); }
  std::source_location location() const noexcept {
    return location_.load(std::memory_order_relaxed);
  }
  void set_name(const char* name) noexcept { name_.store(name, std::memory_order_relaxed); }
  /// `set_name` that also updates stall reports, if `current` is running this fiber.
  void take_name(const char* name, Scheduler& current) noexcept {
    set_name(name);
    if (current.running() == this) current.running_name.store(name, std::memory_order_relaxed);
  }
  void set_waits_for(const char* description) noexcept {
    waits_for_.store(description, std::memory_order_relaxed);
  }
  void set_waiter(Waiter& waiter) noexcept { waiter_ = &waiter; }
  void set_location(std::source_location location) noexcept {
    location_.store(location, std::memory_order_relaxed);
  }

  /// What the next step resumes. Null if only the fiber's own operation remains.
  std::coroutine_handle<> coroutine;
  LocalsRef locals;

 protected:
  // Bits of `state_`.
  static constexpr std::uint8_t kCancelled = 1;
  static constexpr std::uint8_t kCancelRequestPending = 2;
  static constexpr std::uint8_t kEnded = 4;
  static constexpr std::uint8_t kHasHandle = 8;  ///< Any thread may cancel the fiber.
  static constexpr std::uint8_t kHasJoiner = 16;
  static constexpr std::uint8_t kCompleted = 32;  ///< The runtime has released a spawned fiber.

  ~Fiber() = default;

  /// Starts the fiber's operation, after `prepare_to_begin`. Returns false if it has completed.
  virtual bool begin() noexcept { return false; }

  /// Returns whether the fiber has not ended, and `current` both owns and runs it. Callable on any
  /// thread, also after the runtime is destroyed.
  bool is_owned_and_scheduled_on(const Scheduler* current) const noexcept {
    return scheduler_.load(std::memory_order_acquire) == current &&
           (state_.load(std::memory_order_relaxed) & kEnded) == 0 &&
           &get_owner_scheduler() == current;
  }

 private:
  friend class evco::Waiter;
  friend class CancelRequest;

  enum class Step : std::uint8_t {
    kResume,
    kReturn,
    kBegin,
    kRemoteSpawn,
    kRestartWaiter,
    kReturnToWaitersLoop,
    kLeaveGroup,
  };

  /// Resumes `next` and each caller that it returns to, and ends the fiber after the last.
  void resume(std::coroutine_handle<> next, Scheduler& current) noexcept {
    while (next) {
      next.resume();
      const Continuation* const continuation = current.take_continuation();
      if (continuation == nullptr) return;
      next = continuation->caller;
    }
    end();
  }

  [[gnu::noinline]] void run_control_step() noexcept;
  void end() noexcept;
  void leave_group() noexcept;
  void interrupt() noexcept;

  // Release and acquire publish the fiber's state to a CancelRequest on the target loop.
  std::atomic<Scheduler*> scheduler_ = nullptr;
  Waiter* waiter_ = nullptr;
  std::atomic<const char*> waits_for_ = nullptr;
  std::atomic<std::source_location> location_{};
  std::atomic<const char*> name_ = nullptr;
  FiberGroup* group_ = nullptr;
  std::uint32_t exit_loop_number_ = 0;  // The loop's index plus one.
  Step step_ = Step::kResume;

 protected:
  // Without kHasHandle only the owner writes this, so it needs no read-modify-write. With it,
  // acquire and release pass the result and the right to free between the owner and the handle.
  // It is last, so that a derived class can use the padding after it.
  std::atomic<std::uint8_t> state_ = 0;
};

inline void FiberGroup::append_child(Fiber& child) noexcept { children_.push_back(child); }

inline void FiberGroup::add_child(Fiber& child) noexcept {
  if (!linked()) owner_scheduler_->fiber_groups.push_back(*this);
  append_child(child);
  if (cancelled_) [[unlikely]]
    child.cancel();
}

}  // namespace evco::detail
