#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/base/detail/posix_semaphore.h>
#include <evco/runtime/base/intrusive_list.h>
#include <evco/runtime/os/signal_handler.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

namespace evco::detail {

/// The process's signal actions, and the thread that calls SignalHandlers. libev's signal watchers
/// would bind each signal to one loop, and depend on that loop running.
///
/// Protocol:
///  1. `catch_signal`, in signal context on any thread, increments the signal's pending count and
///     posts `wakeup_`.
///  2. The signal thread moves the handlers to `unvisited_handlers_` and back one at a time. It
///     releases `mutex_` around each call, and `running_handler_` makes a destructor wait for that.
///  3. That thread unblocks the caught signals for itself, so the kernel can always deliver them.
///  4. The child of a `fork` restores the previous actions, and starts with a new dispatcher.
/// `mutex_` guards all other state. The object is never destroyed, as a signal can arrive in
/// `exit`.
class SignalDispatcher {
 public:
  static SignalDispatcher& get_instance() noexcept;

  /// Throws: std::system_error if the signal thread cannot be created.
  void add_handler(SignalHandler& handler);
  void remove_handler(SignalHandler& handler) noexcept;

  /// Postpones restoring the previous action of `signal` until `deadline`, in real time. While it
  /// has no handler, the signal is discarded.
  void retain_action(int signal, Clock::time_point deadline) noexcept;

 private:
  struct SignalState {
    std::atomic<int> pending_count = 0;  // Relaxed: `wakeup_` orders it.
    int handler_count = 0;
    bool is_caught = false;
    Clock::time_point retain_deadline;
    struct sigaction previous_action{};
  };

  static void catch_signal(int signal) noexcept;
  static void reset_after_fork() noexcept;
  static bool is_action_installed(int signal) noexcept;

  void install_action(int signal) noexcept;
  void restore_action(int signal) noexcept;
  /// Restores the actions that are no longer needed. Returns the earliest future retain deadline.
  Clock::time_point restore_unused_actions() noexcept;

  void run() noexcept;
  void call_handlers(int signal, std::unique_lock<std::mutex>& lock) noexcept;

  // Relaxed: only written before an action is installed.
  std::atomic<pid_t> process_id_ = 0;
  PosixSemaphore wakeup_;
  std::mutex mutex_;
  std::condition_variable call_finished_;
  std::thread::id thread_id_;
  std::array<SignalState, NSIG> states_;
  IntrusiveList<SignalHandler> handlers_;
  IntrusiveList<SignalHandler> unvisited_handlers_;
  const SignalHandler* running_handler_ = nullptr;
};

}  // namespace evco::detail
