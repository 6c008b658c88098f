#include <evco/runtime/control/timeout.h>
#include <evco/runtime/sync/channel.h>
#include <evco/runtime/sync/concurrent.h>
#include <evco/runtime/task/generator.h>
#include <evco/tests/runtime/helpers.h>

#include <algorithm>
#include <memory>
#include <ranges>
#include <sstream>
#include <string>
#include <vector>

namespace evco::test {
namespace {

Generator<int> generate_values(int value_count, int& yielded_count) {
  while (yielded_count < value_count) co_yield yielded_count++;
}

Task<std::size_t> get_length_later(const std::string& text) {
  co_await sleep_for(1s);
  co_return text.size();
}

EVCO_TEST(MapConcurrent, OutOfOrderCompletionsReturnInInputOrderWithinLimit) {
  const std::vector delays{5, 1, 1, 3, 1, 2, 1};
  int running_count = 0;
  int max_running_count = 0;
  const auto start = Clock::now();
  const std::vector<int> results = co_await map_concurrent(delays, 3, [&](int delay) -> Task<int> {
    max_running_count = std::max(max_running_count, ++running_count);
    co_await sleep_for(std::chrono::seconds(delay));
    --running_count;
    co_await schedule_on(get_loop(1));
    co_return delay;
  });
  EXPECT_EQ(results, delays);
  EXPECT_EQ(max_running_count, 3);
  EXPECT_EQ(Clock::now() - start, 5s);
}

EVCO_TEST(MapConcurrent, EachKindOfRangeIsAccepted) {
  const std::vector expected{0, 1, 2};
  EXPECT_EQ(co_await map_concurrent(std::views::iota(0, 3), 2, value_now), expected);
  std::istringstream input("0 1 2");
  const auto read_later = [](const int& value) -> Task<int> {
    co_await sleep_for(1s);
    co_return value;
  };
  EXPECT_EQ(co_await map_concurrent(std::views::istream<int>(input), 3, read_later), expected);
  EXPECT_TRUE((co_await map_concurrent(std::vector<int>(), 1, value_now)).empty());

  std::vector<std::unique_ptr<int>> pointers;
  pointers.reserve(expected.size());
  for (const int value : expected) pointers.push_back(std::make_unique<int>(value));
  Task<std::vector<int>> owner = map_concurrent(
      std::move(pointers), 2, [](std::unique_ptr<int> pointer) { return value_now(*pointer); });
  EXPECT_EQ(co_await owner, expected);

  const std::vector<const char*> texts{"a text that is converted to a temporary string"};
  EXPECT_EQ((co_await map_concurrent(texts, 1, get_length_later)).at(0), 46);
}

EVCO_TEST(MapConcurrent, CallThatThrowsCancelledCancelsWholeMap) {
  const auto join_cancelled_task = [](int value) -> Task<int> {
    if (value == 2) throw Cancelled();
    co_return value;
  };
  EXPECT_EQ(
      co_await describe_outcome(map_concurrent(std::views::iota(0, 3), 1, join_cancelled_task)),
      "cancelled");
}

EVCO_TEST(ForEachConcurrent, MutableRangeIsPassedByReference) {
  std::vector values{1, 2, 3};
  co_await for_each_concurrent(values, 2, [](auto& value) -> Task<> {
    co_await sleep_for(1s);
    value *= 2;
  });
  EXPECT_EQ(values, (std::vector{2, 4, 6}));
}

EVCO_TEST(ForEachConcurrent, FailureCancelsRunningCallsAndStartsNoMore) {
  int started_count = 0;
  const auto fail_second = [&](int value) {
    ++started_count;
    return value == 1 ? fail_after(1s, "second") : value_after(1h, 0);
  };
  const auto start = Clock::now();
  EXPECT_EQ(co_await describe_outcome(for_each_concurrent(std::views::iota(0), 3, fail_second)),
            "second");
  EXPECT_EQ(started_count, 3);
  int yielded_count = 0;
  EXPECT_EQ(co_await describe_outcome(
                for_each_concurrent(generate_values(10, yielded_count), 3, fail_second)),
            "second");
  EXPECT_EQ(yielded_count, 3);
  EXPECT_EQ(Clock::now() - start, 2s);
}

EVCO_TEST(ForEachConcurrent, CancellationLeavesUnstartedValuesInChannel) {
  auto [sender, receiver] = make_channel<int>(10);
  for (int value = 0; value < 10; ++value) co_await sender.send(value);
  sender = {};
  std::vector<int> started_values;
  const auto record_value = [&started_values](int value) {
    started_values.push_back(value);
    return sleep_for(2s);
  };
  EXPECT_FALSE(co_await try_with_timeout(3s, for_each_concurrent(receiver, 2, record_value)));
  EXPECT_EQ(receiver.size(), 6);
  co_await for_each_concurrent(std::move(receiver), 2, record_value);
  EXPECT_EQ(started_values, (std::vector{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}));
}

TEST(ForEachConcurrent, ZeroLimitThrowsInvalidArgument) {
  EXPECT_THROW(static_cast<void>(for_each_concurrent(std::vector{1}, 0, value_now)),
               std::invalid_argument);
}

}  // namespace
}  // namespace evco::test
