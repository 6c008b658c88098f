// Sleeps, callback timers, timeouts, shields and virtual time.

#include <evco/runtime/control/interval.h>
#include <evco/runtime/control/shield.h>
#include <evco/runtime/control/task_group.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/with_cleanup.h>
#include <evco/runtime/sync/channel.h>
#include <evco/runtime/sync/mutex.h>
#include <evco/tests/runtime/helpers.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>
#include <thread>

namespace evco::test {
namespace {

using std::chrono::steady_clock;

EVCO_REAL_TIME_TEST(Sleep, AfterStallNeverEndsEarly) {
  std::this_thread::sleep_for(50ms);
  for (const auto delay : {30'000us, 1us, 300us, 1'500us}) {
    const auto start = steady_clock::now();
    co_await sleep_for(delay);
    EXPECT_GE(steady_clock::now() - start, delay);
  }
}

EVCO_REAL_TIME_TEST(Sleep, EarlierDeadlinePreemptsArmedOne) {
  const JoinHandle<> later = spawn(sleep_for(1h));
  co_await run_on(get_loop(1), sleep_for(2ms));
  co_await sleep_for(1ms);
  EXPECT_FALSE(later.done());
}

EVCO_TEST(Sleep, CompletesInDeadlineThenFifoOrder) {
  constexpr int kTaskCount = 3'000;
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp)
  std::vector<std::pair<int, int>> expected;
  std::vector<std::pair<int, int>> ended;
  std::vector<JoinHandle<>> cancelled;
  for (int task = 0; task < kTaskCount; ++task) {
    const std::pair key(1 + static_cast<int>(random() % 50), task);
    JoinHandle<> handle = spawn([key, &ended]() -> Task<> {
      co_await sleep_for(key.first * 1s);
      ended.push_back(key);
    });
    if (random() % 3 == 0) {
      cancelled.push_back(std::move(handle));
    } else {
      expected.push_back(key);
    }
  }
  co_await sleep_for(1ms);
  for (const JoinHandle<>& handle : cancelled) handle.cancel();
  co_await sleep_for(1h);
  std::ranges::sort(expected);
  EXPECT_EQ(ended, expected);
}

EVCO_REAL_TIME_TEST(Sleep, ExtremeDurationsStayPendingAndZeroOrNegativeOnesComplete) {
  using Seconds = std::chrono::duration<double>;
  const Seconds infinity(std::numeric_limits<double>::infinity());
  for (const Delay delay : {Delay(std::chrono::hours::max()), Delay(infinity),
                            Delay(std::chrono::nanoseconds::max()), Delay(Seconds(1e18))}) {
    EXPECT_FALSE(co_await try_with_timeout(1ms, sleep_for(delay)));
    EXPECT_TRUE(co_await try_with_timeout(delay, sleep_for(1ms)));
  }
  EXPECT_FALSE(co_await try_with_timeout(1ms, sleep_until(Clock::time_point::max())));
  co_await sleep_for(0s);
  co_await sleep_for(std::chrono::hours::min());
  co_await sleep_for(-infinity);
  co_await sleep_until(Clock::time_point::min());
}

EVCO_TEST(Interval, DoesNotDriftAndSkipsMissedTicks) {
  const auto start = Clock::now();
  Interval interval(10s);
  co_await sleep_for(3s);
  EXPECT_FALSE(co_await try_with_timeout(1s, interval.tick()));
  co_await interval.tick();
  EXPECT_EQ(Clock::now() - start, 10s);
  co_await sleep_for(35s);
  co_await interval.tick();
  EXPECT_EQ(Clock::now() - start, 45s);
  co_await interval.tick();
  EXPECT_EQ(Clock::now() - start, 50s);
  EXPECT_THROW(Interval(0s), std::invalid_argument);
}

EVCO_TEST(CallbackTimer, CancelStopsCallsAndFreesFunction) {
  int once = 0;
  int ticks = 0;
  get_loop(1).call_after(5s, [&once] { once += static_cast<int>(get_loop_index()); });
  get_loop(1).call_after(5s, [tracker = LifetimeTracker()] { ADD_FAILURE(); }).cancel();
  const TimerHandle every =
      get_loop(1).call_every(2s, [&ticks, tracker = LifetimeTracker()] { ++ticks; });
  TimerHandle self;
  self = get_loop(0).call_every(1s, [&, tracker = LifetimeTracker(1)] {
    self.cancel();
    once += tracker.value();
  });
  co_await sleep_for(9s);
  every.cancel();
  co_await sleep_for(1h);
  EXPECT_EQ(once, 2);
  EXPECT_EQ(ticks, 4);
  EXPECT_EQ(LifetimeTracker::live, 0);
}

TEST(CallbackTimer, ShutdownFreesFunctionAndKeepsHandleValid) {
  TimerHandle handle;
  {
    const Runtime runtime({.threads = 1});
    handle = runtime.loop(0).call_after(1h, [tracker = LifetimeTracker()] { ADD_FAILURE(); });
  }
  EXPECT_EQ(LifetimeTracker::live, 0);
  handle.cancel();
}

EVCO_TEST(Timeout, ThrowsOnlyAfterTheOperationHasUnwound) {
  const auto start = Clock::now();
  EXPECT_EQ(co_await with_timeout(2s, value_after(1s, 4)), 4);
  EXPECT_TRUE(
      co_await throws<TimedOut>(with_timeout(2s, with_cleanup(sleep_forever(), sleep_for(4s)))));
  EXPECT_EQ(Clock::now() - start, 7s);
  EXPECT_TRUE(
      co_await throws<TimedOut>(with_deadline(start + 9s, run_on(get_loop(1), sleep_forever))));
  EXPECT_EQ(Clock::now() - start, 9s);
  EXPECT_EQ(co_await describe_outcome(with_timeout(1s, fail_when_cancelled("unwinding"))),
            "unwinding");
}

EVCO_TEST(Timeout, NestedReportsOnlyItsOwnTimer) {
  EXPECT_FALSE(co_await try_with_timeout(1s, try_with_timeout(2s, sleep_forever())));
  EXPECT_FALSE(co_await try_with_timeout(1s, try_with_timeout(1s, sleep_forever())));
  EXPECT_EQ(co_await try_with_timeout(2s, try_with_timeout(1s, sleep_forever())),
            std::optional(false));
  EXPECT_TRUE(co_await throws<TimedOut>(try_with_timeout(2s, with_timeout(1s, sleep_forever()))));
  JoinHandle<> cancelled = spawn(sleep_forever());
  cancelled.cancel();
  EXPECT_EQ(co_await describe_outcome(try_with_timeout(1s, std::move(cancelled))), "cancelled");
}

EVCO_REAL_TIME_TEST(Timeout, IncludesTimeBeforeFirstWait) {
  const auto compute_then_wait = []() -> Task<> {
    std::this_thread::sleep_for(30ms);
    co_await sleep_for(10ms);
  };
  EXPECT_FALSE(co_await try_with_timeout(20ms, compute_then_wait()));
}

EVCO_SHUFFLED_TEST(Timeout, DataArrivingAtDeadlineIsDelivered) {
  constexpr int kItemCount = 300;
  const Channel<int> channel(0);
  Mutex mutex;
  std::vector<int> received;
  co_await with_task_group([&](TaskGroup& group) -> Task<> {
    group.spawn_on(get_loop(1), [&]() -> Task<> {
      for (int item = 0; item < kItemCount; ++item) {
        const auto guard = co_await mutex.lock();
        co_await sleep_for(1s);
        while (!co_await try_with_timeout(1s, channel.send(item))) continue;
      }
    });
    while (received.size() < kItemCount) {
      if (const auto item = co_await try_with_timeout(1s, channel.receive())) {
        received.push_back(**item);
      }
      // NOLINTNEXTLINE(custom-evco-*): it only contends for the lock.
      if (received.size() % 3 == 0) co_await try_with_timeout(1s, mutex.lock());
    }
  });
  std::vector<int> expected(kItemCount);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(received, expected);
  EXPECT_TRUE(mutex.try_lock());
}

EVCO_TEST(Cancellation, PersistsExceptInsideShield) {
  std::vector<std::string> outcomes;
  const Channel<int> ready(1);
  for (int warm_up = 0; warm_up < 1'000; ++warm_up) {
    co_await ready.send(0);
    co_await ready.receive();
  }
  const auto body = [&]() -> Task<> {
    outcomes.push_back(co_await describe_outcome(sleep_forever()));
    outcomes.push_back(co_await describe_outcome(yield()));
    outcomes.push_back(co_await describe_outcome(schedule_on(get_loop(1))));
    outcomes.push_back(co_await describe_outcome(with_timeout(1s, sleep_forever())));
    outcomes.push_back(co_await describe_outcome(shield(sleep_for(1s))));
    outcomes.push_back(co_await describe_outcome(shield(try_with_timeout(1s, sleep_forever()))));
    co_await ready.send(1);
  };
  EXPECT_FALSE(co_await try_with_timeout(1s, body()));
  EXPECT_EQ(outcomes, (std::vector<std::string>{"cancelled", "cancelled", "cancelled", "cancelled",
                                                "ok", "ok"}));
  EXPECT_EQ(ready.size(), 0);
  EXPECT_EQ(co_await try_with_timeout(1s, shield(value_after(5s, 3))), 3);
}

TEST(Cleanup, RunsAfterEveryOutcomeAndReportsSecondFailure) {
  ErrorLog errors;
  testing::TestRuntime runtime({.on_error = errors.on_error()});
  runtime.block_on([]() -> Task<> {
    int runs = 0;
    const auto cleanup = [&runs]() -> Task<> { runs += co_await value_after(1s, 1); };
    EXPECT_EQ(co_await with_cleanup(value_now(2), cleanup), 2);
    EXPECT_EQ(co_await describe_outcome(with_cleanup(fail_after(1s, "op"), cleanup)), "op");
    EXPECT_FALSE(co_await try_with_timeout(1s, with_cleanup(sleep_forever(), cleanup)));
    EXPECT_EQ(runs, 3);
    EXPECT_EQ(co_await describe_outcome(with_cleanup(yield(), fail_after(1s, "only"))), "only");
    EXPECT_EQ(co_await describe_outcome(with_cleanup(fail_after(1s, "op"), fail_after(1s, "too"))),
              "op");
  });
  EXPECT_EQ(errors.texts(), std::vector<std::string>{"too"});
}

}  // namespace
}  // namespace evco::test
