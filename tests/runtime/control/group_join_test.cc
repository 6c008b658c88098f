#include <evco/runtime/control/task_group.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/with_cleanup.h>
#include <evco/tests/runtime/helpers.h>
#include <gmock/gmock.h>

namespace evco::test {
namespace {

/// Reads `tracker` one second after it is cancelled.
Task<> read_after_cancellation(const LifetimeTracker& tracker) {
  co_await with_cleanup(sleep_forever(), [&tracker]() -> Task<> {
    co_await sleep_for(1s);
    EXPECT_EQ(tracker.value(), 1);
  });
}

EVCO_SHUFFLED_TEST(GroupJoin, FromAnyLoopWaitsForAllDescendants) {
  co_await with_task_group([](TaskGroup& group) -> Task<> {
    co_await group.join();
    for (const std::size_t loop_index : {0, 1}) {
      co_await schedule_on(get_loop(loop_index));
      int total = 0;
      group.spawn_on(get_loop(1), [&]() -> Task<> {
        total += co_await value_after(1s, 1);
        group.spawn([&total]() -> Task<> { total += co_await value_after(1s, 2); });
      });
      co_await group.join();
      EXPECT_EQ(total, 3);
      EXPECT_EQ(get_loop_index(), loop_index);
    }
  });
}

EVCO_SHUFFLED_TEST(GroupJoin, ChildFailureKeepsBodyLocalsAliveUntilChildrenEnd) {
  const auto body = [](TaskGroup& group) -> Task<> {
    const LifetimeTracker tracker(1);
    group.spawn_on(get_loop(1), read_after_cancellation, std::cref(tracker));
    group.spawn(fail_after(1s, "broken"));
    co_await group.join();
    ADD_FAILURE() << "join returned after a child failed";
  };
  EXPECT_EQ(co_await describe_outcome(with_task_group(body)), "broken");
}

EVCO_SHUFFLED_TEST(GroupJoin, TimeoutCancelsChildrenAndLeavesGroupUsable) {
  const auto start = Clock::now();
  co_await with_task_group([&start](TaskGroup& group) -> Task<> {
    const LifetimeTracker tracker(1);
    group.spawn_on(get_loop(1), read_after_cancellation, std::cref(tracker));
    EXPECT_FALSE(co_await try_with_timeout(2s, group.join()));
    EXPECT_EQ(Clock::now() - start, 3s);
    group.spawn(sleep_for(4s));
    co_await group.join();
  });
  EXPECT_EQ(Clock::now() - start, 7s);
}

EVCO_TEST(GroupJoin, FromChildThrowsLogicError) {
  const auto body = [](TaskGroup& group) { group.spawn(group.join()); };
  EXPECT_THAT(co_await describe_outcome(with_task_group(body)),
              ::testing::HasSubstr("only the group's body"));
}

}  // namespace
}  // namespace evco::test
