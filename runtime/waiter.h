#pragma once

#include <evco/runtime/base/errors.h>
#include <evco/runtime/scheduler/detail/fiber.h>

#include <atomic>
#include <concepts>
#include <cstdint>
#include <exception>
#include <utility>

namespace evco {

/// What `Waiter::start` did.
enum class Started : std::uint8_t {
  kDone,     ///< The operation has completed, by success or `fail`.
  kWaiting,  ///< `wake` or `restart` will be called.
  kMoved,    ///< Only as returned by `start_on`.
};

/// Whether the calling destructor runs because of a failure: during stack unwinding, or while the
/// frame of a task that threw or was cancelled is destroyed, parameters included.
bool is_unwinding() noexcept;

namespace detail {
struct WaiterAccess;
}

/// The base of every awaitable that waits for something: sleeps, reads, channels, and your own.
/// It supplies cancellation, the yield budget, the return to the task's loop and the task dump's
/// entry, with no coroutine frame and no allocation. A derived class is `final`, and has:
///
///   Started start() override;           // Try the operation, or register somewhere.
///   bool withdraw() noexcept override;  // Undo the registration, on cancellation.
///   T result();                         // Optional: the value of the co_await.
///   static constexpr const char* kWaitsFor = "...";  // Optional: for task dumps.
///   bool try_complete(const Loop& loop);             // Optional: a fast path.
///   void restore_result() noexcept;                  // Optional: undo a successful operation.
///   bool try_select(const Loop& loop) const noexcept;  // Optional: whether it is ready now.
///
/// A co_await may call `try_complete` before `start`. It completes the operation and returns true,
/// or else has no effect. Of this class's members it may use only `fail`.
///
/// A combinator calls `restore_result` instead of `result` if the operation succeeded but its value
/// will not be delivered. It returns that value to the front of its source.
///
/// If `start` always waits, as for a timer, `try_select` tells `select` and `when_any` that the
/// wait is unnecessary. Without it, another operation that is always ready would starve this one.
///
/// A waiter is awaited once. It may be moved until then.
class Waiter {
 public:
  /// Describes the wait in task dumps.
  static constexpr const char* kWaitsFor = "a custom waiter";
  /// If false, a task that is already cancelled gets Cancelled and `start` is not called.
  static constexpr bool kStartsWhenCancelled = false;

  Waiter() = default;
  Waiter(Waiter&& /*other*/) noexcept : Waiter() {}
  Waiter& operator=(Waiter&&) = delete;

  /// Runs on the task's loop. An exception from it is thrown by the co_await.
  virtual Started start() = 0;

  /// The value of the co_await. A derived class that has a value hides this function.
  void result() const noexcept {}

  /// Completes the wait, from any thread, once. The waiter may be destroyed before this returns.
  void wake() noexcept;

  /// Makes the co_await throw `error`. Call it before `wake`, or in `start`.
  void fail(std::exception_ptr error) noexcept { failure_ = std::move(error); }

  /// Instead of `wake`: calls `start` again from the run queue of `loop` or the same loop. Only on
  /// the loop where it waits. A cancellation takes effect if `start` has to wait again.
  void restart() noexcept { restart_on(fiber_->scheduler()); }
  void restart(Loop& loop) noexcept;

  /// Returns the error that was passed to `fail`, or null.
  const std::exception_ptr& failure() const noexcept { return failure_; }

 protected:
  ~Waiter() = default;

  /// Called on the loop where it waits when the task is cancelled. Return true if the waiter is no
  /// longer registered: the co_await then throws Cancelled. Return false if `wake` has been or
  /// will be called; the operation then delivers its result.
  virtual bool withdraw() noexcept = 0;

  /// May be called after `restart`, shortly before `start`, to prefetch what that will use.
  virtual void prefetch() const noexcept {}

  /// The loop that `start` runs on.
  Loop& loop() const noexcept { return fiber_->scheduler().loop(); }

  /// Whether the awaiting task has been cancelled. Only on the loop that `start` runs on.
  bool is_cancelled() const noexcept { return fiber_->cancelled(); }

  /// In `start`: counts costly work, such as a system call, as `await_count` more awaits against
  /// the task's budget of 256.
  void consume_budget(int await_count) const noexcept {
    fiber_->scheduler().consume_budget(await_count);
  }

  /// `return start_on(loop);` calls `start` again on that loop, for an object that it owns.
  /// The task returns to its own loop afterwards.
  ///
  /// Throws: std::logic_error if the loop belongs to another runtime.
  Started start_on(Loop& loop);

  /// Before `start_on(loop)`: makes the task continue on `loop` instead of returning.
  void resume_on(Loop& loop) noexcept;

