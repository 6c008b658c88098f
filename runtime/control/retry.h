#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/task/result.h>
#include <evco/runtime/task/task.h>
#include <evco/runtime/task/work.h>

#include <chrono>
#include <concepts>
#include <cstddef>
#include <exception>
#include <functional>
#include <type_traits>
#include <utility>

namespace evco {

/// How `retry` repeats a failing call.
struct RetryOptions {
  /// The number of calls, the first included.
  std::size_t max_attempts = 3;
  /// The delay after the first failure.
  Delay initial_delay = std::chrono::milliseconds(100);
  /// The upper limit of every delay.
  Delay max_delay = std::chrono::seconds(30);
  /// The factor by which the delay grows after each failure, at least 1.
  double multiplier = 2;
  /// Each delay is shortened by a random share of up to this, between 0 and 1, so that clients that
  /// failed together do not retry together.
  double jitter = 0.5;
  /// Whether a failure is worth another attempt. If empty, every failure is but std::logic_error.
  std::function<bool(const std::exception_ptr&)> should_retry = nullptr;
};

namespace detail {

/// Throws: std::invalid_argument for an option that is out of range.
void validate_retry_options(const RetryOptions& options);

/// Whether to call again after `attempt_count` calls, of which the last failed with `error`.
bool is_retry_allowed(const RetryOptions& options, std::size_t attempt_count,
                      const std::exception_ptr& error);

Delay compute_retry_delay(const RetryOptions& options, std::size_t attempt_count) noexcept;

template <class Function, class... Args>
  requires Work<std::reference_wrapper<Function>, const Args&...>
Task<WorkResult<Function, Args...>> run_with_retries(Unnamed /*tag*/, RetryOptions options,
                                                     Function function, Args... args) {
  validate_retry_options(options);
  for (std::size_t attempt_count = 1;; ++attempt_count) {
    auto result = co_await as_result(std::ref(function), std::as_const(args)...);
    if (result || !is_retry_allowed(options, attempt_count, result.exception())) {
      co_return static_cast<WorkResult<Function, Args...>>(std::move(result).value());
    }
    co_await sleep_for(compute_retry_delay(options, attempt_count));
  }
}

}  // namespace detail

/// Calls `function` with copies of `args` until it succeeds, with exponential backoff and jitter,
/// and returns its value. The function may be a coroutine.
///
/// Throws: the last failure. std::invalid_argument for an option that is out of range.
/// Cancellation: reaches the current attempt or delay, and is never retried.
template <class Function, class... Args>
  requires(!Awaitable<Function>) && Work<Function, const std::decay_t<Args>&...>
Task<WorkResult<Function, Args...>> retry(RetryOptions options, Function&& function,
                                          Args&&... args) {
  return detail::run_with_retries<std::decay_t<Function>, std::decay_t<Args>...>(
      {}, std::move(options), std::forward<Function>(function), std::forward<Args>(args)...);
}

}  // namespace evco
