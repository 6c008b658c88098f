// How work's callable and arguments are stored, and the misuse that is rejected.

#include <evco/runtime/control/retry.h>
#include <evco/runtime/control/shield.h>
#include <evco/runtime/control/task_group.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/task/generator.h>
#include <evco/tests/runtime/helpers.h>
#include <gmock/gmock.h>

#include <expected>
#include <memory>

namespace evco::test {
namespace {

using ::testing::HasSubstr;

Task<int> read_after_sleep(const LifetimeTracker& tracker) {
  co_await sleep_for(1s);
  EXPECT_EQ(LifetimeTracker::live, 1);
  co_return tracker.value();
}

struct TrackerSource {
  operator LifetimeTracker() const { return LifetimeTracker(5); }
};

struct Reader {
  Task<int> read(const LifetimeTracker& tracker) const {
    co_return offset + co_await read_after_sleep(tracker);
  }

  int offset = 1;
};

EVCO_TEST(Work, ConvertedArgumentLivesUntilTaskEnds) {
  const TrackerSource source;
  const Reader reader;
  EXPECT_EQ(co_await spawn(read_after_sleep, source), 5);
  EXPECT_EQ(co_await spawn(std::ref(read_after_sleep), source), 5);
  EXPECT_EQ(co_await run_on(get_loop(1), read_after_sleep, source), 5);
  EXPECT_EQ(co_await with_timeout(1h, read_after_sleep, source), 5);
  EXPECT_EQ(co_await shield(read_after_sleep, source), 5);
  EXPECT_EQ(co_await retry({}, read_after_sleep, source), 5);
  EXPECT_EQ(co_await spawn(&Reader::read, &reader, source), 6);
  EXPECT_EQ(co_await spawn(&Reader::read, std::cref(reader), source), 6);
  EXPECT_EQ(co_await spawn(&Reader::read, std::make_shared<Reader>(), source), 6);
  co_await with_task_group([&](TaskGroup& group) { group.spawn(read_after_sleep, source); });
  EXPECT_EQ(LifetimeTracker::live, 0);
}

Task<> increment(int& counter) {
  ++counter;
  co_return;
}

EVCO_TEST(Work, MutableReferenceRequiresStdRef) {
  static_assert(!Work<decltype(&increment), int&>);
  static_assert(Work<decltype(&increment), std::reference_wrapper<int>>);
  int counter = 0;
  co_await spawn(increment, std::ref(counter));
  EXPECT_EQ(counter, 1);
}

EVCO_TEST(JoinHandle, FailureIsThrownByEveryAwait) {
  JoinHandle<int> handle = spawn(fail_after(1s, "broken"));
  EXPECT_EQ((co_await as_result(handle)).message(), "broken");
  EXPECT_EQ((co_await as_result(handle)).message(), "broken");
}

EVCO_TEST(Result, ConvertsToExpectedAndSuppliesFallback) {
  const Result<int> success = co_await as_result(value_now(3));
  const Result<int> failure = co_await as_result(fail_after(1s, "broken"));
  EXPECT_EQ(success.value_or(7), 3);
  EXPECT_EQ(failure.value_or(7), 7);
  const std::expected<int, std::exception_ptr> value = success;
  const std::expected<int, std::exception_ptr> error = failure;
  EXPECT_EQ(value, 3);
  CO_ASSERT_FALSE(error.has_value());
  EXPECT_EQ(describe_exception(error.error()), "broken");
}

Generator<int> count_seconds() {
  for (int value = 0;; ++value) {
    co_await sleep_for(1s);
    co_yield value;
  }
}

EVCO_TEST(Generator, EndedByTimeoutThrowsFromEveryLaterNext) {
  Generator<int> values = count_seconds();
  EXPECT_FALSE(co_await try_with_timeout(1ms, values.next()));
  for (int repeat = 0; repeat < 2; ++repeat) {
    const auto result = co_await as_result(values.next());
    EXPECT_EQ(result.error(), std::errc::operation_canceled);
  }
}

TEST(Generator, UsedInLaterRuntimeThrowsLogicError) {
  const auto make_values = []() -> Generator<int> {
    co_yield 1;
    co_yield 2;
  };
  // Consecutive runtimes are often allocated at the same address.
  for (int repeat = 0; repeat < 12; ++repeat) {
    Generator<int> values = make_values();
    const auto take_value = [&values]() -> Task<std::string> {
      co_return co_await describe_outcome(values.next());
    };
    EXPECT_EQ(Runtime({.threads = 1}).block_on(take_value), "ok");
    EXPECT_THAT(Runtime({.threads = 1}).block_on(take_value), HasSubstr("another Runtime"));
  }
}

}  // namespace
}  // namespace evco::test
