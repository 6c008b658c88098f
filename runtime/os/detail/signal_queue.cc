#include <evco/runtime/os/detail/signal_queue.h>

namespace evco::detail {

Started SignalQueue::add_waiter(SignalWaitOperation& waiter) {
  const std::lock_guard guard(mutex_);
  for (int signal = 1; signal < NSIG; ++signal) {
    if (!waiter.signals_[signal]) continue;
    handlers_.try_emplace(signal, std::initializer_list<int>{signal},
                          [this](int caught_signal) { deliver_signal(caught_signal); });
  }
  for (int signal = 1; signal < NSIG; ++signal) {
    if (!waiter.signals_[signal] || !pending_signals_[signal]) continue;
    pending_signals_.reset(signal);
    waiter.received_signal_ = signal;
    return Started::kDone;
  }
  waiters_.push_back(waiter);
  return Started::kWaiting;
}

bool SignalQueue::remove_waiter(SignalWaitOperation& waiter) noexcept {
  const std::lock_guard guard(mutex_);
  return waiter.leave_queue();
}

void SignalQueue::deliver_signal(int signal) noexcept {
  WakeList wake_list;
  const std::lock_guard guard(mutex_);
  pending_signals_.set(signal);
  waiters_.for_each([&](SignalWaitOperation& waiter) {
    if (!waiter.signals_[signal]) return;
    pending_signals_.reset(signal);
    waiter.received_signal_ = signal;
    wake_list.add(waiter);
  });
}

}  // namespace evco::detail