  /// The `Task::id()` of the coroutine that awaits this. Null inside a timeout or `when_all`.
  const void* get_awaiting_task_id() const noexcept { return fiber_->coroutine.address(); }

 private:
  friend class detail::Fiber;
  friend struct detail::WaiterAccess;

  enum class WaitPhase : std::uint32_t { kWaiting, kInterrupted, kWoken };
  static constexpr std::uint32_t kNotMoved = UINT32_MAX;
  static constexpr std::uint32_t kPlainThread = kNotMoved - 1;

  void prepare_restart() noexcept;
  void restart_on(detail::Scheduler& target) noexcept;
  void start_again() noexcept;
  void interrupt() noexcept;
  void block_thread();

  // NOLINTBEGIN(readability-identifier-naming): it treats them as public.
  union {
    detail::Fiber* fiber_ = nullptr;
    void* semaphore_;  // If `return_loop_` is kPlainThread.
  };
  // NOLINTEND(readability-identifier-naming)
  std::exception_ptr failure_;
  // Relaxed: it only avoids a call of `withdraw`. The queues or the semaphore order the result.
  std::atomic<WaitPhase> wait_phase_ = WaitPhase::kWaiting;
  // The index of the loop where the task continues, once the waiter has left it.
  std::uint32_t return_loop_ = kNotMoved;
};

namespace detail {

struct WaiterAccess {
  /// Starts `waiter` on `fiber`. Returns true if the fiber must suspend.
  template <std::derived_from<Waiter> W>
  static bool launch(W& waiter, Fiber& fiber) noexcept {
    Waiter& base = waiter;
    base.fiber_ = &fiber;
    if (!W::kStartsWhenCancelled && fiber.cancelled()) [[unlikely]] {
      base.failure_ = cancellation();
      return fiber.yield_if_over_budget();
    }
    fiber.set_waits_for(W::kWaitsFor);
    Started started = Started::kDone;
    try {
      started = waiter.start();
    } catch (...) {
      base.failure_ = current_failure();
    }
    if (started == Started::kDone) {
      fiber.set_waits_for(nullptr);
      return fiber.yield_if_over_budget();
    }
    // A moved fiber belongs to another thread by now.
    if (started == Started::kWaiting) fiber.set_waiter(base);
    return true;
  }

  static Fiber& fiber(const Waiter& waiter) noexcept { return *waiter.fiber_; }

  /// `wake` for a caller that is itself a step of the trampoline on the waiter's loop.
  static void wake_in_step(Waiter& waiter) noexcept {
    waiter.wait_phase_.store(Waiter::WaitPhase::kWoken, std::memory_order_relaxed);
    waiter.fiber_->schedule_next_step();
  }

  /// `wake` on the waiter's loop, but the fiber continues on `target`.
  static void wake_on(Waiter& waiter, Scheduler& target) noexcept {
    waiter.wait_phase_.store(Waiter::WaitPhase::kWoken, std::memory_order_relaxed);
    waiter.fiber_->move_to(target);
  }

  /// For `start` to return: calls it again from the trampoline.
  static Started start_from_trampoline(Waiter& waiter) noexcept {
    Fiber& fiber = *waiter.fiber_;
    waiter.prepare_restart();
    // A transfer could run on this same full stack; a queued job does not.
    fiber.scheduler().enqueue(fiber);
    return Started::kMoved;
  }

  /// Whether a waiter that started on this loop has used `start_on` to leave it.
  static bool has_moved(const Waiter& waiter) noexcept {
    return waiter.return_loop_ != Waiter::kNotMoved;
  }

  /// For `start` to return: calls it again on `target`, after the jobs that this thread has sent
  /// there. Unlike with `start_on`, the fiber stays on `target`.
  static Started start_after_sent_jobs(Waiter& waiter, Scheduler& target) noexcept {
    waiter.prepare_restart();
    waiter.fiber_->move_to(target);
    return Started::kMoved;
  }

  /// Ends the wait of a registered waiter as a success, on its loop.
  static void complete_early(Waiter& waiter) noexcept {
    if (waiter.wait_phase_.load(std::memory_order_relaxed) != Waiter::WaitPhase::kWaiting) return;
    if (waiter.withdraw()) waiter.wake();
  }

  static void block_thread(Waiter& waiter) { waiter.block_thread(); }
};

/// Throws `std::logic_error(message)` on a loop's thread.
void require_plain_thread(const char* message);

/// Blocks a plain thread on a waiter whose `start` does not use its loop.
template <std::derived_from<Waiter> W>
auto wait_blocking(W& waiter) -> decltype(waiter.result()) {
  WaiterAccess::block_thread(waiter);
  if (waiter.failure()) throw_failure(waiter.failure());
  return waiter.result();
}

}  // namespace detail
}  // namespace evco
