#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/counters.h>
#include <evco/runtime/loop/join_handle.h>
#include <evco/runtime/loop/service.h>
#include <evco/runtime/loop/stats.h>
#include <evco/runtime/loop/timer_handle.h>
#include <evco/runtime/scheduler/detail/job.h>
#include <evco/runtime/scheduler/detail/scheduler.h>
#include <evco/runtime/task/work.h>

#include <concepts>
#include <cstddef>
#include <exception>
#include <future>
#include <memory>
#include <type_traits>
#include <utility>

struct ev_loop;

namespace evco {

class Runtime;

namespace detail {
class Reactor;
}

/// A function with no parameters that a loop can keep and call later. It must not be a coroutine,
/// whose task would never be awaited; use `spawn` for those.
template <class Function>
concept Callback = detail::CopyableOrMoved<Function> && std::invocable<std::decay_t<Function>&> &&
                   !detail::IsTask<std::invoke_result_t<std::decay_t<Function>&>>;

/// One thread's libev loop, and the executor of the tasks on it. A Runtime creates and owns it.
///
/// Thread safety: every member may be called from any thread, unless it says otherwise.
class Loop : private detail::LoopBase {
 public:
  /// For Runtime, which creates every loop.
  explicit Loop(std::unique_ptr<detail::Reactor> reactor) noexcept;
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  /// Returns the calling thread's loop, or null.
  static Loop* current() noexcept {
    const detail::Scheduler* const scheduler = detail::Scheduler::current();
    return scheduler != nullptr ? &scheduler->loop() : nullptr;
  }

  /// Returns the loop's index in its runtime.
  std::size_t index() const noexcept { return scheduler_.get_index(); }
  /// Returns the runtime that owns the loop.
  Runtime& runtime() const noexcept;
  /// Returns a snapshot of the loop's statistics.
  LoopStats stats() const noexcept;
  /// Returns the counters that code on this loop may add to.
  LoopCounters& counters() noexcept { return counters_; }

  /// Returns the libev loop, for watchers of your own. Use it only on this loop's thread.
  struct ev_loop* native_handle() const noexcept;

  /// Calls `function` on this loop, later, in order with the caller's other posts. An exception
  /// from it goes to `RuntimeOptions::on_error`. Returns false, and never calls it, once the loop
  /// has stopped. The queue has no limit.
  template <Callback Function>
  bool post(Function&& function) {
    return submit_function(&Loop::post_job, std::forward<Function>(function));
  }

  /// `post` for a thread that needs the result. The future throws `std::future_error` if the loop
  /// has stopped. On this loop's own thread, `function` is called before `submit` returns, so that
  /// waiting cannot deadlock. Waiting blocks the calling thread, so tasks should use `run_on`.
  template <class Function, class... Args>
    requires PlainWork<Function, Args...>
  auto submit(Function&& function, Args&&... args) -> std::future<WorkResult<Function, Args...>> {
    using Value = WorkResult<Function, Args...>;
    std::promise<Value> promise(std::allocator_arg, BlockAllocator<char>());
    std::future<Value> future = promise.get_future();
    submit_function(&Loop::dispatch_job,
                    [promise = std::move(promise), function = std::forward<Function>(function),
                     ... args = std::forward<Args>(args)]() mutable {
                      try {
                        if constexpr (std::is_void_v<Value>) {
                          detail::call_with_copies(function, args...);
                          promise.set_value();
                        } else {
                          promise.set_value(detail::call_with_copies(function, args...));
                        }
                      } catch (...) {
                        promise.set_exception(std::current_exception());
                      }
                    });
    return future;
  }

  /// Starts `work` on this loop as a task of the runtime; see the free `spawn`.
  template <class W, class... Args>
    requires Work<W, Args...>
  JoinHandle<WorkResult<W, Args...>> spawn(W&& work, Args&&... args) {
    return {make_task(std::forward<W>(work), std::forward<Args>(args)...), scheduler_};
  }

