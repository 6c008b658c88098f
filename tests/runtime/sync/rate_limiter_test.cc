#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/sync/rate_limiter.h>
#include <evco/tests/runtime/helpers.h>
#include <gmock/gmock.h>

#include <vector>

namespace evco::test {
namespace {

EVCO_TEST(RateLimiter, AcquireAfterBurstFollowsRateWithoutDrift) {
  RateLimiter limiter({.rate = 3, .period = 1s, .burst = 5});
  for (int round = 0; round < 2; ++round) {
    const auto start = Clock::now();
    for (int count = 0; count < 5; ++count) co_await limiter.acquire();
    EXPECT_EQ(Clock::now(), start);
    EXPECT_FALSE(limiter.try_acquire());
    for (int count = 0; count < 300; ++count) co_await limiter.acquire();
    EXPECT_EQ(Clock::now() - start, 100s);
    co_await sleep_for(1h);
  }
}

EVCO_TEST(RateLimiter, LargeRequestIsNotOvertaken) {
  RateLimiter limiter({.rate = 10});
  EXPECT_TRUE(limiter.try_acquire(10));
  const auto start = Clock::now();
  JoinHandle<> large_request = get_loop(1).spawn(limiter.acquire(10));
  co_await sleep_for(500ms);
  EXPECT_FALSE(limiter.try_acquire());
  co_await limiter.acquire();
  EXPECT_EQ(Clock::now() - start, 1'100ms);
  EXPECT_TRUE(large_request.done());
}

EVCO_TEST(RateLimiter, CancelledOrUndeliveredAcquireTakesNoTokens) {
  RateLimiter limiter({.rate = 1, .period = 1min, .burst = 4});
  EXPECT_FALSE(co_await try_with_timeout(1s, when_all(limiter.acquire(3), sleep_forever())));
  EXPECT_TRUE(limiter.try_acquire(2));
  const auto start = Clock::now();
  co_await when_all(try_with_timeout(1s, limiter.acquire(4)), limiter.acquire(2));
  EXPECT_EQ(Clock::now() - start, 1s);
  EXPECT_FALSE(limiter.try_acquire());
}

EVCO_TEST(RateLimiter, ExtremeOptionsDoNotOverflow) {
  RateLimiter fast({.rate = INT64_MAX, .period = 24h});
  co_await fast.acquire(INT64_MAX);
  const auto start = Clock::now();
  co_await fast.acquire(INT64_MAX);
  EXPECT_EQ(Clock::now() - start, 24h);
  RateLimiter slow({.rate = 1, .period = Delay::forever(), .burst = INT64_MAX});
  co_await slow.acquire(INT64_MAX);
  EXPECT_FALSE(co_await try_with_timeout(24h, slow.acquire(INT64_MAX)));
}

TEST(RateLimiter, InvalidArgumentsThrowWithNameAndValue) {
  using ::testing::HasSubstr;
  using ::testing::ThrowsMessage;
  EXPECT_THAT([] { RateLimiter({.rate = -1}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("rate (-1)")));
  EXPECT_THAT([] { RateLimiter({.period = 0s}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("period (0)")));
  EXPECT_THAT([] { RateLimiter({.burst = 0}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("burst (0)")));
  EXPECT_THAT([] { return RateLimiter({.rate = 2}).try_acquire(3); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("token_count (3)")));
}

}  // namespace
}  // namespace evco::test
