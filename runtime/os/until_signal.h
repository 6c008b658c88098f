#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/os/signal_handler.h>
#include <evco/runtime/sync/event.h>
#include <evco/runtime/task/result.h>
#include <evco/runtime/task/task.h>
#include <evco/runtime/task/work.h>

#include <optional>
#include <type_traits>
#include <utility>

namespace evco {
namespace detail {

class Watchdog;

/// Catches SIGINT and SIGTERM: the first sets an event, and the second terminates the process.
class StopSignals {
 public:
  StopSignals();
  ~StopSignals();

  auto wait() noexcept { return stop_requested_.wait(); }

 private:
  void on_signal(int signal);

  Watchdog& watchdog_;
  Event stop_requested_;
  // Written on the signal thread, and read elsewhere only after `handler_` has been destroyed.
  int first_signal_ = 0;
  Clock::time_point duplicate_deadline_;
  std::optional<SignalHandler> handler_;
};

template <Returnable T>
using Interruptible = std::conditional_t<std::is_void_v<T>, void, std::optional<NonVoid<T>>>;

template <Returnable T>
Task<Interruptible<T>> run_until_signal(Task<T> task) {
  StopSignals signals;
  auto outcome = std::get<0>(co_await when_any(as_result(task), signals.wait()));
  if constexpr (std::is_void_v<T>) {
    if (outcome) outcome->value();
  } else {
    if (!outcome) co_return std::nullopt;
    co_return std::move(*outcome).value();
  }
}

}  // namespace detail

/// Runs `work` with handlers for SIGINT and SIGTERM. The first signal cancels the work, and this
/// returns after it has unwound. If the work has a value, the result is an optional, which is empty
/// if a signal cancelled the work.
///
/// A second signal terminates the process. The same signal within 100 ms of the first is ignored,
/// because a supervisor such as `timeout` sends one to the process and one to its group.
///
/// Throws: what `work` throws; std::system_error if the signal thread cannot be created.
/// Cancellation: cancels the work.
template <class W, class... Args>
  requires Work<W, Args...>
Task<detail::Interruptible<WorkResult<W, Args...>>> until_signal(W&& work, Args&&... args) {
  return detail::run_until_signal(make_task(std::forward<W>(work), std::forward<Args>(args)...));
}

}  // namespace evco
