#include <evco/runtime/control/retry.h>
#include <evco/runtime/control/timeout.h>
#include <evco/tests/runtime/helpers.h>
#include <gmock/gmock.h>

#include <set>

namespace evco::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Records the time of each call, and fails all but the one numbered `successful_attempt`.
struct UnreliableService {
  int call() {
    call_times.push_back(Clock::now() - start);
    if (call_times.size() == successful_attempt) return 42;
    throw std::runtime_error("attempt " + std::to_string(call_times.size()));
  }

  std::size_t successful_attempt = 0;
  Clock::time_point start = Clock::now();
  std::vector<Clock::duration> call_times;
};

EVCO_TEST(Retry, DelaysGrowUpToMaximumUntilSuccess) {
  UnreliableService service{.successful_attempt = 5};
  const RetryOptions options{.max_attempts = 9, .initial_delay = 1s, .max_delay = 5s, .jitter = 0};
  EXPECT_EQ(co_await retry(options, &UnreliableService::call, &service), 42);
  EXPECT_THAT(service.call_times, ElementsAre(0s, 1s, 3s, 7s, 12s));
}

EVCO_TEST(Retry, ExhaustedAttemptsThrowLastFailure) {
  UnreliableService service;
  EXPECT_EQ(co_await describe_outcome(retry({.max_attempts = 4}, [&] { service.call(); })),
            "attempt 4");
}

EVCO_TEST(Retry, JitterShortensDelaysWithinItsRange) {
  UnreliableService service;
  const RetryOptions options{.max_attempts = 50, .initial_delay = 1s, .multiplier = 1};
  EXPECT_FALSE(co_await as_result(retry(options, [&] { service.call(); })));
  std::set<Clock::duration> delays;
  for (std::size_t index = 1; index < service.call_times.size(); ++index) {
    delays.insert(service.call_times[index] - service.call_times[index - 1]);
  }
  CO_ASSERT_TRUE(delays.size() > 40);
  EXPECT_GE(*delays.begin(), 500ms);
  EXPECT_LE(*delays.rbegin(), 1s);
}

EVCO_TEST(Retry, RejectedFailureIsNotRetried) {
  UnreliableService service;
  const RetryOptions options{.max_attempts = 9, .should_retry = [](const auto& error) {
                               return describe_exception(error) != "attempt 2";
                             }};
  EXPECT_EQ(co_await describe_outcome(retry(options, [&] { service.call(); })), "attempt 2");

  int call_count = 0;
  const auto misuse = [&call_count] {
    ++call_count;
    throw std::invalid_argument("misuse");
  };
  EXPECT_EQ(co_await describe_outcome(retry({}, misuse)), "misuse");
  EXPECT_EQ(call_count, 1);
}

EVCO_TEST(Retry, CancellationEndsDelay) {
  UnreliableService service;
  EXPECT_FALSE(
      co_await try_with_timeout(1s, retry({.initial_delay = 1h}, [&] { service.call(); })));
  EXPECT_EQ(service.call_times.size(), 1);
}

EVCO_TEST(Retry, InvalidOptionThrowsWithItsName) {
  EXPECT_THAT(co_await describe_outcome(retry({.max_attempts = 0}, [] {})),
              HasSubstr("max_attempts"));
  EXPECT_THAT(co_await describe_outcome(retry({.jitter = 2}, [] {})), HasSubstr("jitter"));
}

}  // namespace
}  // namespace evco::test