  /// Calls `function` on this loop once `delay` has passed. A timer that is still waiting when the
  /// loop stops is dropped.
  template <Callback Function>
  TimerHandle call_after(Delay delay, Function&& function) {
    return start_timer(delay, /*repeats=*/false, std::forward<Function>(function));
  }

  /// Calls `function` every `period`, without drift. Calls that the loop was too busy for are
  /// skipped.
  ///
  /// Throws: std::invalid_argument unless `period` is positive.
  template <Callback Function>
  TimerHandle call_every(Delay period, Function&& function) {
    return start_timer(period, /*repeats=*/true, std::forward<Function>(function));
  }

  /// Returns the runtime's one `T`, which the first call constructs; see Service.
  ///
  /// Throws: what that constructor throws; std::logic_error on a first call after the shutdown.
  template <ServiceType T>
  T& get_service() const {
    return get_service_context().get_service<T>();
  }

  // The rest is for objects that are bound to a loop, such as streams.

  /// Returns a pointer that keeps this object valid, though stopped, after its runtime is gone.
  std::shared_ptr<Loop> get_shared_ptr() noexcept;

  /// Returns whether the loop has run its last job and released all timers and watchers.
  bool stopped() const noexcept;

  /// Like `post`, but the function is always called: immediately, on the calling thread, if the
  /// loop has stopped.
  template <Callback Function>
  void post_or_invoke(Function&& function) {
    auto* const job = new detail::CallJob<std::decay_t<Function>>(std::forward<Function>(function));
    if (!scheduler_.submit(*job)) job->run();
  }

  /// Returns the time of this loop's clock, which is virtual in a test runtime.
  Clock::time_point now() const noexcept;

  /// `now()` as of the start of this iteration, without a clock read. Only on this loop's thread.
  Clock::time_point get_cached_time() const noexcept;

  /// Passes an exception that no caller can catch to `RuntimeOptions::on_error`. The default
  /// handler includes `task_name`, unless that is null.
  void report_error(const std::exception_ptr& error,
                    const char* task_name = nullptr) const noexcept;

 private:
  ServiceContext& get_service_context() const noexcept;
  bool post_job(detail::Job& job) noexcept;
  /// Like `post_job`, but runs the job before returning if the calling thread runs this loop.
  bool dispatch_job(detail::Job& job) noexcept;

  template <Callback Function>
  bool submit_function(bool (Loop::*submit_job)(detail::Job&) noexcept, Function&& function) {
    auto* const job = new detail::CallJob<std::decay_t<Function>>(std::forward<Function>(function));
    if ((this->*submit_job)(*job)) [[likely]]
      return true;
    delete job;
    return false;
  }

  template <Callback Function>
  TimerHandle start_timer(Delay delay, bool repeats, Function&& function) {
    auto timer = std::allocate_shared<detail::CallbackTimerFor<std::decay_t<Function>>>(
        BlockAllocator<char>(), std::forward<Function>(function));
    TimerHandle handle(timer);
    detail::CallbackTimer& started_timer = *timer;
    started_timer.start(std::move(timer), *this, delay, repeats);
    return handle;
  }

  const std::unique_ptr<detail::Reactor> reactor_;
  alignas(kCacheLine) LoopCounters counters_;
};

namespace detail {

/// Throws `std::logic_error(message)` on a plain thread.
inline Loop& require_loop(const char* message) {
  const Scheduler* const scheduler = Scheduler::current();
  if (scheduler == nullptr) throw_logic_error(message);
  return scheduler->loop();
}

}  // namespace detail

/// Starts `work` on this thread's loop as a task of the runtime, and returns immediately. The task
/// inherits the caller's TaskLocal values but not its cancellation. During shutdown it starts
/// cancelled, and after it the task does not run at all and its handle throws Cancelled.
///
/// Throws: std::logic_error on a thread that has no loop.
template <class W, class... Args>
  requires Work<W, Args...>
JoinHandle<WorkResult<W, Args...>> spawn(W&& work, Args&&... args) {
  return detail::require_loop("spawn: the calling thread has no loop; use runtime.spawn()")
      .spawn(std::forward<W>(work), std::forward<Args>(args)...);
}

}  // namespace evco
