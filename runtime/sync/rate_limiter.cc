#include <evco/runtime/control/sleep.h>
#include <evco/runtime/schedule.h>
#include <evco/runtime/sync/rate_limiter.h>

#include <algorithm>
#include <format>
#include <mutex>
#include <stdexcept>

namespace evco {
namespace {

std::int64_t check_rate_option(const char* name, std::int64_t value) {
  if (value > 0) return value;
  throw std::invalid_argument(std::format("RateLimiter: {} ({}) must be positive", name, value));
}

}  // namespace

/// Counts a task as waiting, so that `try_acquire` does not overtake it.
class RateLimiter::QueueEntry {
 public:
  explicit QueueEntry(RateLimiter& limiter) noexcept : limiter_(limiter) {
    const std::lock_guard guard(limiter_.lock_);
    ++limiter_.waiter_count_;
  }
  QueueEntry(const QueueEntry&) = delete;
  ~QueueEntry() {
    const std::lock_guard guard(limiter_.lock_);
    --limiter_.waiter_count_;
  }

 private:
  RateLimiter& limiter_;
};

RateLimiter::RateLimiter(const RateLimiterOptions& options)
    : rate_(check_rate_option("rate", options.rate)),
      period_(check_rate_option("period", options.period.length().count())),
      burst_(check_rate_option("burst", options.burst.value_or(rate_))),
      credit_(to_credit(burst_)) {}

RateLimiter::AcquireOperation RateLimiter::acquire(std::int64_t token_count) {
  check_token_count("acquire", token_count);
  return {*this, token_count};
}

bool RateLimiter::try_acquire(std::int64_t token_count) {
  check_token_count("try_acquire", token_count);
  const Clock::time_point now = Clock::now();
  const std::lock_guard guard(lock_);
  return waiter_count_ == 0 && !take_or_get_deadline(token_count, now, {});
}

Task<> RateLimiter::wait_for_tokens(detail::Unnamed /*tag*/, std::int64_t token_count) {
  // Timers have a resolution of 1 ms. The tokens that accrue while one is late may exceed `burst`,
  // or a small bucket could never reach a high rate.
  constexpr Clock::duration kMaxLateness = std::chrono::milliseconds(2);
  co_await spend_budget();
  if (try_acquire(token_count)) co_return;
  const QueueEntry entry(*this);
  const Mutex::Guard turn = co_await queue_.lock();
  for (std::optional<Clock::time_point> deadline;;) {
    const Clock::time_point now = Clock::now();
    const Clock::duration lateness = std::min(now - deadline.value_or(now), kMaxLateness);
    {
      const std::lock_guard guard(lock_);
      deadline = take_or_get_deadline(token_count, now, lateness);
    }
    if (!deadline) co_return;
    co_await sleep_until(*deadline);
  }
}

void RateLimiter::check_token_count(const char* function, std::int64_t token_count) const {
  if (token_count >= 0 && token_count <= burst_) return;
  throw std::invalid_argument(
      std::format("RateLimiter::{}: token_count ({}) must be between 0 and burst ({})", function,
                  token_count, burst_));
}

void RateLimiter::restore_tokens(std::int64_t token_count) noexcept {
  const std::lock_guard guard(lock_);
  credit_ = std::max(credit_, std::min(credit_ + to_credit(token_count), to_credit(burst_)));
}

// Requires `lock_`. Returns nullopt if it took the tokens, and otherwise when they will be there.
std::optional<Clock::time_point> RateLimiter::take_or_get_deadline(
    std::int64_t token_count, Clock::time_point now, Clock::duration lateness) noexcept {
  if (now > refill_time_) {
    const Credit refilled = credit_ + Credit{(now - refill_time_).count()} * rate_;
    const Credit capacity = to_credit(burst_) + Credit{lateness.count()} * rate_;
    credit_ = std::max(credit_, std::min(refilled, capacity));
    refill_time_ = now;
  }
  const Credit deficit = to_credit(token_count) - credit_;
  if (deficit <= 0) {
    credit_ = -deficit;
    return std::nullopt;
  }
  const Credit tick_count =
      std::min<Credit>((deficit + rate_ - 1) / rate_, Clock::duration::max().count());
  return Delay(Clock::duration(static_cast<Clock::rep>(tick_count))).after(refill_time_);
}

}  // namespace evco
