#include <evco/runtime/base/detail/error_log.h>
#include <evco/runtime/base/no_destructor.h>
#include <evco/runtime/os/detail/signal_dispatcher.h>
#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>

namespace evco::detail {

SignalDispatcher& SignalDispatcher::get_instance() noexcept {
  static NoDestructor<SignalDispatcher> dispatcher;
  [[maybe_unused]] static const int kRegistration =
      pthread_atfork(nullptr, nullptr, reset_after_fork);
  return dispatcher.value;
}

void SignalDispatcher::add_handler(SignalHandler& handler) {
  const std::lock_guard guard(mutex_);
  if (thread_id_ == std::thread::id()) {
    try {
      std::thread thread(&SignalDispatcher::run, this);
      thread_id_ = thread.get_id();
      thread.detach();
    } catch (const std::system_error& error) {
      throw std::system_error(error.code(), "SignalHandler: create the signal thread");
    }
    process_id_.store(getpid(), std::memory_order_relaxed);
  }
  handlers_.push_back(handler);
  for (int signal = 1; signal < NSIG; ++signal) {
    if (handler.signals_[signal] && states_[signal].handler_count++ == 0) install_action(signal);
  }
  wakeup_.post();
}

void SignalDispatcher::remove_handler(SignalHandler& handler) noexcept {
  std::unique_lock lock(mutex_);
  handler.unlink();
  if (std::this_thread::get_id() != thread_id_) {
    call_finished_.wait(lock, [&] { return running_handler_ != &handler; });
  }
  for (int signal = 1; signal < NSIG; ++signal) {
    if (handler.signals_[signal]) --states_[signal].handler_count;
  }
  restore_unused_actions();
  wakeup_.post();
}

void SignalDispatcher::retain_action(int signal, Clock::time_point deadline) noexcept {
  const std::lock_guard guard(mutex_);
  states_[signal].retain_deadline = std::max(states_[signal].retain_deadline, deadline);
}

void SignalDispatcher::catch_signal(int signal) noexcept {
  const int saved_errno = errno;
  SignalDispatcher& dispatcher = get_instance();
  if (dispatcher.process_id_.load(std::memory_order_relaxed) == getpid()) {
    dispatcher.states_[signal].pending_count.fetch_add(1, std::memory_order_relaxed);
    dispatcher.wakeup_.post();
  } else {
    // This is a child that has not run `reset_after_fork`. The signal is delivered again on return.
    sigaction(signal, &dispatcher.states_[signal].previous_action, nullptr);
    std::raise(signal);
  }
  errno = saved_errno;
}

void SignalDispatcher::reset_after_fork() noexcept {
  SignalDispatcher& dispatcher = get_instance();
  for (int signal = 1; signal < NSIG; ++signal) {
    if (dispatcher.states_[signal].is_caught) dispatcher.restore_action(signal);
  }
  // Not destroyed first: a thread that exists only in the parent may hold the mutex.
  std::construct_at(&dispatcher);
}

bool SignalDispatcher::is_action_installed(int signal) noexcept {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == catch_signal;
}

void SignalDispatcher::install_action(int signal) noexcept {
  SignalState& state = states_[signal];
  // Saved before the installation, because another thread may call `fork` at any point.
  if (!is_action_installed(signal)) sigaction(signal, nullptr, &state.previous_action);
  state.is_caught = true;
  struct sigaction action{};
  action.sa_handler = catch_signal;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

void SignalDispatcher::restore_action(int signal) noexcept {
  // An action that the program has installed since then stays.
  if (is_action_installed(signal)) sigaction(signal, &states_[signal].previous_action, nullptr);
  states_[signal].is_caught = false;
}

Clock::time_point SignalDispatcher::restore_unused_actions() noexcept {
  const Clock::time_point now = std::chrono::steady_clock::now();
  Clock::time_point earliest_deadline = Clock::time_point::max();
  for (int signal = 1; signal < NSIG; ++signal) {
    const SignalState& state = states_[signal];
    if (!state.is_caught || state.handler_count > 0) continue;
    if (state.retain_deadline <= now) {
      restore_action(signal);
    } else {
      earliest_deadline = std::min(earliest_deadline, state.retain_deadline);
    }
  }
  return earliest_deadline;
}

void SignalDispatcher::run() noexcept {
  pthread_setname_np(pthread_self(), "evco-signals");
  sigset_t inherited_mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &inherited_mask);
  while (true) {
    std::unique_lock lock(mutex_);
    for (int signal = 1; signal < NSIG; ++signal) {
      int count = states_[signal].pending_count.exchange(0, std::memory_order_relaxed);
      for (; count > 0; --count) call_handlers(signal, lock);
    }
    const Clock::time_point deadline = restore_unused_actions();
    sigset_t mask = inherited_mask;
    for (int signal = 1; signal < NSIG; ++signal) {
      if (states_[signal].is_caught) sigdelset(&mask, signal);
    }
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    lock.unlock();
    wakeup_.wait_until(deadline);
  }
}

void SignalDispatcher::call_handlers(int signal, std::unique_lock<std::mutex>& lock) noexcept {
  while (!handlers_.empty()) unvisited_handlers_.push_back(handlers_.pop_front());
  while (!unvisited_handlers_.empty()) {
    SignalHandler& handler = unvisited_handlers_.pop_front();
    handlers_.push_back(handler);
    if (!handler.signals_[signal]) continue;
    running_handler_ = &handler;
    lock.unlock();
    try {
      handler.function_(signal);
    } catch (...) {
      log_error(std::current_exception());
    }
    lock.lock();
    running_handler_ = nullptr;
    call_finished_.notify_all();
  }
}

}  // namespace evco::detail
