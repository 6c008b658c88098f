#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/base/spin_lock.h>
#include <evco/runtime/sync/mutex.h>
#include <evco/runtime/task/task.h>

#include <chrono>
#include <cstdint>
#include <exception>
#include <optional>

namespace evco {

/// The parameters of a RateLimiter.
struct RateLimiterOptions {
  /// The number of tokens added per `period`, evenly spaced.
  std::int64_t rate = 1;
  /// The time in which `rate` tokens are added.
  Delay period = std::chrono::seconds(1);
  /// The capacity of the bucket: the most tokens that can be taken at once. Defaults to `rate`.
  std::optional<std::int64_t> burst{};
};

/// A token bucket that starts full. Requests are granted in FIFO order.
///
///   evco::RateLimiter limiter({.rate = 100, .period = 1s, .burst = 10});
///   co_await limiter.acquire();
///
/// Protocol: `lock_` guards the bucket, which is refilled from the clock on each use. Waiters queue
/// on `queue_`; only its holder sleeps, and it takes its tokens after the sleep.
///
/// Thread safety: any thread. It must outlive its waits.
class RateLimiter {
 public:
  /// The awaitable of `acquire`.
  class [[nodiscard]] AcquireOperation {
   public:
    /// @cond
    AcquireOperation(RateLimiter& limiter, std::int64_t token_count)
        : limiter_(limiter),
          token_count_(token_count),
          call_(limiter.wait_for_tokens({}, token_count)) {}

    bool launch(detail::Fiber& fiber) noexcept { return call_.launch(fiber); }
    const std::exception_ptr& failure() const noexcept { return call_.failure(); }
    void result() const noexcept {}
    void restore_result() noexcept { limiter_.restore_tokens(token_count_); }
    /// @endcond

   private:
    RateLimiter& limiter_;
    std::int64_t token_count_;
    detail::TaskCall<void> call_;
  };

  /// Throws: std::invalid_argument unless `rate`, `period` and `burst` are positive.
  explicit RateLimiter(const RateLimiterOptions& options);

  /// Waits until `token_count` tokens are available, and takes them.
  ///
  /// Throws: std::invalid_argument if `token_count` is negative or exceeds `burst`.
  /// Cancellation: takes none.
  AcquireOperation acquire(std::int64_t token_count = 1);

  /// Returns false if too few tokens are available, or if other tasks are waiting.
  ///
  /// Throws: std::invalid_argument if `token_count` is negative or exceeds `burst`.
  [[nodiscard]] bool try_acquire(std::int64_t token_count = 1);

 private:
  // A token is `period_` units of credit, and each clock tick adds `rate_`, so nothing is rounded.
  __extension__ using Credit = __int128;

  class QueueEntry;

  Task<> wait_for_tokens(detail::Unnamed tag, std::int64_t token_count);
  void check_token_count(const char* function, std::int64_t token_count) const;
  void restore_tokens(std::int64_t token_count) noexcept;
  std::optional<Clock::time_point> take_or_get_deadline(std::int64_t token_count,
                                                        Clock::time_point now,
                                                        Clock::duration lateness) noexcept;
  Credit to_credit(std::int64_t token_count) const noexcept {
    return Credit{token_count} * period_;
  }

  const std::int64_t rate_;
  const Clock::rep period_;
  const std::int64_t burst_;
  Mutex queue_;
  SpinLock lock_;
  std::size_t waiter_count_ = 0;
  Credit credit_;
  Clock::time_point refill_time_;
};

}  // namespace evco
