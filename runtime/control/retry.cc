#include <evco/runtime/control/retry.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <format>
#include <random>
#include <stdexcept>

namespace evco::detail {

void validate_retry_options(const RetryOptions& options) {
  if (options.max_attempts == 0) {
    throw std::invalid_argument("retry: max_attempts (0) must be at least 1");
  }
  if (!(options.multiplier >= 1)) {
    throw std::invalid_argument(
        std::format("retry: multiplier ({}) must be at least 1", options.multiplier));
  }
  if (std::isnan(options.jitter) || options.jitter < 0 || options.jitter > 1) {
    throw std::invalid_argument(
        std::format("retry: jitter ({}) must be between 0 and 1", options.jitter));
  }
}

bool is_retry_allowed(const RetryOptions& options, std::size_t attempt_count,
                      const std::exception_ptr& error) {
  if (attempt_count >= options.max_attempts) return false;
  if (options.should_retry) return options.should_retry(error);
  try {
    std::rethrow_exception(error);
  } catch (const std::logic_error&) {
    return false;
  } catch (...) {
    return true;
  }
}

Delay compute_retry_delay(const RetryOptions& options, std::size_t attempt_count) noexcept {
  using Nanoseconds = std::chrono::duration<double, std::nano>;
  if (options.initial_delay.length().count() == 0) return options.initial_delay;
  const double growth = std::pow(options.multiplier, static_cast<double>(attempt_count - 1));
  const Nanoseconds delay = std::min(Nanoseconds(options.initial_delay.length()) * growth,
                                     Nanoseconds(options.max_delay.length()));
  // The seed differs between tasks and processes, yet repeats under virtual time.
  const auto time = static_cast<std::uint64_t>(Clock::now().time_since_epoch().count());
  std::mt19937_64 random(time + Scheduler::current()->jobs_run.get());
  return delay * (1 - (options.jitter * std::generate_canonical<double, 53>(random)));
}

}  // namespace evco::detail
