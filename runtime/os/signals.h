#pragma once

#include <evco/runtime/os/signal_handler.h>
#include <evco/runtime/sync/wait_queue.h>

#include <concepts>

namespace evco {
namespace detail {

class [[nodiscard]] SignalWaitOperation final : public QueuedWaiter {
 public:
  static constexpr const char* kWaitsFor = "a signal";

  explicit SignalWaitOperation(SignalSet signals) noexcept : signals_(signals) {}

  Started start() override;
  int result() const noexcept { return received_signal_; }
  /// Instead of `result`: passes the signal to the current waiters, or makes it pending.
  void restore_result() noexcept;

 private:
  friend class SignalQueue;

  bool withdraw() noexcept override;

  SignalSet signals_;
  int received_signal_ = 0;
};

}  // namespace detail

/// Waits for one of the signals, and returns its number. A signal wakes every task that waits for
/// it. It is caught from the first wait until the runtime stops, and one that arrives between two
/// waits stays pending for the next.
///
/// Throws: std::invalid_argument for a signal that cannot be caught.
/// Cancellation: consumes no signal.
template <std::same_as<int>... MoreSignals>
detail::SignalWaitOperation wait_for_signal(int signal, MoreSignals... more_signals) {
  return detail::SignalWaitOperation(
      detail::make_signal_set("wait_for_signal", {signal, more_signals...}));
}

}  // namespace evco
