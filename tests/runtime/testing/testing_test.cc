// The test support itself. docs/testing.md quotes this file.

#include <evco/runtime/control/task_group.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/sync/event.h>
#include <evco/tests/runtime/helpers.h>
#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

#include <algorithm>
#include <thread>

namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

using ::testing::HasSubstr;

// [virtual_time]
evco::Task<int> compute_slowly() {
  co_await evco::sleep_for(1h);
  co_return 42;
}

EVCO_TEST(ComputeSlowly, ReturnsAfterOneHour) {
  const auto start = evco::Clock::now();
  const std::optional<int> value = co_await evco::try_with_timeout(2h, compute_slowly());
  CO_ASSERT_TRUE(value) << "it timed out";
  EXPECT_EQ(value, 42);
  EXPECT_EQ(evco::Clock::now() - start, 1h);
}
// [/virtual_time]

std::vector<int> get_task_order(std::optional<std::uint64_t> seed) {
  std::vector<int> order;
  evco::testing::TestRuntime runtime({.seed = seed});
  runtime.block_on(evco::with_task_group([&order](evco::TaskGroup& group) {
    for (int task = 0; task < 20; ++task) group.spawn([&order, task] { order.push_back(task); });
  }));
  return order;
}

TEST(TestRuntime, SeedDeterminesTaskOrder) {
  EXPECT_TRUE(std::ranges::is_sorted(get_task_order(std::nullopt)));
  EXPECT_EQ(get_task_order(1), get_task_order(1));
  EXPECT_NE(get_task_order(1), get_task_order(2));
}

TEST(TestRuntime, ClockStartsAtFixedEpoch) {
  evco::testing::TestRuntime first;
  const auto epoch = first.block_on(evco::Clock::now);
  first.block_on(evco::sleep_for(1h));
  EXPECT_EQ(evco::testing::TestRuntime().block_on(evco::Clock::now), epoch);
}

evco::Task<> wait_for_event(evco::Event& event) { co_await event.wait(); }

TEST(TestRuntime, DeadlockThrowsWithTaskDumpAndRuntimeStaysUsable) {
  evco::Event never_set;
  evco::testing::TestRuntime runtime;
  EXPECT_THAT([&] { runtime.block_on(wait_for_event(never_set)); },
              ::testing::ThrowsMessage<std::runtime_error>(::testing::AllOf(
                  HasSubstr("deadlock"), HasSubstr("wait_for_event [loop 0] waits for an Event"))));
  EXPECT_EQ(runtime.block_on(evco::test::value_after(1h, 3)), 3);
}

TEST(TestRuntime, WakeupFromSlowThreadIsNoDeadlock) {
  evco::Event event;
  evco::testing::TestRuntime runtime;
  const std::jthread thread([&event] {
    std::this_thread::sleep_for(700ms);
    event.set();
  });
  EXPECT_NO_THROW(runtime.block_on(wait_for_event(event)));
}

/// Runs `body` as a test, and returns its failure messages.
std::string collect_failures(const std::function<evco::Task<>()>& body) {
  using ::testing::ScopedFakeTestPartResultReporter;
  ::testing::TestPartResultArray results;
  {
    const ScopedFakeTestPartResultReporter reporter(
        ScopedFakeTestPartResultReporter::INTERCEPT_ALL_THREADS, &results);
    evco::testing::run_test(evco::testing::Mode::kVirtualTime, body);
  }
  std::string text;
  for (int index = 0; index < results.size(); ++index) {
    text += results.GetTestPartResult(index).message();
  }
  return text;
}

TEST(TestBody, ExceptionInBodyOrSpawnedTaskFailsTest) {
  EXPECT_THAT(
      collect_failures([]() -> evco::Task<> { co_await evco::test::fail_after(1s, "own"); }),
      HasSubstr("own"));
  const auto spawn_detached = []() -> evco::Task<> {
    evco::spawn(evco::test::fail_after(1s, "detached"));
    co_await evco::sleep_for(2s);
  };
  EXPECT_THAT(collect_failures(spawn_detached), HasSubstr("detached"));
}

void run_failing_assertion() {
  bool has_continued = false;
  evco::testing::run_test(evco::testing::Mode::kShuffled, [&has_continued]() -> evco::Task<> {
    CO_ASSERT_EQ(co_await evco::test::value_now(1), 2);
    has_continued = true;
  });
  std::_Exit(::testing::Test::HasFailure() && !has_continued ? 0 : 1);
}

TEST(TestBodyDeathTest, FailedAssertionEndsBody) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(run_failing_assertion(), ::testing::ExitedWithCode(0), "");
}

}  // namespace
