#pragma once

#include <evco/runtime/loop/service.h>
#include <evco/runtime/os/signal_handler.h>
#include <evco/runtime/os/signals.h>
#include <evco/runtime/sync/wait_queue.h>

#include <map>
#include <mutex>

namespace evco::detail {

/// A runtime's `wait_for_signal` waiters, and the signals that arrived while they had no waiter.
///
/// Protocol: the first wait for a signal creates its SignalHandler, which exists until `stop`.
/// `mutex_` guards all state. `stop` runs after the loops, and does not lock it, because destroying
/// a handler waits for `deliver_signal`.
class SignalQueue final : public Service {
 public:
  Started add_waiter(SignalWaitOperation& waiter);
  /// Returns false if a signal has already selected `waiter`.
  bool remove_waiter(SignalWaitOperation& waiter) noexcept;
  /// Wakes the waiters for `signal`, or makes it pending if there is none.
  void deliver_signal(int signal) noexcept;

 private:
  void stop() noexcept override { handlers_.clear(); }

  std::mutex mutex_;
  WaitQueue<SignalWaitOperation> waiters_;
  SignalSet pending_signals_;
  std::map<int, SignalHandler> handlers_;
};

}  // namespace evco::detail
