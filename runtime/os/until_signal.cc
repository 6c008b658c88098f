#include <evco/runtime/diagnostics/detail/watchdog.h>
#include <evco/runtime/os/detail/signal_dispatcher.h>
#include <evco/runtime/os/until_signal.h>

#include <chrono>
#include <csignal>
#include <cstdlib>

namespace evco::detail {

StopSignals::StopSignals() : watchdog_(Loop::current()->get_service<Watchdog>()) {
  handler_.emplace({SIGINT, SIGTERM}, [this](int signal) { on_signal(signal); });
}

StopSignals::~StopSignals() {
  handler_.reset();
  if (first_signal_ != 0) watchdog_.end_shutdown();
}

void StopSignals::on_signal(int signal) {
  constexpr std::chrono::milliseconds kDuplicateWindow(100);
  const Clock::time_point now = std::chrono::steady_clock::now();
  if (first_signal_ == 0) {
    first_signal_ = signal;
    duplicate_deadline_ = now + kDuplicateWindow;
    // The work may end before the duplicate arrives, which must not interrupt the rest of `main`.
    SignalDispatcher::get_instance().retain_action(signal, duplicate_deadline_);
    watchdog_.begin_shutdown();
    stop_requested_.set();
  } else if (signal != first_signal_ || now >= duplicate_deadline_) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    std::_Exit(128 + signal);  // The default action has no effect on a container's init process.
  }
}

}  // namespace evco::detail
