// What timeouts, shields and combinators preserve of the operations that they wrap.

#include <evco/runtime/control/first_success.h>
#include <evco/runtime/control/shield.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/control/with_cleanup.h>
#include <evco/runtime/control/with_stop_token.h>
#include <evco/runtime/task/generator.h>
#include <evco/tests/runtime/helpers.h>
#include <gmock/gmock.h>

#include <deque>
#include <stop_token>
#include <thread>

namespace evco::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Takes the first value of a queue that is not empty.
class PopOperation final : public Waiter {
 public:
  explicit PopOperation(std::deque<int>& values) : values_(values) {}

  Started start() override {
    value_ = values_.front();
    values_.pop_front();
    return Started::kDone;
  }
  int result() const noexcept { return value_; }
  void restore_result() noexcept { values_.push_front(value_); }

 private:
  bool withdraw() noexcept override { return true; }

  std::deque<int>& values_;
  int value_ = 0;
};

Task<int> fail_immediately() {
  throw std::runtime_error("failed");
  co_return 0;
}

EVCO_TEST(WhenAll, CancellationOrFailureRestoresValuesInOrder) {
  std::deque values{1, 2, 3, 4};
  EXPECT_FALSE(co_await try_with_timeout(
      1s, when_all(PopOperation(values), sleep_forever(), with_timeout(1h, PopOperation(values)),
                   when_all(shield(as_result(PopOperation(values)))))));
  EXPECT_THAT(values, ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(co_await describe_outcome(when_all(PopOperation(values), fail_after(1s, "late"))),
            "late");
  EXPECT_THAT(values, ElementsAre(1, 2, 3, 4));
}

EVCO_TEST(WhenAny, FailureRestoresValues) {
  std::deque values{1, 2};
  EXPECT_EQ(co_await describe_outcome(when_any(fail_immediately(), shield(PopOperation(values)))),
            "failed");
  EXPECT_THAT(values, ElementsAre(1, 2));
}

EVCO_TEST(FirstSuccess, UndeliveredValuesAreRestored) {
  std::deque values{1, 2, 3};
  EXPECT_EQ(co_await first_success(PopOperation(values), shield(PopOperation(values))), 1);
  EXPECT_THAT(values, ElementsAre(2, 3));
}

EVCO_TEST(WhenAll, CancellationRestoresGeneratorValue) {
  const auto make_values = []() -> Generator<int> {
    co_yield 1;
    co_yield 2;
  };
  Generator<int> values = make_values();
  EXPECT_FALSE(co_await try_with_timeout(1s, when_all(values.next(), sleep_forever())));
  EXPECT_EQ(co_await values.next(), 1);
  EXPECT_EQ(co_await values.next(), 2);
}

EVCO_REAL_TIME_TEST(ScheduleOn, InsideWrapperMovesCaller) {
  co_await shield(schedule_on(get_loop(1)));
  EXPECT_EQ(get_loop_index(), 1);
  co_await with_timeout(1h, shield(schedule_on(get_loop(0))));
  EXPECT_EQ(get_loop_index(), 0);
  co_await when_all(schedule_on(get_loop(1)), yield());
  EXPECT_EQ(get_loop_index(), 1);
  EXPECT_THAT(co_await describe_outcome(with_cleanup(schedule_on(get_loop(0)), [] {})),
              HasSubstr("cannot follow"));
}

TEST(ScheduleOn, TwoTargetsInCombinatorThrowLogicError) {
  testing::TestRuntime({.loops = 3}).block_on([]() -> Task<> {
    EXPECT_THAT(
        co_await describe_outcome(when_all(schedule_on(get_loop(1)), schedule_on(get_loop(2)))),
        HasSubstr("different loops"));
  });
}

EVCO_TEST(Timeout, MessageStatesTheDuration) {
  EXPECT_EQ(co_await describe_outcome(with_timeout(250ms, sleep_forever)),
            "with_timeout: timed out after 250 ms");
  EXPECT_EQ(co_await describe_outcome(with_timeout(1500ms, sleep_forever)),
            "with_timeout: timed out after 1.5 s");
}

EVCO_TEST(StopToken, RequestCancelsWorkButNotCaller) {
  std::stop_source source;
  EXPECT_EQ(co_await with_stop_token(source.get_token(), value_after, 1s, 4), 4);
  get_loop(1).call_after(1s, [&source] { source.request_stop(); });
  EXPECT_TRUE(co_await throws<Cancelled>(with_stop_token(source.get_token(), sleep_forever)));
  EXPECT_TRUE(co_await throws<Cancelled>(with_stop_token(source.get_token(), yield())));
  EXPECT_EQ(co_await value_after(1s, 5), 5);
}

EVCO_REAL_TIME_TEST(StopToken, RequestFromPlainThreadCancelsMigratingWork) {
  for (int round = 0; round < 200; ++round) {
    std::stop_source source;
    const std::jthread requester([&source] { source.request_stop(); });
    const bool is_cancelled = co_await throws<Cancelled>(
        with_stop_token(source.get_token(), run_on(get_loop(round % 2), sleep_forever)));
    CO_ASSERT_TRUE(is_cancelled);
  }
}

}  // namespace
}  // namespace evco::test
