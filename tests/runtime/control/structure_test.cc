// when_all, when_any and task groups.

#include <evco/runtime/control/first_success.h>
#include <evco/runtime/control/shield.h>
#include <evco/runtime/control/task_group.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/control/with_cleanup.h>
#include <evco/runtime/sync/channel.h>
#include <evco/runtime/sync/event.h>
#include <evco/tests/runtime/helpers.h>
#include <malloc.h>

#include <thread>

namespace evco::test {
namespace {

/// Runs `body` on virtual time and returns what reached `on_error`.
std::vector<std::string> collect_errors(const std::function<Task<>()>& body) {
  ErrorLog errors;
  testing::TestRuntime({.on_error = errors.on_error()}).block_on(body);
  return errors.texts();
}

EVCO_SHUFFLED_TEST(WhenAll, RunsConcurrentlyAndReturnsValuesInArgumentOrder) {
  const auto start = Clock::now();
  EXPECT_EQ(co_await when_all(value_after(3s, 1), sleep_for(2s), value_now(2),
                              run_on(get_loop(1), value_after(1s, 3))),
            std::tuple(1, std::monostate(), 2, 3));
  EXPECT_EQ(Clock::now() - start, 3s);

  std::vector<Task<int>> tasks;
  std::vector<int> expected;
  for (int value = 0; value < 2'000; ++value) {
    tasks.push_back(value % 500 == 7 ? value_after(1s, value) : value_now(value));
    expected.push_back(value);
  }
  EXPECT_EQ(co_await when_all(std::move(tasks)), expected);
  EXPECT_TRUE((co_await when_all(std::vector<Task<>>())).empty());
}

EVCO_TEST(WhenAll, StartsItsOperationsInOrder) {
  std::string order;
  const auto record = [&order](char letter) -> Task<> {
    order += letter;
    co_return;
  };
  co_await when_all(with_timeout(1s, record('a')), record('b'),
                    shield(when_all(record('c'), record('d'))), record('e'));
  EXPECT_EQ(order, "abcde");
}

TEST(WhenAll, FirstFailureCancelsSiblingsAndLaterOnesAreReported) {
  const auto body = []() -> Task<> {
    const auto start = Clock::now();
    EXPECT_EQ(co_await describe_outcome(
                  when_all(with_cleanup(sleep_forever(), sleep_for(2s)), fail_after(1s, "first"),
                           run_on(get_loop(1), fail_when_cancelled("second")))),
              "first");
    EXPECT_EQ(Clock::now() - start, 3s);
    const auto fail_now = []() -> Task<> {
      throw std::runtime_error("now");
      co_return;
    };
    EXPECT_EQ(co_await describe_outcome(when_all(sleep_forever(), fail_now(), sleep_forever())),
              "now");
  };
  EXPECT_EQ(collect_errors(body), std::vector<std::string>{"second"});
}

EVCO_TEST(WhenAll, ChildCancellingOwnerCancelsAllChildren) {
  JoinHandle<> owner;
  const auto cancel_owner = [&owner]() -> Task<> {
    owner.cancel();
    EXPECT_EQ(co_await describe_outcome(spend_budget()), "cancelled");
  };
  owner = spawn(
      [&]() -> Task<> { co_await when_all(sleep_forever(), cancel_owner(), sleep_forever()); });
  EXPECT_TRUE(co_await throws<Cancelled>(make_task([&]() -> Task<> { co_await owner; })));
}

EVCO_TEST(WhenAny, ReturnsFirstResultAndJoinsSiblings) {
  const auto start = Clock::now();
  const auto [slow, quick] =
      co_await when_any(with_cleanup(value_after(9s, 1), sleep_for(2s)), value_after(1s, 2));
  EXPECT_EQ(slow, std::nullopt);
  EXPECT_EQ(quick, 2);
  EXPECT_EQ(Clock::now() - start, 3s);
  EXPECT_FALSE(co_await try_with_timeout(1s, when_any(sleep_forever(), sleep_forever())));
  EXPECT_TRUE(co_await throws<std::invalid_argument>(when_any(std::vector<Task<>>())));
}

EVCO_SHUFFLED_TEST(WhenAny, SimultaneousCompletionsDeliverAndCancelledReceiveTakesNothing) {
  const Channel<int> left(1);
  const Channel<int> right(1);
  const auto send_both = [&] { EXPECT_TRUE(left.try_send(1) && right.try_send(2)); };
  // NOLINTNEXTLINE(custom-evco-*): the next line waits for the task.
  spawn(send_both);
  const auto [first, second] = co_await when_any(left.receive(), right.receive());
  EXPECT_EQ(first.value(), 1);
  EXPECT_EQ(second.value(), 2);

  EXPECT_FALSE(std::get<0>(co_await when_any(left.receive(), yield())));
  send_both();
  EXPECT_EQ(left.try_receive(), 1);
}

EVCO_TEST(WhenAny, AlwaysReadyOperationStarvesNoOther) {
  Event busy;
  Event stop;
  busy.set();
  stop.set();
  for (int round = 0; round < 1'000; ++round) {
    CO_ASSERT_TRUE(std::get<1>(co_await when_any(busy.wait(), stop.wait())));
    CO_ASSERT_TRUE(std::get<1>(co_await with_timeout(1s, when_any(busy.wait(), stop.wait()))));
  }
  EXPECT_EQ(std::get<0>(co_await when_any(value_now(1), sleep_forever())), 1);
}

TEST(WhenAny, FirstFailureIsThrownAndLateFailureIsReported) {
  const auto body = []() -> Task<> {
    EXPECT_EQ(co_await describe_outcome(when_any(fail_after(1s, "first"), sleep_forever())),
              "first");
    EXPECT_EQ(std::get<1>(co_await when_any(fail_when_cancelled("late"), value_after(1s, 5))), 5);
  };
  EXPECT_EQ(collect_errors(body), std::vector<std::string>{"late"});
}

EVCO_TEST(FirstSuccess, SkipsFailuresAndCancelsSiblings) {
  const auto start = Clock::now();
  EXPECT_EQ(co_await first_success(fail_after(1s, "down"), value_after(9s, 1), value_after(2s, 2),
                                   fail_when_cancelled("late")),
            2);
  EXPECT_EQ(Clock::now() - start, 2s);
  EXPECT_EQ(co_await first_success(value_now(3), value_after(1s, 4)), 3);
  EXPECT_EQ(co_await describe_outcome(first_success(sleep_forever(), sleep_for(1s))), "ok");
}

EVCO_TEST(FirstSuccess, ThrowsTheEarliestFailureOnlyIfAllFail) {
  std::vector<Task<int>> all;
  all.push_back(fail_after(2s, "second"));
  all.push_back(fail_after(1s, "first"));
  EXPECT_EQ(co_await describe_outcome(first_success(std::move(all))), "first");
  EXPECT_FALSE(
      co_await try_with_timeout(2s, first_success(fail_after(1s, "down"), value_after(9s, 1))));
  EXPECT_TRUE(co_await throws<std::invalid_argument>(first_success(std::vector<Task<>>())));
}

EVCO_SHUFFLED_TEST(TaskGroup, JoinsChildrenAndTheirChildrenOnEveryLoop) {
  int sum = 0;
  const int value = co_await with_task_group([&sum](TaskGroup& group) {
    group.spawn_on(get_loop(1), [&]() -> Task<> {
      EXPECT_EQ(get_loop_index(), 1);
      co_await sleep_for(1s);
      group.spawn([&sum]() -> Task<> {
        EXPECT_EQ(get_loop_index(), 1);
        sum += co_await value_after(1s, 2);
      });
    });
    return 7;
  });
  EXPECT_EQ(value, 7);
  EXPECT_EQ(sum, 2);
}

TEST(TaskGroup, FailureCancelsBodyAndSiblingsAndLaterOnesAreReported) {
  const auto body = [](TaskGroup& group) -> Task<> {
    group.spawn_on(get_loop(1), fail_when_cancelled("second"));
    group.spawn(fail_after(1s, "first"));
    co_await sleep_forever();
  };
  const auto run = [&]() -> Task<> {
    EXPECT_EQ(co_await describe_outcome(with_task_group(body)), "first");
  };
  EXPECT_EQ(collect_errors(run), std::vector<std::string>{"second"});
}

EVCO_TEST(TaskGroup, ReturnsNormallyAfterItsOwnCancelButNotAfterAnOuterOne) {
  const auto cancel_from_other_loop = [](TaskGroup& group) -> Task<> {
    group.spawn_on(get_loop(1), [&group] {
      group.cancel();
      group.spawn(sleep_forever());
    });
    co_await sleep_forever();
  };
  EXPECT_EQ(co_await describe_outcome(with_task_group(cancel_from_other_loop)), "ok");
  EXPECT_FALSE(co_await try_with_timeout(
      1s, with_task_group([](TaskGroup& group) { group.spawn(sleep_forever()); })));

  const auto no_value = [](TaskGroup& group) {
    group.cancel();
    return value_after(1s, 1);
  };
  EXPECT_EQ((co_await as_result(with_task_group(no_value))).error(), std::errc::operation_canceled);
}

EVCO_REAL_TIME_TEST(TaskGroup, WaitsForChildInFlightFromOtherThread) {
  for (int round = 0; round < 100; ++round) {
    bool ran = false;
    co_await with_task_group([&ran](TaskGroup& group) {
      std::jthread([&] { group.spawn([&ran] { ran = true; }); }).join();
    });
    CO_ASSERT_TRUE(ran);
  }
}

EVCO_TEST(TaskGroup, EndedChildrenHoldNoMemory) {
  constexpr int kBatchSize = 100;
  co_await with_task_group([](TaskGroup& group) -> Task<> {
    std::size_t after_first_batch = 0;
    for (int batch = 0; batch < 2'000; ++batch) {
      for (int child = 0; child < kBatchSize; ++child)
        group.spawn([tracker = LifetimeTracker()] {});
      co_await yield();
      CO_ASSERT_EQ(LifetimeTracker::live, 0);
      CO_ASSERT_EQ(Loop::current()->stats().tasks, 1);
      if (batch == 0) after_first_batch = mallinfo2().uordblks;
    }
    EXPECT_LT(mallinfo2().uordblks, after_first_batch + 100'000);
  });
}

}  // namespace
}  // namespace evco::test
