#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/loop/detail/main_task.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/loop/runtime_options.h>
#include <evco/runtime/loop/stats.h>
#include <evco/runtime/task/work.h>

#include <chrono>
#include <cstddef>
#include <exception>
#include <memory>
#include <string>
#include <utility>

namespace evco {

namespace detail {
class RuntimeCore;
class VirtualTime;
}  // namespace detail

/// A set of loops, each on its own thread, and the owner of every spawned task.
///
/// In the child of a `fork`, `loop`, `spawn`, `block_on` and `dump_tasks` of an inherited Runtime
/// throw std::logic_error, and `stop` and the destructor do nothing.
///
/// Thread safety: every member may be called from any thread.
class Runtime {
 public:
  /// Throws: std::system_error if the process is out of descriptors or threads.
  explicit Runtime(RuntimeOptions options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Calls `stop`. One of the runtime's own tasks must not destroy it, except by calling `exit`.
  ~Runtime();

  /// Returns the number of loops.
  std::size_t size() const noexcept;

  /// Throws: std::out_of_range.
  Loop& loop(std::size_t index) const;

  /// Starts `work` on the next loop in round-robin order; see the free `spawn`.
  template <class W, class... Args>
    requires Work<W, Args...>
  JoinHandle<WorkResult<W, Args...>> spawn(W&& work, Args&&... args) {
    return select_next_loop().spawn(std::forward<W>(work), std::forward<Args>(args)...);
  }

  /// Runs `work` on loop 0, blocks until it has ended, and returns its value or throws its
  /// exception. That is Cancelled if the runtime is stopped first.
  ///
  /// Throws: std::logic_error on a loop's thread, where it would block the loop.
  template <class W, class... Args>
    requires Work<W, Args...>
  WorkResult<W, Args...> block_on(W&& work, Args&&... args) {
    detail::require_plain_thread(
        "Runtime::block_on: called on a loop's thread, which it would block; use co_await");
    std::exception_ptr deadlock_error;
    auto join = to_operation(loop(0).spawn(run_main(
        {}, deadlock_error, make_task(std::forward<W>(work), std::forward<Args>(args)...))));
    detail::WaiterAccess::block_thread(join);
    if (deadlock_error) detail::throw_failure(deadlock_error);
    if (join.failure()) detail::throw_failure(join.failure());
    return join.result();
  }

  /// Cancels every task, and waits until they have unwound, streams have sent their buffered
  /// output, and everything that `post` accepted has run. On one of the runtime's own threads it
  /// only begins that, as `request_stop` does.
  void stop();
  /// Begins what `stop` does, and returns without waiting.
  void request_stop();

  /// Returns a snapshot of every loop's statistics.
  RuntimeStats stats() const;

  /// Returns the tree of live tasks as text: each one's name and loop, what it waits for, and
  /// where. A loop that has not responded within `timeout` is shown with the task that is running
  /// on it.
  std::string dump_tasks(Delay timeout = std::chrono::milliseconds(500)) const;

 protected:
  Runtime(RuntimeOptions options, std::unique_ptr<detail::VirtualTime> virtual_time);

 private:
  template <detail::Returnable T>
  static Task<T> run_main(detail::Unnamed /*tag*/, std::exception_ptr& deadlock_error,
                          Task<T> task) {
    const detail::MainTask registration(deadlock_error);
    co_return co_await task;
  }

  Loop& select_next_loop();

  detail::RuntimeCore* core_ = nullptr;  // Owned; the destructor cannot always delete it.
};

}  // namespace evco
